import type { Target } from '../config/target.js';
import type { KubeClient } from '../kube/client.js';
import type { ApplierOptions } from '../reconcile/apply/applier.js';
import { Applier } from '../reconcile/apply/applier.js';
import type { Outcome } from '../reconcile/apply/outcome.js';
import { asPlanned } from '../reconcile/apply/outcome.js';
import type { Step } from '../reconcile/plan/step.js';
import { inOrder, isChange } from '../reconcile/plan/step.js';
import { report } from '../reconcile/report/report.js';
import type { Problem, Report } from '../results.js';

export interface ApplyStepsOptions extends Partial<Pick<ApplierOptions, 'replan' | 'signal'>> {
  readonly dryRun?: boolean | undefined;
  readonly problems?: readonly Problem[];
}

/** Carries out steps that a person has asked for by name, so no guard applies, and reports on them. */
export async function applySteps(
  client: KubeClient,
  target: Target,
  steps: readonly Step[],
  options: ApplyStepsOptions,
): Promise<Report> {
  const { dryRun = false, problems = [], signal, replan = async () => undefined } = options;
  const applier = new Applier(client, { replan, signal });
  const outcomes: Outcome[] = [];
  for (const step of inOrder(steps))
    outcomes.push(isChange(step) && !dryRun ? await applier.apply(step) : asPlanned(step));
  const stopped = applier.whyCutShort(outcomes);
  return report(
    { cluster: target.cluster, profile: target.profile.name, dryRun, stopped, problems, namespaceWrites: [] },
    outcomes,
  );
}
