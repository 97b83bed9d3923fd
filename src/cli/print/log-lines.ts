import { dedupe, describeProblem, isError } from '../../config/problem.js';
import type { Revision } from '../../reconcile/revisions/history.js';
import type { InstanceReport, Problem, Report } from '../../results.js';
import { groupBy } from '../../values.js';
import type { Invocation } from '../handler.js';
import { interactive, log } from '../log.js';
import { actionName, someIds } from './blocks.js';
import { isOutputDiscarded } from './terminal.js';

const IDS_SHOWN = 12;

/** What the log leaves to the results. On a terminal that is all that they have. */
export type Omitted = 'everything' | 'causes' | 'nothing';

/** A CI job shows the log and the results together, where a failure's cause would stand twice. */
export function omittedFromLog({ flags }: Invocation): Omitted {
  if (interactive) return 'everything';
  return flags.output === 'text' && !isOutputDiscarded() ? 'causes' : 'nothing';
}

export function logProblems(problems: readonly Problem[], instance?: string): void {
  for (const problem of dedupe(problems)) {
    const message = `${instance ? `${instance}: ` : ''}${describeProblem(problem)}`;
    log[isError(problem) ? 'error' : 'warn']({ instance, file: problem.file, line: problem.line }, message);
  }
}

/** One slip in a shared file is said once, with the instances that it stops. */
export function logInstanceErrors(
  instances: readonly Pick<InstanceReport, 'id' | 'problems'>[],
  logged: readonly Problem[],
): void {
  const errors = instances.flatMap(({ id, problems }) =>
    dedupe(problems)
      .filter((problem) => isError(problem) && !logged.includes(problem))
      .map((problem) => ({ id, problem })),
  );
  for (const [message, same] of groupBy(errors, ({ problem }) => describeProblem(problem))) {
    const ids = same.map(({ id }) => id);
    const { file, line } = same[0]?.problem ?? {};
    log.error({ instance: ids[0], instances: ids, file, line }, `${someIds(ids, IDS_SHOWN, String)}: ${message}`);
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

export function logOutcome(instance: InstanceReport, omitted: Omitted): void {
  const { id, action, planned, reason, object, pods, drift, rollout } = instance;
  if (action === 'unchanged' && !rollout) return;
  const isProblem = action === 'failed' || action === 'blocked';
  const level =
    omitted === 'everything' || action === 'skipped'
      ? 'debug'
      : isProblem
        ? 'error'
        : drift.length > 0
          ? 'warn'
          : 'info';
  const why = isProblem && omitted === 'causes' ? undefined : reason;
  const edited = drift.length > 0 ? drift.map(({ field }) => field) : undefined;
  log[level](
    { instance: id, action, planned, object, pods, rollout, drift: edited },
    `${id}: ${rollout === 'complete' ? 'rolled out' : actionName(action, instance)}${why ? `: ${why}` : ''}`,
  );
}

export function logRevision(
  service: string,
  { revision, outcome, by, commit, cause }: Revision,
  omitted: Omitted,
): void {
  const level =
    omitted === 'everything' ? 'debug' : outcome === 'failed' || outcome === 'rolled-back' ? 'error' : 'info';
  const what =
    outcome === 'rolling-out'
      ? `began, by ${by}${commit ? ` from commit ${commit.sha.slice(0, 7)}` : ''}`
      : `is ${outcome}`;
  log[level](
    { service, revision, outcome, by, commit: commit?.sha },
    `${service}: revision ${revision} ${what}${cause && omitted !== 'causes' ? `: ${cause}` : ''}`,
  );
}
