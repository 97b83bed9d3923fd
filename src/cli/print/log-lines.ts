import { dedupe, describeProblem, isError } from '../../config/problem.js';
import type { Revision } from '../../reconcile/revisions/history.js';
import type { InstanceReport, Problem, Report } from '../../results.js';
import { interactive, log } from '../log.js';
import { actionName } from './blocks.js';

export function logProblems(problems: readonly Problem[], instance?: string): void {
  for (const problem of dedupe(problems)) {
    const message = `${instance ? `${instance}: ` : ''}${describeProblem(problem)}`;
    log[isError(problem) ? 'error' : 'warn']({ instance, file: problem.file, line: problem.line }, message);
  }
}

/** Errors are not logged here: they are the reasons of failed instances. One slip in a shared file is said once. */
export function logWarnings(result: {
  problems: readonly Problem[];
  instances: readonly Pick<InstanceReport, 'id' | 'problems' | 'warnings'>[];
  resources?: Report | undefined;
}): void {
  const parts = result.resources ? [result, result.resources] : [result];
  const all = parts.flatMap((part) => [...part.problems, ...part.instances.flatMap(({ problems }) => problems)]);
  logProblems(dedupe(all).filter((problem) => !isError(problem)));
  for (const instance of parts.flatMap(({ instances }) => instances)) logInstanceWarnings(instance);
}

export function logInstanceWarnings({ id, warnings = [] }: Pick<InstanceReport, 'id' | 'warnings'>): void {
  for (const warning of warnings) log.warn({ instance: id }, `${id}: ${warning}`);
}

/** With `shownAnyway`, the reader is about to see it among the results. */
export function logOutcome(instance: InstanceReport, shownAnyway = interactive): void {
  const { id, action, planned, reason, object, pods, drift, rollout } = instance;
  if (action === 'unchanged' && !rollout) return;
  const isProblem = action === 'failed' || action === 'blocked';
  const level =
    shownAnyway || action === 'skipped' ? 'debug' : isProblem ? 'error' : drift.length > 0 ? 'warn' : 'info';
  const edited = drift.length > 0 ? drift.map(({ field }) => field) : undefined;
  log[level](
    { instance: id, action, planned, object, pods, rollout, drift: edited },
    `${id}: ${rollout === 'complete' ? 'rolled out' : actionName(action)}${reason ? `: ${reason}` : ''}`,
  );
}

/** With `shownAnyway`, the results tell as much. */
export function logRevision(
  service: string,
  { revision, outcome, by, commit, cause }: Revision,
  shownAnyway = interactive,
): void {
  const level = shownAnyway ? 'debug' : outcome === 'failed' || outcome === 'rolled-back' ? 'error' : 'info';
  const what =
    outcome === 'rolling-out'
      ? `began, by ${by}${commit ? ` from commit ${commit.sha.slice(0, 7)}` : ''}`
      : `is ${outcome}`;
  log[level](
    { service, revision, outcome, by, commit: commit?.sha },
    `${service}: revision ${revision} ${what}${cause ? `: ${cause}` : ''}`,
  );
}
