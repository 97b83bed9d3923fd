import { hasPrimary, type PrimaryBundle } from '../format/bundle.js';
import { bundlesIn } from '../format/render.js';
import type { KubeClient } from '../kube/client.js';
import type { CheckOptions } from '../options.js';
import { type Pass, planPass } from '../reconcile/pass.js';
import { liveCanary, serviceLeadingTo } from '../reconcile/plan/canary/deployment.js';
import type { PlanContext } from '../reconcile/plan/context.js';
import type { Question } from '../reconcile/plan/evidence.js';
import { podsOfWorkload } from '../reconcile/plan/family.js';
import { measure } from '../reconcile/read/prometheus.js';
import { runningWorkload } from '../reconcile/revisions/capture.js';
import { questionOf, readingOf } from '../reconcile/revisions/checks.js';
import type { QuerySubject } from '../reconcile/revisions/history.js';
import { patternOf } from '../reconcile/revisions/pod-names.js';
import type { ChecksReport } from '../results.js';
import { OperationFailed } from './failure.js';

/** Runs the checks now, over one `observe`, against the pods that are running. It writes nothing. */
export async function runChecks(client: KubeClient, options: CheckOptions): Promise<ChecksReport> {
  const pass = await planPass(client, { ...options, dryRun: true, alsoAsk: questionsOf });
  const { target } = pass.input;
  const now = Date.now();
  const invalid = pass.planned.flatMap((step) =>
    step.type === 'invalid' && step.subject === 'instance'
      ? { id: step.id, isCanary: false, checks: [], error: step.reason }
      : [],
  );
  const checked = bundlesWithChecks(pass).flatMap((bundle): Promise<ChecksReport['instances'][number]>[] => {
    const {
      id,
      rollout: { checks = [], observeMs = 0 },
    } = bundle;
    const subjects = subjectsOf(bundle, pass.input);
    if (subjects.length === 0)
      return [Promise.resolve({ id, isCanary: false, checks: [], error: 'It is not running.' })];
    return subjects.map(async ({ subject, isCanary }) => {
      const readings = checks.map(async (check) => {
        const question = questionOf(check, subject, now, observeMs);
        return readingOf(check, question, await measure(target.prometheus, question));
      });
      return { id, isCanary, checks: await Promise.all(readings), error: undefined };
    });
  });
  const instances = [...invalid, ...(await Promise.all(checked))];
  if (instances.length === 0) throw new OperationFailed('No selected instance has checks', 'Add "checks" to one.');
  const ok = instances.every(
    ({ error, checks }) => error === undefined && checks.every(({ verdict }) => verdict === 'pass'),
  );
  return { ok, cluster: target.cluster, instances };
}

function bundlesWithChecks({ input: { services = [], selection } }: Pass): PrimaryBundle[] {
  return bundlesIn(services)
    .filter(hasPrimary)
    .filter((bundle) => bundle.rollout.checks && selection.includes(bundle));
}

function questionsOf(pass: Pass): Question[] {
  const asked: Question[] = [];
  const context = { ...pass.input, evidence: pass.input.evidence.noting(asked) };
  for (const bundle of bundlesWithChecks(pass)) subjectsOf(bundle, context);
  return asked;
}

function subjectsOf(bundle: PrimaryBundle, context: PlanContext): { subject: QuerySubject; isCanary: boolean }[] {
  const [main, canary] = [runningWorkload(bundle, context), liveCanary(bundle.id, context)];
  const all = [
    { workload: main, service: canary?.services.old ?? serviceLeadingTo(bundle.id, context), isCanary: false },
    { workload: canary?.workload, service: canary?.services.new ?? '', isCanary: true },
  ];
  return all.flatMap(({ workload, service, isCanary }) => {
    if (!workload) return [];
    const pods = patternOf(workload, podsOfWorkload(workload, context) ?? []);
    return { subject: { pods, namespace: workload.ref.namespace ?? '', service }, isCanary };
  });
}
