// What only the whole tree can tell about `depends_on`.

import { keyProblem } from '../config/key-problem.js';
import { child, textOf } from '../config/node.js';
import { isError } from '../config/problem.js';
import { didYouMean } from '../config/schema/explain.js';
import { serviceOf } from '../config/selector.js';
import type { Problem } from '../results.js';
import type { RenderedInstance, RenderedService } from './render.js';
import { renderedIn } from './render.js';

type Graph = ReadonlyMap<string, readonly string[]>;

/** The unknown ids and the cycles, each with the id of the instance that would wait for ever. */
export function brokenDependencies(services: readonly Omit<RenderedService, 'signatures'>[]): [string, Problem][] {
  const dependents = renderedIn(services).filter(({ bundle }) => bundle.dependsOn);
  if (dependents.length === 0) return [];
  const graph: Graph = new Map(dependents.map(({ id, bundle }) => [id, bundle.dependsOn ?? []]));
  const known = new Set(services.flatMap(({ instances }) => instances.map(({ id }) => id)));
  const unreadable = new Set(
    services.filter(({ problems, isFile }) => isFile || problems.some(isError)).map(({ name }) => name),
  );
  return dependents.flatMap((instance) => {
    const problems = (instance.bundle.dependsOn ?? [])
      .filter((other) => !known.has(other) && !unreadable.has(serviceOf(other)))
      .map((other) => problemWith(instance, other, `this cluster has no ${other}`, fixForUnknown(other, known)));
    const cycle = cycleFrom(instance.id, graph);
    if (cycle) {
      const message = `${[instance.id, ...cycle].join(' → ')} is a cycle, so each would wait for the next`;
      problems.push(problemWith(instance, cycle[0], message, 'Remove one of these dependencies.'));
    }
    return problems.map((problem): [string, Problem] => [instance.id, problem]);
  });
}

function problemWith(
  { config }: Extract<RenderedInstance, { status: 'ok' }>,
  other: string | undefined,
  message: string,
  fix: string,
): Problem {
  const list = child(config.source, 'depends_on');
  const index = list?.kind === 'list' ? list.items.findIndex((item) => textOf(item) === other) : 0;
  return keyProblem('error', config, ['depends_on', index], message, fix);
}

function fixForUnknown(id: string, known: ReadonlySet<string>): string {
  const suggestion = didYouMean(id, [...known]);
  return suggestion ? `Did you mean ${suggestion}?` : 'Add it to this cluster, or remove it from the list.';
}

/** The shortest way back to `start`, which is its last id. */
function cycleFrom(start: string, graph: Graph): string[] | undefined {
  const cameFrom = new Map((graph.get(start) ?? []).map((id) => [id, start]));
  // The loop also visits the keys that it adds.
  for (const id of cameFrom.keys()) {
    for (const next of graph.get(id) ?? []) if (!cameFrom.has(next)) cameFrom.set(next, id);
  }
  if (!cameFrom.has(start)) return undefined;
  const cycle = [start];
  for (let id = cameFrom.get(start); id !== undefined && id !== start; id = cameFrom.get(id)) cycle.unshift(id);
  return cycle;
}
