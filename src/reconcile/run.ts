import type { KubeClient } from '../kube/client.js';
import type { PassOptions, ReconcileOptions, Report } from '../results.js';
import { applyPlan } from './apply.js';
import { rehearsePlan } from './dry-run.js';
import { applierFor, type Pass, planPass, reportPass } from './pass.js';
import { isChange, type Step } from './step.js';

export interface PassObserver {
  onPlan?(pass: Pass): void;
  onStep?(outcome: Step): void;
}

export interface Diff {
  readonly steps: readonly Step[];
  readonly report: Report;
}

export async function runDiff(client: KubeClient, options: PassOptions): Promise<Diff> {
  const pass = await planPass(client, options);
  const steps = options.serverDryRun ? await rehearsePlan(client, pass.plan) : pass.plan.steps;
  return { steps, report: reportPass(pass, { steps, dryRun: true }) };
}

export async function runPass(
  client: KubeClient,
  options: ReconcileOptions,
  observer: PassObserver = {},
): Promise<Report> {
  const pass = await untilAborted(planPass(client, options), options.signal);
  observer.onPlan?.(pass);
  const applier = applierFor(client, pass.input, options.signal);
  const steps = await applyPlan(applier, pass.plan, { concurrency: options.concurrency, onStep: observer.onStep });
  const cutShort = steps.some((step) => !isChange(step) && step.deferredBy === 'stop');
  return reportPass(pass, { steps, dryRun: false, stopped: cutShort ? applier.stopped : undefined });
}

/** Reading can be dropped at any point. */
function untilAborted<T>(reading: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort, { once: true });
    reading.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
