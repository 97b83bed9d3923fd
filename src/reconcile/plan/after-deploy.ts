import type { Bundle } from '../../format/bundle.js';
import { AFTER_DEPLOY } from '../../format/label-keys.js';
import { isUnfinished } from '../../wrappers/job.js';
import { refOf } from '../../wrappers/kinds.js';
import { withAppliedHash } from '../../wrappers/members/applied.js';
import { combine, creation, NO_UPDATE } from '../../wrappers/update.js';
import { type JobRun, jobRunOf } from './before-deploy.js';
import type { PlanContext } from './context.js';
import { RECORD_KINDS } from './inventory.js';
import { deletions, labelledMembers } from './members.js';
import { part } from './parts.js';
import { isChange, type Step, withMoreParts } from './step.js';

// The Job of `after_deploy` is named by its rollout, so it runs once for each. The last one stays a while for its log.

function runsOf(id: string, context: PlanContext): JobRun[] {
  return labelledMembers(id, context).flatMap((live) =>
    AFTER_DEPLOY in live.labels && !live.deletionTimestamp ? jobRunOf(live, context) : [],
  );
}

/** `undefined` if that rollout's Job is still to be started, or has lost its pod before that ran. */
export function afterDeployRun(id: string, run: string, context: PlanContext): JobRun | undefined {
  const found = runsOf(id, context).find(({ job }) => job.live.labels[AFTER_DEPLOY] === run);
  return found?.state === 'failed' && found.finding()?.wasEvicted ? undefined : found;
}

export function withAfterDeploy(step: Step, bundle: Bundle, context: PlanContext): Step {
  const { id, trial, afterDeploy } = bundle;
  const runs = runsOf(id, context);
  if (trial?.stage !== 'after-deploy' || !afterDeploy) {
    // Nothing would read its verdict, and an injected sidecar would keep it running for ever.
    const unwanted = runs
      .filter(({ job, state }) => isUnfinished(job) && state !== 'failed')
      .map(({ job }) => job.live);
    return withMoreParts(step, [], [part('check', { ...deletions(unwanted), edits: [] })]);
  }
  if (afterDeployRun(id, trial.run, context)) return step;
  const job = {
    ...afterDeploy,
    metadata: { ...afterDeploy.metadata, name: `${afterDeploy.metadata.name}-${trial.run}` },
  };
  const ref = refOf(job);
  const evicted = runs.find((run) => run.job.ref.name === ref.name)?.job;
  const start = combine(
    { ...deletions(runs.map((run) => run.job.live)), edits: [] },
    evicted?.awaitGone() ?? NO_UPDATE,
    creation(ref, withAppliedHash(job, ref, { [AFTER_DEPLOY]: trial.run })),
  );
  // It may test a port or a host that is still to be switched.
  const wait = isChange(step) ? step.parts.find(({ role, wait }) => role === 'switch' && wait)?.wait : undefined;
  const next = withMoreParts(step, [], [{ ...part('check', start), wait }]);
  return isChange(next) ? { ...next, after: [...(next.after ?? []), RECORD_KINDS] } : next;
}
