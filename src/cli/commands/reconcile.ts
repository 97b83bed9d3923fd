import { type SessionOptions, withClient } from '../../kube/session.js';
import { reportPass } from '../../reconcile/pass.js';
import { reportStep } from '../../reconcile/report.js';
import { runPass } from '../../reconcile/run.js';
import { isChange } from '../../reconcile/step.js';
import type { InstanceReport, ReconcileOptions, Report } from '../../results.js';
import type { Handler, Invocation } from '../define.js';
import { interactive, log } from '../log.js';
import { outputOf, passOptions } from '../options.js';
import { nameOf, tally } from '../print/blocks.js';
import { logWarnings } from '../print/problems.js';
import { ProgressBar } from '../print/progress.js';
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

export function logOutcome({ id, action, planned, reason, object, pods, drift }: InstanceReport): void {
  if (action === 'unchanged') return;
  const isProblem = action === 'failed' || action === 'blocked';
  const level =
    interactive || action === 'skipped' ? 'debug' : isProblem ? 'error' : drift.length > 0 ? 'warn' : 'info';
  const edited = drift.length > 0 ? drift.map(({ field }) => field) : undefined;
  log[level](
    { instance: id, action, planned, object, pods, drift: edited },
    `${id}: ${nameOf(action)}${reason ? `: ${reason}` : ''}`,
  );
}

async function carryOut(
  invocation: Invocation,
  options: ReconcileOptions & SessionOptions,
  showDiff = false,
): Promise<number> {
  const { output, verbose } = outputOf(invocation);
  const style = { fields: verbose > 0, verbose: verbose > 0 };
  const logged = new Set<string>();
  let progress: ProgressBar | undefined;

  const signal = stopSignal();
  const report = await withClient(options, (client) =>
    runPass(
      client,
      { ...options, signal },
      {
        onPlan: (pass) => {
          progress = new ProgressBar(pass.plan.steps.filter(isChange).length);
          if (!showDiff || output !== 'text') return;
          const changes = reportPass(pass).instances.filter(({ writes }) => writes.length > 0);
          print(
            blocksAsText({ instances: changes }, { ...style, fields: true }).concat(changes.length > 0 ? [''] : []),
          );
        },
        onStep: (step) => {
          progress?.advance(step.id);
          logOutcome(reportStep(step));
          logged.add(step.id);
        },
      },
    ),
  ).finally(() => showStatus(''));

  logWarnings(report);
  for (const instance of report.instances) if (!logged.has(instance.id)) logOutcome(instance);
  if (!interactive) log.info({ cluster: report.cluster, ok: report.ok, ...report.summary }, tally(report));
  print(output === 'json' ? json(report) : reportAsText(showDiff ? withoutDone(report) : report, style));
  return report.ok ? 0 : 1;
}

/** What `apply` has shown as a diff and then done needs no second showing. */
function withoutDone(report: Report): Report {
  return { ...report, instances: report.instances.filter(({ writes }) => writes.length === 0) };
}
