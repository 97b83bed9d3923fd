import { UserError } from '../../errors.js';
import type { SessionOptions } from '../../kube/session.js';
import type { ReconcileOptions } from '../../options.js';
import type { Outcome } from '../../reconcile/apply/outcome.js';
import type { Listener } from '../../reconcile/engine/events.js';
import type { Pass } from '../../reconcile/pass.js';
import { isChange } from '../../reconcile/plan/step.js';
import { runReconcile } from '../../reconcile/reconcile.js';
import { isReported, reportPass } from '../../reconcile/report/pass-report.js';
import { reportOutcome } from '../../reconcile/report/report.js';
import type { InstanceReport, Report } from '../../results.js';
import type { Handler, Invocation } from '../define.js';
import { interactive, log } from '../log.js';
import { measured, type OnRequest } from '../metrics.js';
import { outputOf, passOptions } from '../options.js';
import { tally } from '../print/blocks.js';
import { logOutcome, logRevision, logWarnings, omittedFromLog } from '../print/log-lines.js';
import { ProgressBar, rolloutProgress } from '../print/progress.js';
import { json, print, showStatus } from '../print/terminal.js';
import { blocksAsText, reportAsText } from '../print/text.js';
import { stopSignal } from '../signals.js';

export const reconcile: Handler = async (invocation) => {
  if (invocation.flags.dryRun) return (await import('./diff.js')).diff(invocation);
  return runPass(invocation, 'reconcile');
};

export const apply: Handler = async (invocation) => {
  if (invocation.flags.dryRun) return reconcile(invocation);
  return runPass(invocation, 'apply');
};

export const setupKubernetesJob: Handler = (invocation) =>
  runPass(invocation, 'setup_kubernetes_job', { prune: false, tolerateUnmatched: true });

export const cleanupKubernetesJobs: Handler = (invocation) =>
  runPass(invocation, 'cleanup_kubernetes_jobs', { onlyDeletes: true });

async function runPass(invocation: Invocation, command: string, fixed: ReconcileOptions = {}): Promise<number> {
  const { ok } = await measured(invocation, command, (onRequest) =>
    runAndPrint(invocation, { ...passOptions(invocation), ...fixed }, command === 'apply', onRequest),
  );
  return ok ? 0 : 1;
}

async function runAndPrint(
  invocation: Invocation,
  options: ReconcileOptions & SessionOptions,
  showDiff: boolean,
  count: OnRequest | undefined,
): Promise<Report> {
  const { output, verbose } = outputOf(invocation);
  if (output !== 'text' && output !== 'json')
    throw new UserError(`-o ${output} is for a diff`, 'Add --dry-run, or use text or json.');
  const style = { fields: verbose > 0, verbose: verbose > 0 };
  const omitted = omittedFromLog(invocation);
  const logged = new Set<string>();
  const failed = new Set<string>();
  let progress: ProgressBar | undefined;

  const onPlan = (pass: Pass): void => {
    progress = new ProgressBar(pass.admission.steps.filter(isChange).length);
    if (!showDiff || output !== 'text') return;
    const changes = reportPass(pass).instances.filter(({ writes, planned }) => writes.length > 0 && !planned);
    if (changes.length > 0) print([...blocksAsText({ instances: changes }, { ...style, fields: true }), '']);
  };
  const logNews = (instance: InstanceReport): void => {
    // A failed rollout has a second outcome when it has been rolled back, which without its cause says nothing new.
    if (omitted === 'causes' && instance.action === 'failed') {
      if (failed.has(instance.id)) return;
      failed.add(instance.id);
    }
    logOutcome(instance, omitted);
  };
  const onOutcome = (outcome: Outcome): void => {
    const { subject, id } = outcome.step;
    progress?.advance(id);
    if (isReported(outcome)) logNews(reportOutcome(outcome));
    if (!outcome.step.part) logged.add(`${subject === 'cluster' ? 'instance' : subject} ${id}`);
  };
  const onRollouts = rolloutProgress();
  const listener: Listener = (event) => {
    if (event.type === 'planned') onPlan(event.pass);
    if (event.type === 'outcome') onOutcome(event.outcome);
    if (event.type === 'revision') logRevision(event.service, event.revision, omitted);
    if (event.type === 'rollouts') onRollouts(event.rollouts);
    if (event.type === 'warning') log.warn({}, event.message);
  };
  const onRequest: OnRequest = (event) => {
    options.onRequest?.(event);
    count?.(event);
  };
  // A pod's user is nobody in particular, and often has no name.
  const isUnattended = !interactive && process.env.KUBERNETES_SERVICE_HOST !== undefined;
  const report = await runReconcile({ ...options, onRequest, isUnattended, signal: stopSignal() }, listener).finally(
    () => showStatus(''),
  );

  // Cron mails any output, so a cleanup that has nothing to do says nothing, like PaaSTA's.
  if (options.onlyDeletes && output === 'text' && verbose === 0 && isIdle(report)) return report;
  logWarnings(report);
  for (const [subject, part] of Object.entries({
    secret: report.secrets,
    instance: report,
    resource: report.resources,
  })) {
    for (const each of part?.instances ?? []) if (!logged.has(`${subject} ${each.id}`)) logOutcome(each, omitted);
  }
  if (!interactive) log.info({ cluster: report.cluster, ok: report.ok, ...report.summary }, tally(report));
  print(output === 'json' ? json(report) : reportAsText(showDiff ? withoutDone(report) : report, style));
  return report;
}

function isIdle({ ok, instances }: Report): boolean {
  return ok && instances.every(({ action }) => action === 'unchanged' || action === 'skipped');
}

/** What `apply` has shown as a diff and then done needs no second showing. */
function withoutDone(report: Report): Report {
  return {
    ...report,
    instances: report.instances.filter(({ writes, planned, rollout }) => writes.length === 0 || planned || rollout),
  };
}
