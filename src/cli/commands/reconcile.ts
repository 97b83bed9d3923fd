import { UserError } from '../../errors.js';
import type { SessionOptions } from '../../kube/session.js';
import { type Pass, reportPass } from '../../reconcile/pass.js';
import { runReconcile } from '../../reconcile/reconcile.js';
import { reportStep } from '../../reconcile/report.js';
import { isChange, type Step } from '../../reconcile/step.js';
import type { InstanceReport, ReconcileOptions, Report } from '../../results.js';
import type { Handler, Invocation } from '../define.js';
import { interactive, log } from '../log.js';
import { outputOf, passOptions } from '../options.js';
import { nameOf, tally } from '../print/blocks.js';
import { logWarnings } from '../print/problems.js';
import { ProgressBar, rolloutProgress } from '../print/progress.js';
import { json, print, showStatus } from '../print/terminal.js';
import { blocksAsText, reportAsText } from '../print/text.js';
import { stopSignal } from '../signals.js';

export const reconcile: Handler = async (invocation) => {
  if (invocation.flags.dryRun) return (await import('./diff.js')).diff(invocation);
  return carryOut(invocation, passOptions(invocation));
};

export const apply: Handler = async (invocation) => {
  if (invocation.flags.dryRun) return reconcile(invocation);
  return carryOut(invocation, passOptions(invocation), true);
};

export const setupKubernetesJob: Handler = (invocation) =>
  carryOut(invocation, { ...passOptions(invocation), prune: false, tolerateUnmatched: true });

export const cleanupKubernetesJobs: Handler = (invocation) =>
  carryOut(invocation, { ...passOptions(invocation), onlyDeletes: true });

export function logOutcome({ id, action, planned, reason, object, pods, drift, rollout }: InstanceReport): void {
  if (action === 'unchanged' && !rollout) return;
  const isProblem = action === 'failed' || action === 'blocked';
  const level =
    interactive || action === 'skipped' ? 'debug' : isProblem ? 'error' : drift.length > 0 ? 'warn' : 'info';
  const edited = drift.length > 0 ? drift.map(({ field }) => field) : undefined;
  log[level](
    { instance: id, action, planned, object, pods, rollout, drift: edited },
    `${id}: ${rollout === 'complete' ? 'rolled out' : nameOf(action)}${reason ? `: ${reason}` : ''}`,
  );
}

async function carryOut(
  invocation: Invocation,
  options: ReconcileOptions & SessionOptions,
  showDiff = false,
): Promise<number> {
  const { output, verbose } = outputOf(invocation);
  if (output !== 'text' && output !== 'json')
    throw new UserError(`-o ${output} is for a diff`, 'Add --dry-run, or use text or json.');
  const style = { fields: verbose > 0, verbose: verbose > 0 };
  const logged = new Set<string>();
  let progress: ProgressBar | undefined;

  const onPlan = (pass: Pass): void => {
    progress = new ProgressBar(pass.plan.steps.filter(isChange).length);
    if (!showDiff || output !== 'text') return;
    const changes = reportPass(pass).instances.filter(({ writes }) => writes.length > 0);
    if (changes.length > 0) print([...blocksAsText({ instances: changes }, { ...style, fields: true }), '']);
  };
  const onStep = (step: Step): void => {
    progress?.advance(step.id);
    logOutcome(reportStep(step));
    logged.add(step.id);
  };
  const onWarning = (message: string): void => log.warn({}, message);
  const observer = { onPlan, onStep, onWarning, onRollouts: rolloutProgress() };
  const report = await runReconcile({ ...options, signal: stopSignal() }, observer).finally(() => showStatus(''));

  logWarnings(report);
  for (const instance of report.instances) if (!logged.has(instance.id)) logOutcome(instance);
  if (!interactive) log.info({ cluster: report.cluster, ok: report.ok, ...report.summary }, tally(report));
  print(output === 'json' ? json(report) : reportAsText(showDiff ? withoutDone(report) : report, style));
  return report.ok ? 0 : 1;
}

/** What `apply` has shown as a diff and then done needs no second showing. */
function withoutDone(report: Report): Report {
  return { ...report, instances: report.instances.filter(({ writes, rollout }) => writes.length === 0 || rollout) };
}
