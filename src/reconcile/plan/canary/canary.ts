import type { PrimaryBundle, Trial } from '../../../format/bundle.js';
import { ALDENTE_LABEL } from '../../../format/label-keys.js';
import { describeRef } from '../../../kube/resources.js';
import { createsObject } from '../../../kube/write.js';
import { describeSpan } from '../../../values.js';
import { isRoute, refOf } from '../../../wrappers/kinds.js';
import { isApplied } from '../../../wrappers/members/applied.js';
import { asInterim, combine, NO_UPDATE, type Update } from '../../../wrappers/update.js';
import type { WorkloadWrapper } from '../../../wrappers/workload.js';
import { stepMark } from '../../revisions/trial.js';
import { describeStep } from '../../revisions/trial-text.js';
import type { InstanceContext } from '../context.js';
import { deletions } from '../members.js';
import { inParts, type Part, part } from '../parts.js';
import { type Change, isChange, type Step, withhold, withMoreParts } from '../step.js';
import { upsert } from '../traffic/detour.js';
import type { Wait } from '../waits.js';
import { canaryDeployment, canaryRef, liveCanary } from './deployment.js';
import { canaryObjects, keepCanary, removeCanary } from './leave.js';
import { sizeAt } from './size.js';
import { planSplit, type Rule, rulesAround, splitRef, unsplit, weigh } from './weights.js';

// What the bundle's trial makes of its step: the canary that it asks for, in place of the new pod template.

type CanaryTrial = Extract<Trial, { readonly stage: 'canary' }>;

export function withCanary(step: Step, bundle: PrimaryBundle, context: InstanceContext): Step {
  const { id, trial } = bundle;
  if (trial?.stage === 'rollout' && trial.keepsCanary) {
    const { first, last } = keepCanary(id, bundle.restores !== undefined, context);
    return withMoreParts(step, first, last);
  }
  const main = trial?.stage === 'canary' ? context.snapshot.workload(refOf(bundle.primary)) : undefined;
  if (trial?.stage !== 'canary' || !main) return withMoreParts(step, removeCanary(id, context));
  const ofOtherVersion = liveCanary(id, context)?.sha === bundle.configSha ? [] : removeCanary(id, context);
  if (!isChange(step)) return withMoreParts(step, ofOtherVersion);

  const ref = canaryRef(bundle);
  const found = context.snapshot.get(ref);
  if (found?.deletionTimestamp) return withhold(step, 'terminating', `${describeRef(ref)} is still being deleted.`);
  if ((found && !canaryObjects(id, context).includes(found)) || context.tree.wantedBy(ref))
    return withhold(
      step,
      'stranger',
      `Its canary needs the name of ${describeRef(ref)}. Rename one of the two, or delete that.`,
    );
  // A canary that is replaced in place still goes if its successor is deferred.
  const meanwhile = ofOtherVersion.map((each) => ({ ...each, ...NO_UPDATE }));
  return throughCanary(step, bundle, trial, main, meanwhile, context);
}

function throughCanary(
  change: Change,
  bundle: PrimaryBundle,
  trial: CanaryTrial,
  main: WorkloadWrapper,
  meanwhile: readonly Part[],
  context: InstanceContext,
): Step {
  const rules = rulesAround(bundle.id, context) ?? [];
  const isSplit = ({ ref }: Part): boolean => ref !== undefined && isRoute(ref) && rules.some((rule) => rule.isSplit);
  const comesFirst = (each: Part): boolean =>
    !each.wait && (each.role === 'add' || each.role === 'hook' || (each.role === 'bridge' && !isSplit(each)));
  const [first, rest] = [change.parts.filter(comesFirst), change.parts.filter((each) => !comesFirst(each))];
  // The weights are worked out from the live Services and routes, so they wait for a plan that sees the bridge.
  const isBridging = rules.length > 0 && first.some(({ role, writes }) => role === 'bridge' && writes.length > 0);
  const { update, isNewStep } = isBridging
    ? { update: NO_UPDATE, isNewStep: true }
    : planCanary(bundle, trial, main, rules, context);

  // Scaling goes on meanwhile, and so does putting back what is missing.
  const ahead = rest.flatMap(({ role, alone, wait }) =>
    alone && !wait && (role === 'scale' || alone.writes.every(createsObject))
      ? part(role, asInterim(alone), alone)
      : [],
  );
  const wait: Wait = { cause: 'canary', reason: describePlan(bundle, trial) };
  const due = [...first, part('try', asInterim(update))];
  const { parts, writes } = inParts(
    ...meanwhile,
    ...(isNewStep ? due : due.map((each) => ({ ...each, alone: each }))),
    ...ahead,
    ...rest.map((each) => ({ ...each, alone: undefined, wait })),
  );
  const next = { ...change, parts, writes };
  return isNewStep ? next : withhold(next, wait.cause, wait.reason);
}

