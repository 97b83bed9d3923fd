import { serviceOf } from '../config/selector.js';
import type { Bundle } from '../format/bundle.js';
import { hasPrimary, NO_NEEDS } from '../format/bundle.js';
import { identityOf } from '../format/identity.js';
import type { RenderedService } from '../format/render.js';
import { bundlesIn } from '../format/render.js';
import type { KubeClient } from '../kube/client.js';
import type { LiveObject } from '../kube/live.js';
import type { ObjectRef } from '../kube/resources.js';
import { describeRef } from '../kube/resources.js';
import { SYSTEM_CLOCK } from '../timing.js';
import { refsOf } from '../wrappers/secret.js';
import type { ApplierOptions } from './apply/applier.js';
import { Applier } from './apply/applier.js';
import type { Pass } from './pass.js';
import { withConfigRestarts } from './plan/config-restarts.js';
import type { PlanInput } from './plan/context.js';
import type { Question } from './plan/evidence.js';
import { Evidence } from './plan/evidence.js';
import { kinOf } from './plan/family.js';
import { freezeOn } from './plan/freeze.js';
import { planInstance } from './plan/instance.js';
import { RECORD_KINDS, recordKinds } from './plan/inventory.js';
import { planResource } from './plan/resources.js';
import { planSecret } from './plan/secrets.js';
import type { About, Change, Step } from './plan/step.js';
import { goesBack, isChange, isInCanary, stepKey, withhold } from './plan/step.js';
import { ClusterReader } from './read/cluster.js';
import { inventoryRef } from './read/controls.js';
import { EvidenceReader } from './read/evidence.js';
import type { Snapshot } from './read/snapshot.js';
import { areFilesCurrent } from './read/sources.js';

/**
 * Plans one step again, from what the cluster has at this moment. It gives `undefined` for a step that only deletes.
 */
export async function planAfresh(
  client: KubeClient,
  step: About & Pick<Change, 'secret'>,
  input: PlanInput,
): Promise<Step | undefined> {
  const { subject, bundle, secret, target } = step;
  const reader = new ClusterReader(client, input.target, input.options);
  const context = { ...input, snapshot: reader.snapshot };
  if (subject === 'instance' && bundle) {
    const service = input.tree.service(bundle.service);
    await Promise.all([bundle, ...(service ? kinOf(bundle, service) : [])].map((each) => reader.readInstance(each)));
    return unlessOtherDeployerWrote(
      await planWithAnswers(client, bundle, service, context),
      input.snapshot,
      reader.snapshot,
    );
  }
  if (subject === 'resource' && hasPrimary(bundle) && target) {
    await Promise.all([reader.get(target), reader.readPrerequisites(bundle)]);
    return unlessOtherDeployerWrote(planResource(bundle, target.type, context), input.snapshot, reader.snapshot);
  }
  if (secret) {
    await Promise.all([
      reader.readSecret(secret),
      reader.readPrerequisites({ namespace: secret.namespace, needs: NO_NEEDS }),
    ]);
    const again = planSecret(secret, context);
    const [found, planned] = [context, input].map(
      ({ snapshot }) => snapshot.get(refsOf(secret).signature)?.data.signature,
    );
    const isForeign = found !== undefined && found !== planned && found !== secret.signature;
    return isForeign && isChange(again) ? giveWay(again, refsOf(secret).secret) : again;
  }
  if (stepKey(step) !== RECORD_KINDS) return undefined;
  await Promise.all([
    reader.get(inventoryRef(input.target)),
    reader.readPrerequisites({ namespace: input.target.stateNamespace, needs: NO_NEEDS }),
  ]);
  return recordKinds(bundlesIn(input.services ?? []), context);
}

async function planWithAnswers(
  client: KubeClient,
  bundle: Bundle,
  rendered: RenderedService | undefined,
  input: PlanInput,
): Promise<Step> {
  const reader = new EvidenceReader(client, SYSTEM_CLOCK);
  const known = new Evidence((question) =>
    (question.about === 'template' || question.about === 'member' ? input : reader).evidence.lookUp(question),
  );
  for (;;) {
    const asked: Question[] = [];
    const context = { ...input, evidence: known.noting(asked) };
    const service = rendered && withConfigRestarts(rendered, context);
    const step = planInstance(bundle, { ...context, service, family: bundlesIn(service ? [service] : []) });
    const open = reader.unanswered(asked);
    if (open.length === 0) return step;
    await reader.read(open, input);
  }
}

/** An applier that checks the tree before each change, and answers a conflict by planning the step again. */
export function applierFor(
  client: KubeClient,
  { sources, input }: Pick<Pass, 'sources' | 'input'>,
  options: Omit<ApplierOptions, 'replan'>,
): Applier {
  const isFrozen = (change: Change): boolean =>
    !input.options.ignoreFreeze && !goesBack(change) && freezeOn(change, input.controls) !== undefined;
  return new Applier(client, {
    ...options,
    // Whoever got in the way of a canary may have ended it, which only the record can tell.
    // A step that is planned again passes no guard, and so would be more than a freeze has let through.
    replan: async (change) => (isInCanary(change) || isFrozen(change) ? undefined : planAfresh(client, change, input)),
    isStale: (change) =>
      (change.subject === 'instance' || change.subject === 'resource') &&
      !goesBack(change) &&
      !areFilesCurrent(sources, serviceOf(change.id)),
  });
}

/** Withholds a change if another deployer has written the primary since this pass read it, as its tree may be newer. */
function unlessOtherDeployerWrote(step: Step, before: Snapshot, now: Snapshot): Step {
  if (!isChange(step) || !step.bundle || !step.target) return step;
  const { bundle, target } = step;
  const isForeign = (read: (live: LiveObject) => unknown, wanted: unknown): boolean => {
    const [found, planned] = [now.get(target), before.get(target)];
    return (
      found !== undefined &&
      !found.deletionTimestamp &&
      read(found) !== undefined &&
      read(found) !== wanted &&
      read(found) !== (planned && read(planned))
    );
  };
  const { min, max } = bundle.rollout.replicas ?? {};
  const isFixed = min !== undefined && min === max && step.action === 'scale';
  if (
    !isForeign(({ labels }) => identityOf(labels)?.configSha, bundle.configSha) &&
    !(isFixed && isForeign(({ spec }) => spec.replicas, min))
  )
    return step;
  return giveWay(step, target);
}

function giveWay(step: Step, target: ObjectRef): Step {
  const reason = `Something else has changed ${describeRef(target)} since this pass began, perhaps from a newer tree. The next pass decides.`;
  return withhold(step, 'other-deployer', reason);
}
