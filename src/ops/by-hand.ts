import { instanceOf, serviceOf } from '../config/selector.js';
import { UserError } from '../errors.js';
import type { Bundle } from '../format/bundle.js';
import { STOPPED } from '../format/label-keys.js';
import { bundlesIn } from '../format/render.js';
import type { KubeClient } from '../kube/client.js';
import { getLive } from '../kube/live.js';
import type { PatchOperation } from '../kube/patch.js';
import { pointer } from '../kube/patch.js';
import type { ObjectRef } from '../kube/resources.js';
import type { Write } from '../kube/write.js';
import { Conflict, deleteWrite, perform } from '../kube/write.js';
import type { RestartOptions, ScaleOptions, TreeOptions } from '../options.js';
import type { Listener } from '../reconcile/engine/events.js';
import { toAll } from '../reconcile/engine/events.js';
import type { RecorderOptions } from '../reconcile/engine/recorder.js';
import { Recorder } from '../reconcile/engine/recorder.js';
import { Notifier } from '../reconcile/notify/notifier.js';
import type { Pass } from '../reconcile/pass.js';
import { planPass } from '../reconcile/pass.js';
import type { PlanInput } from '../reconcile/plan/context.js';
import { recordIn } from '../reconcile/plan/deploy.js';
import { describeFreeze, freezeOn } from '../reconcile/plan/freeze.js';
import { holdOn } from '../reconcile/plan/hold.js';
import { foreignAutoscaler } from '../reconcile/plan/replicas.js';
import { scaledTo } from '../reconcile/plan/scale.js';
import { whoDeploys } from '../reconcile/read/checkout.js';
import { assertReasonGiven } from '../reconcile/reconcile.js';
import type { Act } from '../reconcile/revisions/by-hand.js';
import { runningWorkload } from '../reconcile/revisions/capture.js';
import { contentOf, withScalingOf } from '../reconcile/revisions/content.js';
import { DEFAULT_ROLLOUT_TIMEOUT_MS } from '../reconcile/revisions/history.js';
import type { RestartReport, ScaleReport } from '../results.js';
import { OperationFailed } from '../status/failure.js';
import { describeHold } from '../status/glance.js';
import { questionsOfViews } from '../status/view.js';
import { SYSTEM_CLOCK } from '../timing.js';
import { describeSpan, groupBy, stringsAt, toSeconds } from '../values.js';
import { annotationOperations } from '../wrappers/annotations.js';
import { keepsPods, refOf } from '../wrappers/kinds.js';
import { keyOperations, sameObject } from '../wrappers/metadata.js';
import { refToLive } from '../wrappers/update.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import { ControlWriter } from './controls.js';

// `restart` and `scale` change only what they say, whatever else the tree has for the instance.

const RESTARTED_AT = 'kubectl.kubernetes.io/restartedAt';

interface Found {
  readonly bundle: Bundle;
  readonly workload: WorkloadWrapper | undefined;
}

export async function runRestart(
  client: KubeClient,
  options: RestartOptions,
  listener: Listener,
): Promise<RestartReport> {
  assertReasonGiven(options);
  const { dryRun = false, selector } = options;
  const { pass, found } = await find(client, options, selector);
  const skipped = found.flatMap((each) => {
    const reason = whyNoPods(each) ?? (each.workload?.replicas === 0 ? 'It has no pods.' : undefined);
    return reason ? { id: each.bundle.id, reason } : [];
  });
  const wanted = found.flatMap(({ bundle, workload }) =>
    workload && !skipped.some(({ id }) => id === bundle.id) ? { bundle, workload } : [],
  );
  if (wanted.length === 0)
    throw new OperationFailed(
      [
        `${JSON.stringify(selector)} has nothing to restart.`,
        ...skipped.map(({ id, reason }) => `${id}: ${reason}`),
      ].join('\n'),
    );
  // Every instance is checked before any is written.
  for (const { bundle, workload } of wanted) assertMayRestart(bundle.id, workload, pass.input, options);

  const restarted: RestartReport['restarted'][number][] = [];
  await notifying(client, pass, listener, async (emit) => {
    for (const [service, own] of groupBy(wanted, ({ bundle }) => bundle.service)) {
      const acts: Act[] = [];
      let revision: number | undefined;
      try {
        for (const { bundle, workload } of own) {
          await perform(client, restartOf(workload), options);
          const timeoutMs = bundle.rollout.timeoutMs ?? DEFAULT_ROLLOUT_TIMEOUT_MS;
          acts.push({ id: bundle.id, what: 'restarted it', fields: [], timeoutMs });
        }
      } finally {
        if (!dryRun && acts.length > 0)
          revision = await record(client, pass, options, emit, [service, 'restart', acts]);
      }
      restarted.push(...own.map(({ bundle, workload }) => ({ id: bundle.id, pods: workload.replicas, revision })));
    }
  });
  return { cluster: pass.input.target.cluster, dryRun, restarted, skipped };
}

