import { MANIFESTS } from '../../config/loaded.js';
import { instanceOf, serviceOf } from '../../config/selector.js';
import { hasNoErrors } from '../../config/service.js';
import type { Bundle } from '../../format/bundle.js';
import { hasPrimary } from '../../format/bundle.js';
import { ALDENTE_LABEL, PAASTA_LABEL } from '../../format/label-keys.js';
import type { RenderedService } from '../../format/render.js';
import { bundlesIn } from '../../format/render.js';
import { byCodePoint, stringsAt } from '../../values.js';
import { wasCreatedHere } from '../../wrappers/annotations.js';
import { mainImageOf } from '../../wrappers/pod-template.js';
import { StatefulSetWrapper } from '../../wrappers/stateful-set.js';
import { NO_UPDATE } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { Advance, Aim } from '../revisions/advance.js';
import { advance } from '../revisions/advance.js';
import { runningWorkload } from '../revisions/capture.js';
import { isSameImage, tagIn } from '../revisions/content.js';
import type { Pin } from '../revisions/history.js';
import { isActive } from '../revisions/history.js';
import { causeOf, describeWayBack } from '../revisions/pins.js';
import { isRecordOf, recordRef, ServiceRecord, serviceOfRecord } from '../revisions/record.js';
import type { Situation } from '../revisions/situation.js';
import { trialOf } from '../revisions/trial.js';
import { afterDeployRun } from './after-deploy.js';
import { liveCanary, serviceLeadingTo } from './canary/deployment.js';
import type { FamilyContext, PlanContext, ServiceContext } from './context.js';
import { podsOfWorkload } from './family.js';
import { planInstance } from './instance.js';
import { withoutHook } from './migrations.js';
import { holdNewImages } from './new-images.js';
import { allOrNothing, asOnePart, part } from './parts.js';
import type { Change, Standing, Step } from './step.js';
import { changeIn, isChange, stepKey, withhold, withMoreParts } from './step.js';
import type { Wait } from './waits.js';

// Where a service's revisions meet its plan: `advance()` says what to aim for, and the steps get what follows from that.

export interface ServiceDeploy extends Advance {
  readonly record: ServiceRecord;
}

export function recordIn(
  { snapshot, target }: Pick<PlanContext, 'snapshot' | 'target'>,
  service: string,
): ServiceRecord {
  return ServiceRecord.of(service, snapshot.get(recordRef(target, service)));
}

export function activeRecordsIn({ snapshot, target }: Pick<PlanContext, 'snapshot' | 'target'>): ServiceRecord[] {
  return [...snapshot.eachActiveRecord()].flatMap((live) => {
    const service = isRecordOf(live, target) ? serviceOfRecord(live) : undefined;
    return service === undefined ? [] : ServiceRecord.of(service, live);
  });
}

export function servicesWithActiveRecords(context: Pick<PlanContext, 'snapshot' | 'target'>): string[] {
  return activeRecordsIn(context).map(({ history }) => history.service);
}

export function bundlesByName(service: RenderedService | undefined): Map<string, Bundle> {
  return new Map(bundlesIn(service ? [service] : []).map((bundle) => [bundle.instance, bundle]));
}

/** `undefined` if the service's record is not in the snapshot, and so has nothing under way. */
export function advanceService(
  name: string,
  service: RenderedService | undefined,
  context: ServiceContext,
): ServiceDeploy | undefined {
  const { snapshot, target, options, evidence, selection } = context;
  const record = recordIn(context, name);
  if (!record.live || !selection.mayInclude(name)) return undefined;
  const workloadsOf = (instance: string): WorkloadWrapper[] =>
    snapshot
      .copiesOf(`${name}.${instance}`)
      .filter(
        (copy) => copy.isDeletableBy(target) && !copy.isTerminating && wasCreatedHere(copy.live, target) !== false,
      );
  const bundles = bundlesByName(service);
  const situation: Situation = {
    now: context.now,
    bundles,
    rollsBack: options.rollback === true,
    isOutOfTime: options.isOutOfTime === true,
    hasLeftTree: (instance) =>
      !service?.instances.some((each) => each.instance === instance) &&
      (!service || hasNoErrors(service)) &&
      snapshot.membersOf(`${name}.${instance}`).length + workloadsOf(instance).length === 0,
    isHeld: (instance) => context.isHeld(`${name}.${instance}`),
    // In a move that keeps the template, the new workload is the one that rolls out.
    workloadWith: (instance, sha) =>
      workloadsOf(instance)
        .filter(({ configSha }) => configSha === sha)
        .toSorted(
          (left, right) =>
            byCodePoint(left.live.creationTimestamp ?? '', right.live.creationTimestamp ?? '') ||
            Number(right.isRolledOut) - Number(left.isRolledOut),
        )
        .at(-1),
    liveShas: (instance) => workloadsOf(instance).flatMap(({ configSha }) => configSha ?? []),
    canaryOf: (instance) => liveCanary(`${name}.${instance}`, context),
    serviceOf: (instance) => serviceLeadingTo(`${name}.${instance}`, context),
    afterDeployOf: (instance, run) => afterDeployRun(`${name}.${instance}`, run, context),
    podsOf: (workload) => podsOfWorkload(workload, context),
    // A run that only reads may be far from Prometheus, and may be a stranger's pull request. It shows what is on record.
    measure: (question) => (options.dryRun ? undefined : evidence.answerTo(question)?.measurement),
    signatureOf: context.signatureOf,
    verdictOn: (question) => evidence.answerTo(question)?.verdict,
    isOlderThan: (commit) => {
      const answer = evidence.answerTo({ about: 'commit', commit });
      return answer && answer.ours !== undefined;
    },
  };
  return { ...advance(record, situation), record };
}

