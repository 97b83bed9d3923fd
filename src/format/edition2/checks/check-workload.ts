import type { Path } from '../../../config/node.js';
import { at, listAt, textAt } from '../../../values.js';
import type { KubeObject } from '../../bundle.js';
import { templatePath } from '../../bundle.js';
import type { Draft } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import type { KeySource } from './check-object.js';
import { checkObject } from './check-object.js';

/** Maps each field to the short keys that render it. */
const WORKLOAD_FIELDS = {
  selector: ['selector'],
  progressDeadlineSeconds: ['progress_deadline'],
  serviceName: ['governing_service'],
  minReadySeconds: ['bounce_health_params'],
  volumeClaimTemplates: ['persistent_volumes'],
};
const POD_FIELDS = {
  tolerations: ['tolerations'],
  nodeSelector: ['node_selectors'],
  serviceAccountName: ['service_account_name'],
  topologySpreadConstraints: ['topology_spread_constraints'],
  volumes: ['secret_volumes', 'mounts'],
  affinity: [
    'keep_apart',
    'deploy_whitelist',
    'deploy_blacklist',
    'anti_affinity',
    'anti_affinity_preferred',
    'node_selectors',
  ],
};
const CONTAINER_FIELDS = {
  volumeMounts: ['persistent_volumes'],
  lifecycle: ['pre_stop'],
  securityContext: ['privileged', 'cap_add', 'privilege_escalation'],
  readinessProbe: ['readiness'],
  livenessProbe: ['liveness'],
  startupProbe: ['startup'],
};

export function checkWorkload(workload: KubeObject, draft: Draft): void {
  checkObject(workload, draft.scope, () => sourcesOf(workload, draft));
}

/** Kubernetes' own spelling comes first, since it is merged last. */
function sourcesOf(workload: KubeObject, { scope, kind, containerScopes }: Draft): KeySource[] {
  const template = templatePath(kind);
  const podPath = [...template, 'spec'];
  const pod = at(workload, ...podPath);
  const containers = ['containers', 'initContainers'].flatMap((list) =>
    listAt(pod, list).flatMap((container, index) => {
      const own = containerScopes.get(textAt(container, 'name') ?? '');
      return own ? containerSources(container, [...podPath, list, index], own) : [];
    }),
  );
  return [
    [[], scope.within('workload')],
    [['spec'], scope.within('workload')],
    [template, scope.within('pod')],
    [podPath, scope.within('pod')],
    ...containers,
    ...shortKeys(WORKLOAD_FIELDS, ['spec'], scope),
    ...shortKeys(POD_FIELDS, podPath, scope),
    ...nodeSelectorSources(pod, podPath, scope),
    ...itemsOf(at(workload, 'spec'), ['spec'], 'volumeClaimTemplates', (_, index) =>
      scope.within('persistent_volumes', index),
    ),
    ...itemsOf(pod, podPath, 'topologySpreadConstraints', (_, index) =>
      scope.within('topology_spread_constraints', index),
    ),
    [[...template, 'metadata', 'annotations'], scope.within('annotations')],
  ];
}

function containerSources(container: unknown, path: Path, scope: KeyScope): KeySource[] {
  return [
    [path, scope.within('container')],
    ...shortKeys(CONTAINER_FIELDS, path, scope),
    ...itemsOf(container, path, 'env', (variable) => scope.within('env', textAt(variable, 'name') ?? '')),
    ...itemsOf(container, path, 'envFrom', (_, index) => scope.within('env_from', index)),
    ...itemsOf(container, path, 'volumeMounts', (mount) => scope.within('mounts', textAt(mount, 'mountPath') ?? '')),
  ];
}

function nodeSelectorSources(pod: unknown, podPath: Path, scope: KeyScope): KeySource[] {
  const affinity = ['affinity', 'nodeAffinity'];
  const terms = [...affinity, 'requiredDuringSchedulingIgnoredDuringExecution', 'nodeSelectorTerms'];
  const [term] = listAt(pod, ...terms);
  return [
    [
      [...podPath, ...affinity, 'preferredDuringSchedulingIgnoredDuringExecution'],
      scope.within('node_selectors_preferred'),
    ],
    ...itemsOf(term, [...podPath, ...terms, 0], 'matchExpressions', (each) =>
      scope.within('node_selectors', textAt(each, 'key') ?? ''),
    ),
  ];
}

function shortKeys(fields: Readonly<Record<string, readonly string[]>>, path: Path, scope: KeyScope): KeySource[] {
  return Object.entries(fields).flatMap(([field, keys]) =>
    keys.map((key): KeySource => [[...path, field], scope.within(key)]),
  );
}

function itemsOf(
  owner: unknown,
  path: Path,
  list: string,
  keyOf: (item: unknown, index: number) => KeyScope,
): KeySource[] {
  return listAt(owner, list).map((item, index) => [[...path, list, index], keyOf(item, index)]);
}
