// What a chart does through Helm, and an instance says with a key.

import type { KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import type { Fields } from '../../values.js';
import { at, listAt, recordAt, stringsAt, textAt, unlessEmpty } from '../../values.js';
import { defined, isKind } from '../objects.js';
import { slotsOf } from './containers.js';
import { isSame } from './meaning.js';
import type { Instance } from './trial.js';

/** A chart's checksum is no longer worked out. ConfigMaps that pods read at their start restart them anyway. */
export function restartKeys({ workload }: Instance, manifests: readonly KubeObject[]): Fields {
  const template = templateIn(workload);
  const hasChecksum = Object.keys(stringsAt(template, 'metadata', 'annotations')).some((key) => /checksum/i.test(key));
  if (!hasChecksum || workload.kind === 'CronJob') return {};
  const mounted = listAt(template, 'spec', 'volumes')
    .flatMap((volume) => [volume, ...listAt(volume, 'projected', 'sources')])
    .map((source) => at(source, 'configMap', 'name'));
  const names = manifests
    .filter((object) => isKind(object, 'ConfigMap') && object.metadata.namespace === workload.metadata.namespace)
    .map(({ metadata }) => metadata.name);
  return defined({ restart_with: unlessEmpty(names.filter((name) => mounted.includes(name))) });
}

export function runsBeforeUpgrade(hook: KubeObject): boolean {
  const { 'helm.sh/hook': helm = '', 'argocd.argoproj.io/hook': argo = '' } = hook.metadata.annotations ?? {};
  return isKind(hook, 'Job.batch') && (helm.includes('pre-upgrade') || argo.includes('PreSync'));
}

/** `before_deploy` runs in the instance's own pod, so that must give the Job all that it has now. Otherwise, says why not. */
export function migrationKeys(job: KubeObject, { name, workload, main }: Instance): Fields | string {
  const [pod, own] = [recordAt(templateIn(job), 'spec'), recordAt(templateIn(workload), 'spec')];
  const [container, another] = listAt(pod, 'containers');
  const app = slotsOf(workload, main)[0]?.container;
  const lacks = (needed: readonly unknown[], had: readonly unknown[]): boolean =>
    needed.some((item) => !had.some((other) => isSame(item, other)));
  const mountsOf = (each: unknown, spec: unknown): unknown[] =>
    listAt(each, 'volumeMounts').map((mount) => {
      const volume = listAt(spec, 'volumes').find((one) => at(one, 'name') === at(mount, 'name'));
      return { ...recordAt(mount), ...recordAt(volume), name: undefined };
    });
  const command = listAt(container, 'command');
  if (another !== undefined) return 'it has several containers';
  if (command.length === 0) return "it runs its image's entry point, which before_deploy would have to name";
  const obstacles = {
    'other variables': ['env', 'envFrom'].some((list) => lacks(listAt(container, list), listAt(app, list))),
    'other mounts': lacks(mountsOf(container, pod), mountsOf(app, own)),
    // One of the instance's may well wait for the migration.
    'other init containers': !isSame(pod.initContainers, own.initContainers),
    'another account': (pod.serviceAccountName ?? own.serviceAccountName) !== own.serviceAccountName,
    'another working folder': textAt(container, 'workingDir') !== textAt(app, 'workingDir'),
  };
  const [obstacle] = Object.entries(obstacles).find(([, applies]) => applies) ?? [];
  if (obstacle) return `it has ${obstacle} than the instance ${name}`;
  const cmd = [...command, ...listAt(container, 'args')];
  const more = defined({
    timeout: at(job, 'spec', 'activeDeadlineSeconds'),
    annotations: at(templateIn(job), 'metadata', 'annotations'),
  });
  return { before_deploy: unlessEmpty(more) ? { cmd, ...more } : cmd };
}