function assertMayRestart(id: string, workload: WorkloadWrapper, input: PlanInput, options: RestartOptions): void {
  const { controls } = input;
  const hold = holdOn(id, input);
  if (hold)
    throw new OperationFailed(`${id} is ${describeHold(hold, controls.now)}`, `"aldente release ${id}" ends that.`);
  const freeze = options.ignoreFreeze ? undefined : freezeOn({ subject: 'instance', id }, controls);
  if (freeze)
    throw new OperationFailed(
      `${id} is frozen ${describeFreeze(freeze, controls.now)}`,
      'Give --ignore-freeze and --reason to restart it anyway.',
    );
  const { rollouts } = recordIn(input, serviceOf(id)).history;
  const rollout = rollouts[instanceOf(id)];
  if (rollout?.criteria && rollout.failure === undefined)
    throw new OperationFailed(
      `${id} has a version that is being tried, and new pods would spoil its checks`,
      `Wait for that, or end it with "aldente approve ${id}" or "aldente rollback ${id}".`,
    );
  if (workload.rolloutControl)
    throw new OperationFailed(`${id} would not restart. ${workload.rolloutControl.description}`);
}

/** What `kubectl rollout restart` writes. Passes leave that annotation alone. */
function restartOf({ ref, live, template }: WorkloadWrapper): Write {
  const changes = { [RESTARTED_AT]: new Date().toISOString() };
  const operations = keyOperations(
    ['spec', 'template', 'metadata', 'annotations'],
    stringsAt(template, 'metadata', 'annotations'),
    changes,
  );
  return { verb: 'patch', ref, operations: [sameObject(live.uid), ...operations] };
}

export async function runScale(client: KubeClient, options: ScaleOptions, listener: Listener): Promise<ScaleReport> {
  const { id, replicas, forMs, reason = '', dryRun = false } = options;
  if (!Number.isInteger(replicas) || replicas < 0 || !(forMs > 0))
    throw new UserError('A scale needs a whole number of replicas, and a time above zero', 'See --help.');
  const { pass, found } = await find(client, options, id);
  const only = found.find(({ bundle }) => bundle.id === id);
  if (!only)
    throw new UserError(
      `${JSON.stringify(id)} is not one instance`,
      `Name one of ${found.map(({ bundle }) => bundle.id).join(', ')}.`,
    );
  const { bundle, workload } = only;
  const obstacle = whyNoPods(only);
  if (obstacle || !workload) throw new OperationFailed(`${id} cannot be scaled. ${obstacle}`);
  const { controls, target } = pass.input;
  if (
    (bundle.rollout.keepsReplicas && !controls.isAutoscalingPaused()) ||
    foreignAutoscaler(bundle, workload, pass.input)
  )
    throw new OperationFailed(`Something else scales ${id}, and would undo this`, 'Set the replicas there.');

  const until = toSeconds(Date.now() + forMs);
  const report = { cluster: target.cluster, dryRun, id, before: workload.replicas, replicas, until };
  if (dryRun) return report;
  const span = describeSpan(forMs);
  const act: Act = {
    id,
    what: `scaled it to ${replicas} for ${span}`,
    fields: [`replicas: ${workload.replicas} → ${replicas} for ${span}`],
    after: (content) => scaledTo(replicas, withScalingOf(contentOf(bundle), content)),
  };
  return notifying(client, pass, listener, async (emit) => {
    // A daemon acts on the entry at once, and would take the revision for its own if that were not there yet.
    const revision = await record(client, pass, options, emit, [bundle.service, 'scale', [act]]);
    const writer = await ControlWriter.open(client, options, [id]);
    await writer.scale(id, { by: whoDeploys(options.by), reason, until, replicas });
    await setReplicas(client, bundle, workload, replicas);
    return { ...report, revision };
  });
}

