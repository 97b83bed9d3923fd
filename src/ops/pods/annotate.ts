// Changes a pod's annotations by compare-and-set.
import { UserError } from '../../errors.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { type Pod, parsePod, podRef } from '../../kube/pods.js';
import { describeRef } from '../../kube/resources.js';
import { OperationFailed } from '../../status/failure.js';
import { at } from '../../values.js';
import { keyOperations, sameObject, sameVersion } from '../../wrappers/metadata.js';

export interface AnnotationChange {
  /** A value of `null` means that the key must be absent. */
  readonly expect: readonly (readonly [key: string, value: string | null])[];
  readonly set: Readonly<Record<string, string>>;
  readonly remove: readonly string[];
}

export function checkChange({ expect, set, remove }: AnnotationChange): void {
  const both = remove.find((key) => Object.hasOwn(set, key));
  if (both !== undefined) throw new UserError(`The annotation ${both} is both set and removed`, 'Do one or the other.');
  if (expect.length + Object.keys(set).length + remove.length === 0) {
    throw new UserError('No annotation is named', 'Give --set, --remove, --expect or --expect-absent.');
  }
}

/** The pod as it then is. Any change to it since it was read is a conflict, and there is no second try. */
export async function annotatePod(
  client: KubeClient,
  pod: Pod,
  change: AnnotationChange,
  dryRun: boolean,
): Promise<Pod> {
  const { annotations, uid, resourceVersion } = pod.metadata;
  const ref = podRef(pod);
  const mismatches = change.expect.flatMap(([key, expected]) => {
    const current = at(annotations, key) ?? null;
    return current === expected ? [] : `${key}: expected ${shown(expected)}, found ${shown(current)}`;
  });
  if (mismatches.length > 0) {
    throw new OperationFailed(
      `${describeRef(ref)} is not as expected, so nothing was changed:\n${mismatches.join('\n')}`,
    );
  }

  const removals = Object.fromEntries(change.remove.map((key) => [key, undefined]));
  const operations = keyOperations(['metadata', 'annotations'], annotations, { ...change.set, ...removals });
  if (operations.length === 0) return pod;
  try {
    return parsePod(
      await client.patch(ref, [sameObject(uid), sameVersion(resourceVersion), ...operations], { dryRun }),
    );
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    throw error.isConflict
      ? new OperationFailed(`${describeRef(ref)} changed after it was checked`, 'Look at it, and run again if need be.')
      : new OperationFailed(error.problem, error.fix);
  }
}

function shown(value: unknown): string {
  return value === null ? 'no such key' : JSON.stringify(value);
}
