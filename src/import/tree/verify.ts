import { basename, dirname } from 'node:path';
import { clusterNames } from '../../config/edition2/layers.js';
import { isError } from '../../config/problem.js';
import { UserError } from '../../errors.js';
import type { KubeObject } from '../../format/bundle.js';
import { collisions, objectKey } from '../../format/collisions.js';
import type { RenderedService } from '../../format/render.js';
import { bundlesIn, renderedIn } from '../../format/render.js';
import { firstDifference, meaningOf } from '../fit/meaning.js';
import { lastingObjectsOf } from '../fit/trial.js';
import { describeObject } from '../objects.js';
import type { Destination } from './destination.js';
import { renderServicesIn, withStagedTree } from './destination.js';
import type { ImportedService } from './service.js';
import type { FileChanges } from './write.js';

/**
 * Reads the files as any other command would, renders them, and compares the result with the objects that they stand
 * for. The objects that the touched services had before must not change either.
 */
export function verify(
  changes: FileChanges,
  plans: readonly ImportedService[],
  { root, run, services }: Destination,
): void {
  const names = plans.map(({ context }) => context.service);
  const shared = plans.flatMap(({ context, sharing }) => (sharing ? context.service : []));
  const others = shared.length > 0 ? clusterNames(run).filter((cluster) => cluster !== run.cluster) : [];
  const { staged, elsewhere } = withStagedTree(changes, root, names, (copy) => ({
    staged: renderServicesIn(copy, run.cluster, names),
    elsewhere: others.flatMap((cluster) => {
      const [was = [], is = []] = [root ?? copy, copy].map((tree) =>
        objectsIn(renderServicesIn(tree, cluster, shared)),
      );
      return firstMismatch(was, is)?.concat(` in ${cluster}`) ?? [];
    }),
  }));
  const before = services.filter(({ name }) => names.includes(name));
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
    : (firstMismatch(wanted, objectsIn(staged)) ?? elsewhere[0]);
  if (mismatch === undefined) return;
  const fix =
    before.length + shared.length > 0
      ? 'Run "aldente validate", or give the import a service of its own with --service.'
      : 'Leave that object out of the input.';
  throw new UserError(`Nothing was written, since the tree would not make what was given: ${mismatch}`, fix);
}

export function objectsIn(services: readonly RenderedService[]): KubeObject[] {
  return bundlesIn(services).flatMap(lastingObjectsOf);
}

/** Names a field, and never quotes its value. */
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
