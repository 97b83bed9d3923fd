import PQueue from 'p-queue';
import type { Target } from '../../config/target.js';
import { identityOf, otherTreeOf } from '../../format/identity.js';
import type { KubeClient } from '../../kube/client.js';
import type { ListQuery } from '../../kube/list.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf } from '../../kube/resources.js';
import { fieldSelector } from '../../kube/selector.js';
import { textAt } from '../../values.js';
import { rowOf } from '../../wrappers/kinds.js';
import { contentQueries } from './content-queries.js';
import { isStateConfigMap } from './controls.js';
import type { SnapshotEntry } from './snapshot.js';
import { entryOf, liveOf } from './snapshot.js';

// Many lists have only metadata, so that others' objects cost little. This reads the rest of the objects that matter.

/** Up to this many objects of a kind are read one by one. More are listed by their services' labels. */
const FEW = 20;
const READS_AT_ONCE = 16;

/** Whether a plan may need more of the object than the metadata that was listed. */
export function lacksContent(live: LiveObject, target: Target): boolean {
  if (!live.isMetadataOnly) return false;
  if (live.type.kind === 'ConfigMap') return isSignature(live) || isStateConfigMap(live, target);
  const identity = rowOf(live.type)?.listsOthersByMetadata ? identityOf(live.labels) : undefined;
  return (
    identity !== undefined && !otherTreeOf(live, target) && (identity.cluster ?? target.cluster) === target.cluster
  );
}

/** A signature counts by its name, with or without labels. A name that was too long has lost its ending. */
function isSignature({ namespace, name }: LiveObject): boolean {
  return name.startsWith(`${namespace}-`) && (name.endsWith('-signature') || name.length === 253);
}

/**
 * Reads objects of one kind in full, and leaves out those that have gone since they were listed. `listed` is how many
 * that list had. It uses only lists, so it needs no right that the first list did not.
 */
export async function readContent(
  client: KubeClient,
  wanted: readonly LiveObject[],
  listed: number,
): Promise<SnapshotEntry[]> {
  const [first] = wanted;
  if (!first) return [];
  const keys = new Set(wanted.map(keyOf));
  const found = new Map<string, SnapshotEntry>();
  const keep = (item: unknown): undefined => {
    const key = keyOf({
      type: first.type,
      namespace: textAt(item, 'metadata', 'namespace'),
      name: textAt(item, 'metadata', 'name') ?? '',
    });
    if (keys.has(key)) found.set(key, entryOf(first.type, item));
  };
  const read = (queries: readonly ListQuery[]): Promise<unknown> =>
    new PQueue({ concurrency: READS_AT_ONCE }).addAll(
      queries.map((query) => () => client.list(first.type, query, keep)),
    );

  if (wanted.length > FEW) await read(contentQueries(wanted, listed));
  const missing = wanted.filter((live) => !found.has(keyOf(live)));
  await read(
    missing.map(({ namespace, name }) => ({ namespace, fieldSelector: fieldSelector({ 'metadata.name': name }) })),
  );
  return [...found.values()];
}

/** Completes the entries of one list that lack content. */
export async function withContent(
  client: KubeClient,
  entries: readonly SnapshotEntry[],
  target: Target,
): Promise<SnapshotEntry[]> {
  const wanted = entries.map(liveOf).filter((live) => lacksContent(live, target));
  if (wanted.length === 0) return [...entries];
  const whole = entries.filter((entry) => !lacksContent(liveOf(entry), target));
  return [...whole, ...(await readContent(client, wanted, entries.length))];
}
