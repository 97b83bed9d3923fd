// What can be told from the tree alone.
import type { LoadedInstance } from '../config/instance.js';
import { describeProblem, isError } from '../config/problem.js';
import { byCodePoint } from '../config/python.js';
import { Selection } from '../config/selector.js';
import type { Tree } from '../config/tree.js';
import { EMPTY_CLUSTER, objectsOf, renderInstance } from '../format/render.js';
import type { Listing, Rendering, RenderOptions, SelectOptions } from '../results.js';
import { readSelected } from './load.js';

export async function listInstances(options: SelectOptions): Promise<Listing<LoadedInstance> & { tree: Tree }> {
  const selection = new Selection(options.selectors ?? []);
  const tree = await readSelected(options, selection);
  const services = tree.services.filter(({ name }) => selection.mayInclude(name));
  const instances = services.flatMap((service) => service.instances).filter((instance) => selection.includes(instance));
  return {
    tree,
    instances: instances.sort((left, right) => byCodePoint(left.id, right.id)),
    problems: [...tree.problems, ...services.flatMap(({ problems }) => problems)],
  };
}

export async function renderInstances(options: RenderOptions): Promise<Listing<Rendering>> {
  const signatures = new Map(Object.entries(options.signatures ?? {}));
  const signature = (namespace: string, name: string): string | undefined => signatures.get(`${namespace}/${name}`);
  const { instances, problems } = await listInstances(options);
  return {
    problems,
    instances: instances.map((loaded): Rendering => {
      const instance = renderInstance(loaded, { ...EMPTY_CLUSTER, signature });
      const { id, problems } = instance;
      if (instance.status === 'skipped') return { id, problems, skipped: instance.reason };
      if (instance.status === 'failed')
        return { id, problems, error: problems.filter(isError).map(describeProblem).join('\n') };
      // As they would be sent: plain numbers, and nothing undefined.
      return { id, problems, objects: objectsOf(instance.desired).map((object) => JSON.parse(JSON.stringify(object))) };
    }),
  };
}
