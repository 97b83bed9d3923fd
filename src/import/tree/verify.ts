import { basename, dirname } from 'node:path';
import { isError } from '../../config/problem.js';
import { UserError } from '../../errors.js';
import type { KubeObject } from '../../format/bundle.js';
import { objectsOf } from '../../format/bundle.js';
import { collisions, objectKey } from '../../format/collisions.js';
import type { RenderedService } from '../../format/render.js';
import { bundlesIn, renderedIn } from '../../format/render.js';
import { firstDifference, meaningOf } from '../fit/meaning.js';
import { describeObject } from '../objects.js';
import type { Destination } from './destination.js';
import { renderTreeServices, withStagedTree } from './destination.js';
import type { ImportedService } from './service.js';

/**
 * This reads the files as any other command would, renders them, and compares the result with the objects that they
 * stand for. The objects that the touched services had before must not change either.
 */
export function verify(
  files: ReadonlyMap<string, string>,
  plans: readonly ImportedService[],
  { root, run, services }: Destination,
): void {
  const staged = withStagedTree(files, root, run.cluster, renderTreeServices);
  const stagedNames = new Set(staged.map(({ name }) => name));
  const before = services.filter(({ name }) => stagedNames.has(name));
  const wanted = [
    ...objectsIn(before),
    ...plans.flatMap(({ instances, manifests }) => [
      ...instances.flatMap(({ workload, members }) => [workload, ...members]),
      ...manifests,
    ]),
  ];
  const [error] = [
    ...staged.flatMap((service) => [service, ...service.instances]).flatMap(({ problems }) => problems.filter(isError)),
    ...collisions(renderedIn(staged)).values(),
  ];
  const mismatch = error
    ? `${basename(dirname(error.file))}/${basename(error.file)}: ${error.message}`
    : firstMismatch(wanted, objectsIn(staged));
  if (mismatch === undefined) return;
  const fix =
    before.length > 0
      ? 'Run "aldente validate", or give the import a service of its own with --service.'
      : 'Leave that object out of the input.';
  throw new UserError(`Nothing was written, since the tree would not make what was given: ${mismatch}`, fix);
}

export function objectsIn(services: readonly RenderedService[]): KubeObject[] {
  return bundlesIn(services).flatMap(objectsOf);
}

/** This names a field, and never quotes its value. */
function firstMismatch(wanted: readonly KubeObject[], rendered: readonly KubeObject[]): string | undefined {
  const byKey = (objects: readonly KubeObject[]): Map<string, KubeObject> =>
    new Map(objects.map((object) => [objectKey(object), meaningOf(object)]));
  const [left, right] = [byKey(wanted), byKey(rendered)];
  for (const [key, object] of [...left, ...right]) {
    if (!left.has(key) || !right.has(key))
      return `${describeObject(object)} would be ${left.has(key) ? 'missing' : 'added'}`;
    const path = firstDifference(left.get(key), right.get(key));
    if (path) return `${describeObject(object)} would differ in ${path.join('.')}`;
  }
  return undefined;
}
