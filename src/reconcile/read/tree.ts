import { setImmediate } from 'node:timers/promises';
import { isError } from '../../config/problem.js';
import { noMatch, type Selection } from '../../config/selector.js';
import { readTree, serviceNames, type Tree } from '../../config/tree.js';
import type { UserError } from '../../errors.js';
import { type ClusterFacts, renderInstance } from '../../format/render.js';
import type { PassOptions } from '../../options.js';
import type { Problem } from '../../results.js';
import type { RenderedService } from '../plan/plan.js';

/** Reads as much of the tree as the selection needs, and insists that each selector matches something. */
export async function readSelected(options: PassOptions, selection: Selection): Promise<Tree> {
  const tree = await readTree(options, selection.services);
  const [error] = options.tolerateUnmatched ? [] : unmatched(tree, selection).values();
  if (error) throw error;
  return tree;
}

/** An error for each selector that matches nothing. */
export function unmatched({ services, run, root }: Tree, selection: Selection): Map<string, UserError> {
  const instances = services.flatMap((service) => service.instances);
  const unreadable = services.filter((service) => service.instances.length === 0 && service.problems.some(isError));
  const known = (selector: string): string[] =>
    [...instances.map(({ id }) => id), ...serviceNames(root)].filter((name) => name !== selector);
  const selectors = selection.unmatched(
    instances,
    unreadable.map(({ name }) => name),
  );
  return new Map(selectors.map((selector) => [selector, noMatch(selector, run.cluster, known(selector))]));
}

export async function renderServices(
  { services }: Pick<Tree, 'services'>,
  facts: ClusterFacts,
): Promise<RenderedService[]> {
  const rendered: RenderedService[] = [];
  for (const service of services) {
    rendered.push({ ...service, instances: service.instances.map((instance) => renderInstance(instance, facts)) });
    // Lets the cluster's lists go on arriving.
    await setImmediate();
  }
  return rendered;
}

/** The warnings about whole files. Errors there show as the failure of instances. */
export function fileWarnings(tree: Tree, selection: Selection): Problem[] {
  const services = tree.services.filter(({ name }) => selection.mayInclude(name));
  return [...tree.problems, ...services.flatMap(({ problems }) => problems.filter((problem) => !isError(problem)))];
}
