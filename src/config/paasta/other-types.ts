// The instances of types that aldente doesn't deploy, such as `flink`. PaaSTA's other cron jobs ask for their names.
import type { TreeOptions } from '../../options.js';
import type { Listing, Problem } from '../../results.js';
import { byCodePoint } from '../../values.js';
import type { Folder } from '../folder.js';
import { child, type Node, textOf } from '../node.js';
import { collectProblems } from '../problem.js';
import { readConsistently, readRun, serviceNames } from '../tree.js';
import { readInstanceFile } from './service-files.js';

interface Named {
  readonly id: string;
  readonly service: string;
  readonly instance: string;
}

/** Reads only the names in each `<type>-<cluster>.yaml`. A type that no service uses has none, which is no error. */
export function listInstancesOfType(type: string, options: TreeOptions): Promise<Listing<Named>> {
  return readConsistently(options, async (root) => {
    const { cluster } = readRun(root, options).run;
    const problems: Problem[] = [];
    const instances = serviceNames(root).flatMap((service) => {
      const folder = collectProblems(problems, () => root.folder(service));
      const names = folder ? namesIn(folder, type, cluster, problems) : [];
      return names.map((instance) => ({ id: `${service}.${instance}`, service, instance }));
    });
    return { instances: instances.sort((left, right) => byCodePoint(left.id, right.id)), problems };
  });
}

/** The type, such as `tron`, of an instance that is no Kubernetes workload. */
export function otherTypeOf(
  root: Folder,
  cluster: string,
  { service, instance }: Omit<Named, 'id'>,
): string | undefined {
  const folder = serviceNames(root).includes(service) ? collectProblems([], () => root.folder(service)) : undefined;
  const ending = `-${cluster}.yaml`;
  return folder?.names
    .flatMap((name) => (name.endsWith(ending) ? name.slice(0, -ending.length) : []))
    .filter((type) => /^(?!(kubernetes|eks|service)$)[a-z]+$/.test(type))
    .find((type) => namesIn(folder, type, cluster, []).includes(instance));
}

function namesIn(folder: Folder, type: string, cluster: string, problems: Problem[]): string[] {
  const bodies = collectProblems(problems, () => readInstanceFile(folder, `${type}-${cluster}.yaml`, problems));
  return [...(bodies ?? [])].flatMap(([name, body]) => (type === 'tron' ? actionsOf(name, body) : name));
}

/** A Tron file has jobs, and each action of a job is an instance. */
function actionsOf(job: string, body: Node): string[] {
  const actions = child(body, 'actions');
  return actions?.kind === 'mapping' ? Array.from(actions.entries.values(), ({ key }) => `${job}.${textOf(key)}`) : [];
}
