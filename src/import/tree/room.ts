import { ConfigError, problemAt } from '../../config/problem.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { KubeObject } from '../../format/bundle.js';
import { objectsOf } from '../../format/bundle.js';
import { objectKey } from '../../format/collisions.js';
import { bundlesIn } from '../../format/render.js';
import type { Problem } from '../../results.js';
import { groupBy } from '../../values.js';
import { isSame, meaningOf } from '../fit/meaning.js';
import type { Source } from '../objects.js';
import { describeObject, isFromServer, isKind } from '../objects.js';
import type { Destination } from './destination.js';
import { objectsIn } from './verify.js';

// Whether the objects fit beside what the tree has already.

/** Leaves out a namespace that a pass makes anyway, and a namespace or an account that the tree has as it is. */
export function withoutProvided(objects: readonly KubeObject[], { services }: Destination): KubeObject[] {
  const existing = groupBy(
    objectsIn(services).filter((object) => isKind(object, 'Namespace', 'ServiceAccount')),
    objectKey,
  );
  const used = new Set(objects.map(({ metadata }) => metadata.namespace));
  return objects.filter((object) => {
    if (!isKind(object, 'Namespace', 'ServiceAccount')) return true;
    const meaning = meaningOf(object);
    const isBareNamespace = object.kind === 'Namespace' && Object.keys(meaning.metadata).length === 1;
    if (isBareNamespace && (used.has(object.metadata.name) || isFromServer(object))) return false;
    return !existing.get(objectKey(object))?.some((other) => isSame(meaningOf(other), meaning));
  });
}

export function checkRoom(sources: readonly Source[], { services, run }: Destination): void {
  const owners = new Map(
    bundlesIn(services).flatMap((bundle) => objectsOf(bundle).map((object) => [objectKey(object), bundle.id])),
  );
  const problems = sources.flatMap(({ object, node }) => {
    const error = (message: string, fix: string): Problem =>
      problemAt('error', node ?? run.settings.source.file.path, message, fix);
    const owner = owners.get(objectKey(object));
    if (owner)
      return error(
        `${describeObject(object)} is in the tree already, as a part of ${owner}`,
        'Remove it there, or leave it out of the input. To add only Secrets, import them alone with --secrets.',
      );
    const { namespace } = object.metadata;
    if (namespace === undefined || (run.namespaces?.includes(namespace) ?? true)) return [];
    return error(
      `${describeObject(object)} is outside the namespaces of cluster ${run.cluster}`,
      `Add ${namespace} to them in ${SETTINGS_FILE}.`,
    );
  });
  if (problems.length > 0) throw new ConfigError(problems);
}
