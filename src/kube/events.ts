import * as z from 'zod';
import type { KubeClient } from './client.js';
import { parseAnswer } from './live.js';
import { RESOURCES } from './resources.js';
import { fieldSelector } from './selector.js';

export interface KubeEvent {
  /** `Normal` or `Warning`. */
  readonly type: string;
  readonly reason: string;
  readonly message: string;
  /** When it last happened, in milliseconds. */
  readonly time: number | undefined;
}

export interface EventSubject {
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  /** Leaves out the events of earlier objects of that name, such as a StatefulSet's replaced pod. */
  readonly uid?: string | undefined;
}

const MOST_EVENTS = 200;
const time = z.string().nullish();

const Stored = z.object({
  type: z.string().default('Normal'),
  reason: z.string().default(''),
  message: z.string().default(''),
  involvedObject: z.object({ uid: z.string().optional() }).default({}),
  series: z.object({ lastObservedTime: time }).nullish(),
  lastTimestamp: time,
  eventTime: time,
  firstTimestamp: time,
});

/** Oldest first, after any that are undated. */
export async function listEvents(
  client: KubeClient,
  { kind, namespace, name, uid }: EventSubject,
): Promise<KubeEvent[]> {
  const about = fieldSelector({ 'involvedObject.kind': kind, 'involvedObject.name': name });
  const { items } = await client.list(
    RESOURCES.Event,
    { namespace, fieldSelector: about, first: MOST_EVENTS },
    (item) => parseEvent(item, uid),
  );
  return items.sort((left, right) => (left.time ?? 0) - (right.time ?? 0));
}

export function parseEvent(item: unknown, uid?: string): KubeEvent | undefined {
  const { type, reason, message, involvedObject, ...times } = parseAnswer(Stored, item, RESOURCES.Event);
  // Not every reporter gives a uid, so this can't be left to the field selector.
  if (uid && involvedObject.uid && involvedObject.uid !== uid) return undefined;
  const last = times.lastTimestamp ?? times.series?.lastObservedTime ?? times.eventTime ?? times.firstTimestamp;
  return { type, reason, message, time: last ? Date.parse(last) : undefined };
}