async function setReplicas(
  client: KubeClient,
  bundle: Bundle,
  workload: WorkloadWrapper,
  replicas: number,
): Promise<void> {
  const wanted = bundle.members.find(({ kind }) => kind === 'HorizontalPodAutoscaler');
  const hpa = wanted && (await getLive(client, refOf(wanted)));
  const setting = (ref: ObjectRef, uid: string, fields: Record<string, number>, ...more: PatchOperation[]): Write => ({
    verb: 'patch',
    ref,
    operations: [
      sameObject(uid),
      ...Object.entries(fields).map(([name, value]) => ({ op: 'add', path: pointer('spec', name), value }) as const),
      ...more,
    ],
  });
  if (hpa)
    await perform(
      client,
      replicas === 0
        ? deleteWrite(hpa, 'Background')
        : setting(refToLive(hpa), hpa.uid, { minReplicas: replicas, maxReplicas: replicas }),
    );
  const marks =
    replicas === 0 && workload.convention.marksStops ? annotationOperations(workload.live, { [STOPPED]: 'true' }) : [];
  await perform(client, setting(workload.ref, workload.live.uid, { replicas }, ...marks));
}

/** The selected instances as the tree has them, with no scale, and their workloads. */
async function find(
  client: KubeClient,
  options: TreeOptions,
  selector: string,
): Promise<{ pass: Pass; found: Found[] }> {
  const pass = await planPass(client, { ...options, selectors: [selector], dryRun: true, alsoAsk: questionsOfViews });
  const { input } = pass;
  const broken = pass.planned.find(({ type, bundle }) => type === 'invalid' && !bundle);
  if (broken?.type === 'invalid') throw new OperationFailed(`${broken.id} has errors in its config.\n${broken.reason}`);
  const found = bundlesIn(input.services ?? [])
    .filter((bundle) => input.selection.includes(bundle))
    .map((bundle) => {
      const workload = runningWorkload(bundle, input);
      return { bundle, workload: workload?.isDeletableBy(input.target) ? workload : undefined };
    });
  return { pass, found };
}

function whyNoPods({ bundle: { primary }, workload }: Found): string | undefined {
  if (!primary) return 'The workloads among manifests are left to kubectl.';
  if (!workload) return 'It is not in the cluster.';
  return keepsPods(workload.ref.type) ? undefined : 'Each run of a CronJob has new pods.';
}

function notifying<T>(
  client: KubeClient,
  { sources }: Pass,
  listener: Listener,
  work: (emit: Listener) => Promise<T>,
): Promise<T> {
  const notifier = new Notifier(client, {}, listener, sources.run);
  return work(toAll(notifier.listener, listener)).finally(() => notifier.close());
}

/** A history that can't be written stops nothing. */
async function record(
  client: KubeClient,
  pass: Pass,
  options: RecorderOptions,
  listener: Listener,
  [service, kind, acts]: readonly [string, 'restart' | 'scale', readonly Act[]],
): Promise<number | undefined> {
  const source = {
    get: (ref: ObjectRef) => client.get(ref),
    perform: (write: Write) => perform(client, write),
    learn() {},
  };
  return new Recorder(source, SYSTEM_CLOCK, listener, options)
    .byHand(service, kind, acts, pass)
    .catch((error: unknown) => {
      if (!(error instanceof UserError || error instanceof Conflict)) throw error;
      listener({ type: 'warning', message: `The history of ${service} was not updated. ${error.message}` });
      return undefined;
    });
}
