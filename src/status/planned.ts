import { ALDENTE_LABEL } from '../format/label-keys.js';
import { keyOf, RESOURCES, refTo } from '../kube/resources.js';
import { JobWrapper } from '../wrappers/job.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import { workloadTypes } from '../wrappers/wrap.js';
import { desiredCount } from './counts.js';
import { driftIn } from './drift.js';
import { awaitedJob } from './jobs.js';
import type { Observation } from './observation.js';
import type { Plan } from './read/plan.js';
import type { Wanted } from './wanted.js';

/** An instance as the plan knows it, before its pods and ReplicaSets are read. */
export interface Planned extends Observation {
  /** The workloads whose pods count as its own. */
  readonly copies: readonly WorkloadWrapper[];
}

/** `allNamespaces` also counts the workloads that the instance is moving from. */
export function plannedOf(plan: Plan, wanted: Wanted, allNamespaces: boolean): Planned {
  const { snapshot, evidence, target } = plan.pass.input;
  const { id } = wanted.config;
  const home = wanted.workload;
  const view = plan.views.get(id);
  const own = snapshot.copiesOf(id).filter((copy) => copy.isLabelledFor(target));
  // In edition 1 the name alone says whose a workload is.
  const named =
    target.edition === 1 ? workloadTypes(target).flatMap((type) => snapshot.workload({ ...home, type }) ?? []) : [];
  const copies = [...new Set([...named, ...own])].filter(
    ({ ref, convention }) =>
      (allNamespaces || ref.namespace === home.namespace) && (target.edition === 1 || convention.hasFreeNames),
  );
  const workload =
    copies.find(({ ref }) => keyOf(ref) === keyOf(home)) ?? copies[0] ?? (plan.knowsWorkloads ? null : undefined);
  const listing = snapshot.listing(RESOURCES.Job);
  const jobs = snapshot
    .membersOf(id)
    .filter(
      ({ type, labels }) =>
        type.kind === 'Job' && ALDENTE_LABEL.version in labels && labels[ALDENTE_LABEL.tree] === target.tree,
    )
    .map((live) => new JobWrapper(live));
  const seen: Planned = {
    wanted,
    now: plan.controls.now,
    controls: plan.controls,
    view: plan.error === undefined ? view : undefined,
    planError: plan.error,
    rejectedSha: view?.pin?.rejected.sha ?? workload?.rejectedSha,
    copies,
    workload,
    jobs: listing && 'error' in listing ? undefined : jobs,
    drift: view && workload ? driftIn(view, workload) : undefined,
    revisions: undefined,
    pods: undefined,
    errors: [],
  };
  const job = awaitedJob(seen)?.live;
  const hpa =
    wanted.hpa === undefined
      ? undefined
      : snapshot.get(refTo('HorizontalPodAutoscaler', workload?.ref.namespace, wanted.hpa));
  return {
    ...seen,
    jobFinding: job && evidence.answerTo({ about: 'job', job })?.finding,
    isScaledToZero: hpa !== undefined && workload?.replicas === 0 && desiredCount(seen) > 0,
  };
}
