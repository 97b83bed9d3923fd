import type { KubeClient } from '../../kube/client.js';
import { type EventSubject, type KubeEvent, listEvents, listEventsOfKind } from '../../kube/events.js';
import { creatorOf } from '../../reconcile/rollout/refusal.js';
import { groupBy } from '../../values.js';
import { creationOf } from '../findings.js';
import type { Observation } from '../observation.js';
import type { Planned } from '../planned.js';
import { findByLabel } from './by-label.js';
import { findByOwner } from './by-owner.js';
import { commonOf } from './objects.js';
import type { Parts } from './parts.js';

/** Adds what a plan doesn't have: revisions, pods, and why a pod is overdue. */
export async function observe(
  client: KubeClient,
  parts: Parts,
  planned: readonly Planned[],
  withPods: boolean,
): Promise<Observation[]> {
  const [first] = planned;
  if (!first) return [];
  const all = await (first.wanted.config.edition === 2 ? findByOwner : findByLabel)(client, parts, planned, withPods);
  const creators = all.map((seen) => {
    const creation = creationOf(seen);
    return creation && creatorOf(creation);
  });
  const events = await parts.timed(
    'events',
    readEvents(
      client,
      creators.filter((creator) => creator !== undefined),
    ),
  );
  return all.map((seen, index) => ({ ...seen, creatorEvents: creators[index] && events?.get(creators[index].uid) }));
}

/** The events are keyed by uid. It takes at most one list for each kind of controller. */
async function readEvents(
  client: KubeClient,
  subjects: readonly EventSubject[],
): Promise<Map<string | undefined, KubeEvent[]>> {
  const [only, another] = subjects;
  if (only && !another) return new Map([[only.uid, await listEvents(client, only)]]);
  const lists = Array.from(
    groupBy(subjects, ({ kind }) => kind),
    ([kind, alike]) => listEventsOfKind(client, kind, commonOf(alike.map(({ namespace }) => namespace))),
  );
  return new Map((await Promise.all(lists)).flatMap((byUid) => [...byUid]));
}