/** Gives each bundle that is tried the stage that its version has come to. */
export function withTrials(
  service: RenderedService,
  deploy: ServiceDeploy | undefined,
  context: PlanContext,
): RenderedService {
  const isTried = (bundle: Bundle): boolean =>
    Boolean(
      bundle.rollout.observeMs ??
        bundle.afterDeploy ??
        deploy?.history.rollouts[bundle.instance]?.keepsCanary ??
        deploy?.history.rollouts[bundle.instance]?.canary,
    );
  if (!bundlesIn([service]).some(isTried)) return service;
  const record = recordIn(context, service.name);
  const instances = service.instances.map((each) => {
    if (each.status !== 'ok' || !hasPrimary(each.bundle) || !isTried(each.bundle)) return each;
    const trial = trialOf(
      each.bundle,
      runningWorkload(each.bundle, context),
      deploy?.history ?? record.history,
      record,
    );
    return trial ? { ...each, bundle: { ...each.bundle, trial } } : each;
  });
  return { ...service, instances };
}

/** The change that takes a pinned instance back, while its pods or objects are still those that were rejected. */
export function wayBack({ bundle, pin }: Aim, context: FamilyContext): Step | undefined {
  const step = planInstance(bundle, context);
  const change = changeIn(step);
  if (
    !change ||
    change.action === 'delete' ||
    ((change.action === 'scale' || change.action === 'related') && isOnlyScaling(change))
  )
    return undefined;
  // A restart for a rotated secret is no way back, unless the rejected pods are still there.
  const running = change.target && context.snapshot.workload(change.target);
  if (bundle.configSha !== pin.version.sha && running && running.configSha !== pin.rejected.sha) return undefined;
  if (!isChange(step)) return step;
  const reason = `Rolled back ${describeWayBack(pin)}.`;
  const remedy =
    running instanceof StatefulSetWrapper && running.waitsForEachPod && !running.isAvailable
      ? 'A StatefulSet stays stuck on its broken pod: remove that with "aldente pods delete".'
      : undefined;
  return { ...step, reason: [reason, step.reason, remedy].filter(Boolean).join('\n') };
}

/** The primary's own patch is a matter of replicas unless it restarts pods or gives the workload another sha. */
function isOnlyScaling({ parts, edits, target }: Change): boolean {
  const relabels = edits.some(({ ref, before, after }) => ref.type === target?.type && shaIn(before) !== shaIn(after));
  return !relabels && parts.every(({ role }) => role === 'scale' || role === 'template');
}

function shaIn(object: unknown): string | undefined {
  const labels = stringsAt(object, 'metadata', 'labels');
  return labels[ALDENTE_LABEL.configSha] ?? labels[PAASTA_LABEL.configSha];
}

/** `fromTree` is the step that the instance would have with no pin. */
export function planPinned(fromTree: Step, aim: Aim, context: FamilyContext): Step[] {
  if (aim.isOver && fromTree.type !== 'withheld' && fromTree.type !== 'invalid') return [fromTree];
  const back = wayBack(aim, context);
  if (back) return [{ ...back, problems: fromTree.problems }];
  if (aim.isOver || fromTree.type === 'invalid') return [fromTree];

  const meanwhile = planInstance(aim.bundle, context);
  // The old workload of a move that was undone goes like any other.
  if (changeIn(meanwhile)?.action === 'delete') return [meanwhile];
  const change = changeIn(fromTree);
  const held = withhold(
    change ? { ...change, parts: allOrNothing(change.parts) } : fromTree,
    aim.pin.isByHand ? 'rolled-back' : 'rejected',
    describePin(fromTree.id, aim.pin),
  );
  return [
    { ...held, drift: meanwhile.drift },
    ...(isChange(meanwhile) ? [{ ...meanwhile, part: { role: 'scale' } as const, drift: [], warnings: [] }] : []),
  ];
}

