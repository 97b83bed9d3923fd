import { parseEvent } from '../../kube/events.js';
import { podRef } from '../../kube/pods.js';
import type { ObjectRef } from '../../kube/resources.js';
import { keyOf, RESOURCES, refTo } from '../../kube/resources.js';
import { fieldSelector } from '../../kube/selector.js';
import { selectedPods } from '../../status/logs/sources.js';
import type { Parts } from '../../status/read/parts.js';
import { numberAt } from '../../values.js';
import type { EventRow } from '../api.js';
import { readService } from '../board/service.js';
import { objectsOf } from '../watch/cached-client.js';
import type { Found } from './find.js';

const MOST_EVENTS = 200;

/** Of a service's objects, their pods, and what is between the two. */
export async function eventsOf(found: Found, parts: Parts): Promise<EventRow[]> {
  const { client, service, selected, plan } = found;
  const { seen } = await readService(client, found);
  const pods = ((await parts.attempt('pods', selectedPods(client, selected))) ?? []).map(({ pod }) => pod);
  const subjects: ObjectRef[] = [
    ...objectsOf(plan.pass.input.snapshot, service),
    ...[...seen.values()].flatMap(({ revisions = [] }) => revisions),
    ...pods.map(podRef),
    ...pods.flatMap(({ metadata: { namespace, ownerReferences } }) =>
      ownerReferences.flatMap(({ kind, name }) =>
        kind === 'Job' || kind === 'ReplicaSet' ? refTo(kind, namespace, name) : [],
      ),
    ),
  ];
  const distinct = new Map(subjects.filter(({ namespace }) => namespace).map((ref) => [keyOf(ref), ref]));
  const lists = Array.from(distinct.values(), async ({ type: { kind }, namespace, name }) => {
    const query = {
      namespace,
      fieldSelector: fieldSelector({ 'involvedObject.kind': kind, 'involvedObject.name': name }),
    };
    const { items } = await client.list(RESOURCES.Event, query, (item) => {
      const event = parseEvent(item);
      const count = numberAt(item, 'series', 'count') ?? numberAt(item, 'count') ?? 1;
      return event && { ...event, object: `${kind}/${name}`, count };
    });
    return items;
  });
  return (await Promise.all(lists))
    .flat()
    .sort((left, right) => (right.time ?? 0) - (left.time ?? 0))
    .slice(0, MOST_EVENTS)
    .map(({ time, type, reason, message, object, count }) => ({
      time: time === undefined ? undefined : new Date(time).toISOString(),
      ...{ type, reason, message, object, count },
    }));
}
