// This file has the reads that only an instance that looks amiss calls for. A healthy fleet costs none of them.

import type { Target } from '../../config/target.js';
import { UserError } from '../../errors.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import type { KubeClient } from '../../kube/client.js';
import { type EventSubject, type KubeEvent, listEvents, listEventsOfKind } from '../../kube/events.js';
import { parseLive } from '../../kube/live.js';
import { RESOURCES } from '../../kube/resources.js';
import { ClusterReader } from '../../reconcile/read/cluster.js';
import { Controls } from '../../reconcile/read/controls.js';
import { examineJob } from '../../reconcile/rollout/examine-job.js';
import { creatorOf } from '../../reconcile/rollout/refusal.js';
import type { FieldChange } from '../../results.js';
import { groupBy } from '../../values.js';
import { desiredCount } from '../counts.js';
import { loadedOf, workloadDrift } from '../drift.js';
import { creationOf } from '../findings.js';
import { awaitedJob, beforeDeployStatus } from '../jobs.js';
import type { Observation } from '../observation.js';
import { commonOf } from './objects.js';
import { PART_TIMEOUT_MS, type Parts, within } from './parts.js';

/**
 * This adds the drift, why pods are missing or a `before_deploy` is stuck, and whether something else has scaled to 0.
 */
export async function followUp(
  client: KubeClient,
  parts: Parts,
  target: Target,
  all: readonly Observation[],
): Promise<Observation[]> {
  const creators = all.map((seen) => {
    const creation = creationOf(seen);
    return creation && creatorOf(creation);
  });
  const overdue = creators.filter((creator) => creator !== undefined);
  const awaited = all.map((seen) =>
    ['running', 'failed'].includes(beforeDeployStatus(seen)?.state ?? '') ? awaitedJob(seen)?.live : undefined,
  );
  const [findings, drifts, events, scaledToZero] = await Promise.all([
    parts.attempt(
      'Jobs',
      within(
        PART_TIMEOUT_MS.others,
        'the pods of Jobs',
        Promise.all(awaited.map((job) => job && examineJob(client, job))),
      ),
    ),
    readDrift(client, target, all),
    parts.attempt('events', within(PART_TIMEOUT_MS.others, 'events', readEvents(client, overdue))),
    parts.attempt('the HPA', within(PART_TIMEOUT_MS.others, 'HPAs', readScaledToZero(client, all))),
  ]);
  return all.map((seen, index) => ({
    ...seen,
    drift: drifts[index],
    jobFinding: findings?.[index],
    creatorEvents: creators[index] && events?.get(creators[index].uid),
    isScaledToZero: scaledToZero?.has(seen),
  }));
}

/** Signatures are read only where they could tell a removed field from one that is new in the config. */
async function readDrift(
  client: KubeClient,
  target: Target,
  all: readonly Observation[],
): Promise<(readonly FieldChange[])[]> {
  const first = all.map((seen) => ({ seen, ...workloadDrift(seen, EMPTY_CLUSTER) }));
  const unsure = first.filter(({ isPartial }) => isPartial).map(({ seen }) => loadedOf(seen.wanted));
  const reader = new ClusterReader(client, target);
  // Status needs no right to read them. Without them it shows the edits that are certain.
  await within(PART_TIMEOUT_MS.others, 'signatures', reader.readSignatures(unsure)).catch((error: unknown) => {
    if (!(error instanceof UserError)) throw error;
  });
  const facts = new Controls(reader.snapshot, target, Date.now());
  return first.map(({ seen, edits, isPartial }) => (isPartial ? workloadDrift(seen, facts).edits : edits));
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

async function readScaledToZero(client: KubeClient, all: readonly Observation[]): Promise<Set<Observation>> {
  const idle = all.filter(
    (seen) => seen.workload?.replicas === 0 && seen.wanted.hpa !== undefined && desiredCount(seen) > 0,
  );
  if (idle.length === 0) return new Set();
  const type = RESOURCES.HorizontalPodAutoscaler;
  const namespace = commonOf(idle.map(({ workload }) => workload?.ref.namespace));
  const { items } = await client.list(type, { namespace, metadataOnly: true }, (item) => parseLive(type, item));
  const names = new Set(items.map(({ namespace, name }) => `${namespace}/${name}`));
  return new Set(idle.filter(({ workload, wanted }) => names.has(`${workload?.ref.namespace}/${wanted.hpa}`)));
}