function describePin(id: string, pin: Pin): string {
  const release = `"aldente release ${serviceOf(id)}"`;
  if (!pin.isByHand) {
    const what =
      pin.rejected.images.length > 0 ? `The version ${tagIn({ image: pin.rejected.images.at(-1) })}` : 'Its config';
    return `${what} was rejected: its rollout failed, and it was rolled back to revision ${pin.revision}. ${causeOf(pin, id)}\nChange its config, or try it again after ${release}.`;
  }
  const until =
    pin.rejected.images.length + pin.leaders.length > 0 ? 'the tree has another image' : "the service's files change";
  return `Rolled back ${describeWayBack(pin)} by ${pin.by}: ${pin.reason}\nIt stays there until ${until}, or until ${release}.`;
}

/** An instance that had yet to get the image when its siblings went back doesn't get it afterwards. */
export function unlessRejected(step: Step, deploy: ServiceDeploy | undefined): Step {
  const change = changeIn(step);
  if (!deploy || change?.action !== 'new-code' || !change.bundle?.primary) return step;
  const wait = waitForRejected(step.id, [mainImageOf(change.bundle.primary) ?? ''], deploy);
  return wait ? withhold(withoutHook(step), wait.cause, wait.reason) : step;
}

/** Nor does a workload among the manifests. */
export function unlessManifestsRejected(
  steps: readonly Step[],
  deploy: ServiceDeploy | undefined,
  context: PlanContext,
): readonly Step[] {
  if (!deploy?.aims.size) return steps;
  const waitFor = (id: string, images: readonly string[]): Wait | undefined =>
    instanceOf(id) === MANIFESTS ? waitForRejected(id, images, deploy) : undefined;
  return holdNewImages(steps, waitFor, context);
}

function waitForRejected(id: string, images: readonly string[], { aims }: ServiceDeploy): Wait | undefined {
  const isAmong = (rejected: string): boolean => images.some((image) => isSameImage(rejected, image));
  const aim = [...aims.values()].find(({ pin, isOver }) => !isOver && pin.rejected.images.some(isAmong));
  return aim && { cause: aim.pin.isByHand ? 'rolled-back' : 'rejected', reason: describePin(id, aim.pin) };
}

/** Only the record knows what a canary or a watch waits for. */
function withStanding(step: Step, standing: Standing | undefined): Step {
  const known = { ...step, standing };
  const isWaiting = step.type === 'withheld' ? step.cause === 'canary' : step.type === 'unchanged';
  if (standing?.cause && isWaiting) return withhold(known, standing.cause, standing.reason ?? '');
  if (standing?.cause !== 'checks' || !isChange(known) || known.action !== 'related') return known;
  return withMoreParts(
    known,
    [],
    [{ ...part('check', NO_UPDATE), wait: { cause: standing.cause, reason: standing.reason ?? '' } }],
  );
}

export function recordStepId(service: string): string {
  return `revisions/${service}`;
}

/** Gives each instance its standing, and adds the step that stores what has happened before anything else is written. */
export function withDeploy(
  steps: readonly Step[],
  name: string,
  deploy: ServiceDeploy | undefined,
  { target }: ServiceContext,
): Step[] {
  // Hand edits may be a `kubectl rollout undo`, which only the record can tell.
  const asking = steps.map(
    (step): Step =>
      step.drift?.length
        ? { ...step, questions: [...(step.questions ?? []), { about: 'record', service: name }] }
        : step,
  );
  if (!deploy) return asking;
  const { record, history, lookAgainAt, standings } = deploy;
  const hasNews = history !== record.history;
  const about = { subject: 'cluster', id: recordStepId(name), progress: { history, lookAgainAt } } as const;
  const judged = asking.map((step, index): Step => {
    if (step.part) return step;
    const warnings = record.warning && index === 0 ? [...(step.warnings ?? []), record.warning] : step.warnings;
    const known = withStanding({ ...step, warnings }, standings.get(instanceOf(step.id)));
    return hasNews && isChange(known) ? { ...known, after: [...(known.after ?? []), stepKey(about)] } : known;
  });
  if (!hasNews) return isActive(history) ? [...judged, { type: 'unchanged', ...about }] : judged;
  const { write } = record.store(history, target);
  const store: Change = {
    type: 'change',
    action: 'related',
    ...about,
    target: write.ref,
    ...asOnePart('mark', { writes: [write], edits: [] }),
    prerequisites: [],
    restarts: 0,
    // A rollback that is not on record would be undone by the next pass.
    isOptional: Object.entries(history.pins).every(([instance, pin]) => record.history.pins[instance] === pin),
  };
  return [...judged, store];
}