/** `isNewStep` says that the writes begin a step, and don't only keep the present one in shape. */
function planCanary(
  bundle: PrimaryBundle,
  { step, isNoted }: CanaryTrial,
  main: WorkloadWrapper,
  around: readonly Rule[],
  context: InstanceContext,
): { update: Update; isNewStep: boolean } {
  const {
    id,
    configSha: sha,
    rollout: { canary: steps = [] },
  } = bundle;
  const found = liveCanary(id, context);
  const live = found?.sha === sha ? found : undefined;
  const { rules, services } = planSplit(around, bundle, main, context);
  const size = sizeAt(steps, step, main.replicas, rules.length > 0);

  // Weight follows the pods that are ready for it.
  const ready = live?.workload.isObserved || live?.step ? live.workload.count('availableReplicas') : 0;
  const wanted = stepMark(steps, step);
  const isInEffect = rules.length === 0 || ready >= size.pods || live?.step === wanted;
  const weight = ready === 0 ? 0 : isInEffect ? size.weight : Math.min(live?.weight ?? 0, size.weight);
  const [rule] = rules;
  const mark = { sha, step: isInEffect ? wanted : live?.step, ...(rule && { weight, service: rule.service.name }) };
  const deployment = canaryDeployment(bundle, size.pods, mark, context);

  const needed = rules.flatMap(({ service }) => [splitRef(service, 'stable').name, splitRef(service, 'canary').name]);
  const spare = canaryObjects(id, context).filter(
    ({ type, name }) => type.kind === 'Service' && !needed.includes(name),
  );
  // The canary's Service is about to lead to another version's ports, so an earlier canary loses its weight first.
  const drained = live ? [] : rules.filter(({ isSplit }) => isSplit);
  const update = combine(
    weigh(drained, 0),
    services,
    weigh(
      rules.filter((each) => !drained.includes(each)),
      weight,
    ),
    unsplit(
      around.filter((each) => !rules.includes(each)),
      context,
    ),
    deletions(spare),
    found && isApplied(deployment, found.workload.live) ? NO_UPDATE : upsert(canaryRef(bundle), deployment),
  );
  const isNewStep = !isNoted || !live || mark.step !== live.step;
  if (!isNewStep && update.writes.length === 0) return { update, isNewStep };
  // Another run may have rolled the workload since, and the old pods' Service would then lead nowhere.
  const labels = { [ALDENTE_LABEL.configSha]: main.configSha };
  return {
    update: combine({ writes: [{ verb: 'confirm', ref: main.ref, uid: main.live.uid, labels }], edits: [] }, update),
    isNewStep,
  };
}

function describePlan({ rollout, afterDeploy }: PrimaryBundle, { step }: CanaryTrial): string {
  const { canary: steps = [], observeMs = 0, checks = [] } = rollout;
  const described = steps.map(describeStep);
  if (step > 0) return `Its canary goes on to step ${step + 1} of ${steps.length} (${described[step]}).`;
  const by = checks.length > 0 ? `, by its checks ${checks.map(({ name }) => name).join(', ')}` : '';
  const job = afterDeploy ? ' Its after_deploy runs last.' : '';
  return `It goes by canary: ${described.join(', then ')}, and then all pods. Each is watched for ${describeSpan(observeMs)}${by}.${job}`;
}
