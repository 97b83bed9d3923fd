import { driftOf, meanTheSame } from '../../diff/drift.js';
import type { KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import { identityOf } from '../../format/identity.js';
import { APPLIED_HASH } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { parseLive } from '../../kube/live.js';
import type { PatchOperation } from '../../kube/patch.js';
import { describeRef, groupKind, refTo } from '../../kube/resources.js';
import { at, listAt, textAt } from '../../values.js';
import { annotationOperations } from '../../wrappers/annotations.js';
import { CronJobWrapper } from '../../wrappers/cron-job.js';
import { sameObject } from '../../wrappers/metadata.js';
import { ownedFieldsOf } from '../../wrappers/owned-fields.js';
import type { Update } from '../../wrappers/update.js';
import { asInterim, NO_UPDATE, refToLive, specOf } from '../../wrappers/update.js';
import type { PlanContext } from './context.js';
import { liveTemplate } from './family.js';
import { deletions } from './members.js';
import type { Part } from './parts.js';
import { part } from './parts.js';
import type { Drift } from './step.js';

// A CronJob's run belongs to it, and goes when it does.

function activeRuns(cronJob: LiveObject, context: PlanContext): LiveObject[] {
  return listAt(cronJob.status, 'active').flatMap((run) => {
    const ref = refTo('Job', cronJob.namespace, textAt(run, 'name') ?? '');
    const item = context.evidence.answerTo({ about: 'content', ref, version: textAt(run, 'uid') ?? '' })?.item;
    return item === undefined ? [] : parseLive(ref.type, item);
  });
}

function hasNeverStarted(job: LiveObject, { evidence }: PlanContext): boolean {
  return !job.deletionTimestamp && evidence.answerTo({ about: 'job', job })?.finding.hasStarted === false;
}

/** A run of an earlier template that can't start would keep the next ones from starting, for ever. */
export function removeStuckRuns(cronJob: LiveObject, wanted: KubeObject, context: PlanContext): Update {
  const podOf = (template: unknown): unknown => ({ spec: at(template, 'spec') });
  const differs = (template: unknown): boolean =>
    driftOf(podOf(template), podOf(templateIn(wanted)), undefined).length > 0;
  if (listAt(cronJob.status, 'active').length === 0 || (cronJob.generation <= 1 && !differs(liveTemplate(cronJob))))
    return NO_UPDATE;
  // Admission may have rewritten both templates, and a run that is like its CronJob's is then no earlier one.
  const isEarlier = (job: LiveObject): boolean =>
    differs(job.spec.template) &&
    (hasOtherVersion(cronJob, wanted) || !meanTheSame(podOf(job.spec.template), podOf(liveTemplate(cronJob))));
  return deletions(activeRuns(cronJob, context).filter((job) => isEarlier(job) && hasNeverStarted(job, context)));
}

function hasOtherVersion(live: LiveObject, { metadata }: KubeObject): boolean {
  return APPLIED_HASH in live.annotations
    ? live.annotations[APPLIED_HASH] !== metadata.annotations?.[APPLIED_HASH]
    : identityOf(live.labels)?.configSha !== identityOf(metadata.labels ?? {})?.configSha;
}

export function isInMidRun(live: LiveObject, context: PlanContext): boolean {
  const active = groupKind(live.type) === 'CronJob.batch' ? listAt(live.status, 'active').length : 0;
  return active > 0 && activeRuns(live, context).filter((job) => hasNeverStarted(job, context)).length < active;
}

/** Puts off the parts that delete a CronJob while a run is under way. It starts no other meanwhile. */
export function afterItsRun(live: LiveObject, parts: readonly Part[], context: PlanContext): Part[] {
  if (context.options.force || !isInMidRun(live, context)) return [...parts];
  const reason = `${describeRef(live)} has a run in progress. It is suspended, and deleted once that has ended. Give --force to end the run now.`;
  return [
    { ...part('scale', suspension(live, context)), ref: refToLive(live) },
    ...parts.map((each) => ({ ...each, wait: { cause: 'job-running', reason } as const })),
  ];
}

/** It is noted as ours, so that a CronJob which is configured again runs again. */
function suspension(live: LiveObject, { snapshot }: PlanContext): Update {
  const cronJob = snapshot.workload(live);
  if (live.spec.suspend === true) return NO_UPDATE;
  if (cronJob instanceof CronJobWrapper && cronJob.isManaged)
    return asInterim(cronJob.suspendLike({ spec: { suspend: true } }));
  return asInterim(setSuspend(live, true, annotationOperations(live, { [APPLIED_HASH]: 'interim' })));
}

function setSuspend(live: LiveObject, suspend: boolean, more: readonly PatchOperation[] = []): Update {
  const ref = refToLive(live);
  const operations = [sameObject(live.uid), { op: 'add', path: '/spec/suspend', value: suspend } as const, ...more];
  return {
    writes: [{ verb: 'patch', ref, operations }],
    edits: [{ ref, before: { spec: { suspend: !suspend } }, after: { spec: { suspend } } }],
  };
}

/** A config that says nothing of `suspend` leaves it to whoever set it, as it does any hand edit. */
export function handSuspension(
  live: LiveObject | undefined,
  wanted: KubeObject,
  { options }: PlanContext,
): { drift: Drift[]; repair: Update } {
  const isSuspended =
    live?.spec.suspend === true && groupKind(wanted) === 'CronJob.batch' && specOf(wanted).suspend === undefined;
  const isOurs = (): boolean =>
    live !== undefined &&
    (APPLIED_HASH in live.annotations ? hasOtherVersion(live, wanted) : ownedFieldsOf(live).spec.includes('suspend'));
  if (!live || !isSuspended || isOurs()) return { drift: [], repair: NO_UPDATE };
  if (options.repairDrift) return { drift: [], repair: setSuspend(live, false) };
  const differences = [{ path: ['spec', 'suspend'], before: true, after: false }];
  return { drift: [{ kind: 'CronJob', differences }], repair: NO_UPDATE };
}
