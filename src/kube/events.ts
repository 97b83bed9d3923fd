import * as z from 'zod';
import { groupBy, textAt } from '../values.js';
import type { KubeClient } from './client.js';
import { parseAnswer } from './live.js';
import { RESOURCES } from './resources.js';
import { fieldSelector } from './selector.js';

export interface KubeEvent {
  /** The type is `Normal` or `Warning`. */
  readonly type: string;
  readonly reason: string;
  readonly message: string;
  readonly time: number | undefined;
  /** When it first happened. A reporter counts repeats in one event. */
  readonly firstTime: number | undefined;
  readonly container: string | undefined;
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
  involvedObject: z.object({ uid: z.string().optional(), fieldPath: z.string().optional() }).default({}),
  series: z.object({ lastObservedTime: time }).nullish(),
  lastTimestamp: time,
  eventTime: time,
  firstTimestamp: time,
});

/** The events are given oldest first, after any that are undated. */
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
  return items.sort(byTime);
}

/** The events of many objects of one kind, in one list. They are keyed by the object's uid, and oldest first. */
export async function listEventsOfKind(
  client: KubeClient,
  kind: string,
  namespace: string | undefined,
): Promise<Map<string | undefined, KubeEvent[]>> {
  const query = { namespace, fieldSelector: fieldSelector({ 'involvedObject.kind': kind }) };
  const { items } = await client.list(RESOURCES.Event, query, (item) => {
    const event = parseEvent(item);
    return event && { ...event, uid: textAt(item, 'involvedObject', 'uid') };
  });
  return groupBy(items.sort(byTime), ({ uid }) => uid);
}

function byTime(left: KubeEvent, right: KubeEvent): number {
  return (left.time ?? 0) - (right.time ?? 0);
}

export function parseEvent(item: unknown, uid?: string): KubeEvent | undefined {
  const { type, reason, message, involvedObject, ...times } = parseAnswer(Stored, item, RESOURCES.Event);
  // Not every reporter gives a uid, so this can't be left to the field selector.
  if (uid && involvedObject.uid && involvedObject.uid !== uid) return undefined;
  const last = times.lastTimestamp ?? times.series?.lastObservedTime ?? times.eventTime ?? times.firstTimestamp;
  const first = times.firstTimestamp ?? times.eventTime ?? last;
  const container = /^spec\.\w+\{(.+)\}$/.exec(involvedObject.fieldPath ?? '')?.[1];
  return { type, reason, message, time: millisOf(last), firstTime: millisOf(first), container };
}

export function millisOf(timestamp: string | null | undefined): number | undefined {
  return timestamp ? Date.parse(timestamp) : undefined;
}
