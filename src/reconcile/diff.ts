import type { KubeClient } from '../kube/client.js';
import type { Report } from '../results.js';
import { dryRunPlan } from './apply/dry-run.js';
import { asPlanned } from './apply/outcome.js';
import { planPass } from './pass.js';
import type { Step } from './plan/step.js';
import type { SourceOptions } from './read/sources.js';
import { reportPass } from './report/pass-report.js';

export interface Diff {
  readonly steps: readonly Step[];
  readonly report: Report;
}

export async function runDiff(client: KubeClient, options: SourceOptions): Promise<Diff> {
  const pass = await planPass(client, { ...options, dryRun: true });
  const { steps, budget } = pass.admission;
  const outcomes = options.serverDryRun ? await dryRunPlan(client, steps) : steps.map(asPlanned);
  return { steps, report: reportPass(pass, { outcomes, budget, dryRun: true }) };
}
