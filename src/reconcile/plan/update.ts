import type { KubeObject, PrimaryBundle } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import { STOPPED } from '../../format/label-keys.js';
import type { ObjectRef } from '../../kube/resources.js';
import { keyOf, RESOURCES } from '../../kube/resources.js';
import { listAt, textAt } from '../../values.js';
import type { AnnotationChanges } from '../../wrappers/annotations.js';
import {
  annotationsOfConfigured,
  DELETE_BLOCKED,
  NOT_REJECTED,
  REWRITTEN,
  setAnnotations,
  withRewrites,
} from '../../wrappers/annotations.js';
import { CronJobWrapper } from '../../wrappers/cron-job.js';
import { rowOf } from '../../wrappers/kinds.js';
import { inTemplate } from '../../wrappers/pod-template.js';
import { repeatsRewrites } from '../../wrappers/rewrites.js';
import { StatefulSetWrapper } from '../../wrappers/stateful-set.js';
import type { Update } from '../../wrappers/update.js';
import { asInterim, combine, NO_UPDATE } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { describeDifferences } from '../report/changes.js';
import type { PlanContext } from './context.js';
import type { Part, Parts } from './parts.js';
import { inParts, part, updateOf, waitsIn } from './parts.js';
import { planReplicas } from './replicas.js';
import type { Change, Step } from './step.js';
import { withhold } from './step.js';

// The step for an instance whose workload is already in its place.

export interface Prepared {
  readonly bundle: PrimaryBundle;
  /** The change to the members alone. */
  readonly related: Change;
  readonly annotationChanges: AnnotationChanges;
  /** The workload as it is written while it must keep its old pods. */
  readonly held?: KubeObject | undefined;
}

export function planUpdate(
  { bundle, related, annotationChanges: withTemplate, held }: Prepared,
  current: WorkloadWrapper,
  context: PlanContext,
): Step {
  const { id, primary, configSha } = bundle;
  const { options, evidence, target } = context;
  const newConfig = current.configSha !== configSha;
  const found = newConfig ? [] : current.drift(primary);
  const isAdmitted = found.length > 0 && evidence.answerTo({ about: 'template', id })?.isAsAdmitted === true;
  const edits = isAdmitted ? [] : found;
  const repairs = edits.length > 0 && options.repairDrift === true;
  const bounce = current.needsNewTemplate(bundle) || repairs;
  const isAdopted = !current.isManaged || current.id !== id;
  const { replicas, warning } = planReplicas(bundle, current, related, context);
  const annotationChanges = {
    ...annotationsOfConfigured(current.live, target),
    ...(!bundle.restores && NOT_REJECTED),
    ...(bounce && withTemplate),
    // A diff can't ask admission, and would go on showing these as hand edits.
    ...(isAdmitted && options.repairDrift && { [REWRITTEN]: withRewrites(current.live, found.map(inTemplate)) }),
  };
  const update = current.update(held ?? primary, { replicas, bounce, annotationChanges });
  const wanted =
    held && update.writes.length > 0
      ? { ...asInterim(update), edits: current.update(primary, { replicas, bounce }).edits }
      : update;
  const isRewritten =
    !bounce &&
    repeatsRewrites(current.live, wanted) &&
    !(options.repairDrift && evidence.answerTo({ about: 'member', ref: current.ref }));
  const own = isRewritten ? setAnnotations(current.live, annotationChanges) : wanted;

  const pause =
    !bounce && current.rolloutControl?.type === 'paused' && !current.isRolledOut
      ? current.rolloutControl.description
      : undefined;
  const unrepaired = edits.length > 0 && !repairs ? [{ kind: primary.kind, differences: edits.map(inTemplate) }] : [];
  const notes = {
    drift: [...unrepaired, ...(related.drift ?? [])],
    warnings: [...(related.warnings ?? []), warning, pause].filter((text) => text !== undefined),
  };
  const immutable = current.immutableChanges(primary);
  const pending = [immutable, own.writes, related.writes, related.prerequisites, waitsIn(related)];
  if (pending.every(({ length }) => length === 0)) {
    return {
      type: 'unchanged',
      subject: 'instance',
      id,
      target: related.target,
      bundle,
      ...notes,
    };
  }

  const isNewCode = newConfig && bounce && current.runsOtherCode(primary);
  // An earlier release noted a rollback on the workload itself.
  const isRejected =
    newConfig &&
    !bundle.restores &&
    (current.rejectedSha === configSha ||
      (isNewCode && current.rejectedConfig !== undefined && current.rejectedConfig === bundle.ownConfig()));
  const control = bounce ? current.rolloutControl : undefined;
  // Where a workload's fields are fixed, any other write to it is reported as scaling too.
  const isScaling = ({ writes }: Update): boolean =>
    writes.length > 0 &&
    !isAdopted &&
    (!conventionFor(target).listsFields || (replicas ?? current.replicas) !== current.replicas);
  const onlyScales = isRejected || !(bounce || immutable.length > 0);
  const beside = whileWithheld({ bundle, related, current, replicas, onlyScales }, context);
  const change = (update: Update): Change => ({
    ...related,
    ...notes,
    ...inWriteOrder(part('template', update), isAdopted ? related.parts : beside, replicas),
    action: repairs
      ? 'drift'
      : isNewCode
        ? 'new-code'
        : bounce
          ? 'config-bounce'
          : isScaling(update)
            ? 'scale'
            : 'related',
    restarts: bounce ? Math.max(Math.min(current.replicas, replicas ?? Infinity) - (control?.keptPods ?? 0), 0) : 0,
    reason: control?.description ?? reasonFor(current, isAdopted, bounce),
  });

  if (isRejected) {
    const what = current.rejectedSha === configSha ? configSha : `This code, as ${current.rejectedSha},`;
    const fix = `Change its config, or try it again after "aldente release ${id}".`;
    return withhold(change(own), 'rejected', `${what} was rejected: its rollout failed, and was rolled back. ${fix}`);
  }
  if (immutable.length === 0 || !(current instanceof StatefulSetWrapper)) return change(own);
  const recreate = change(current.recreate(bundle, replicas ?? current.replicas, annotationChanges));
  const what = `${current} cannot be changed in place (${describeDifferences(immutable)})`;
  const [before = [], after = []] = [current.live, primary].map((set) =>
    listAt(set, 'spec', 'volumeClaimTemplates').map((claim) => textAt(claim, 'metadata', 'name')),
  );
  const [lost, added] = [before.find((name) => !after.includes(name)), after.find((name) => !before.includes(name))];
  if (lost && added && conventionFor(target).hasFreeNames)
    return withhold(
      recreate,
      'strands-data',
      `${current} would start on empty volumes, since its claim ${lost} is now called ${added}. Put the name back, or copy the data yourself and delete the StatefulSet.`,
    );
  const remade = [`${what}, so it is made again. Pods and claims stay.`, control?.description];
  if (options.recreateStatefulSets) return { ...recreate, reason: remade.filter(Boolean).join('\n') };
  return withhold(
    recreate,
    'immutable',
    `${what}. Undo that, or give --recreate-statefulsets, which keeps pods and claims.`,
  );
}

function reasonFor(current: WorkloadWrapper, isAdopted: boolean, bounce: boolean): string | undefined {
  if (isAdopted) return `${current} is taken over${bounce ? ', and its pod template differs' : ' as it runs'}.`;
  if (current.live.annotations[DELETE_BLOCKED] === undefined) return undefined;
  return 'It is configured again, so the note of its blocked delete is removed.';
}

/**
 * The workload goes first, so that nothing else is touched if it is refused. But its config files and bridges come before it, and so
 * does the delete of its HPA in a stop: an HPA beside a workload at 0 replicas means that someone else has scaled it down.
 */
export function inWriteOrder(own: Part, members: readonly Part[], replicas?: number): Parts {
  const isEarly = ({ role, writes }: Part): boolean =>
    role === 'add' ||
    role === 'bridge' ||
    (replicas === 0 &&
      writes.some(({ verb, ref }) => verb === 'delete' && ref.type === RESOURCES.HorizontalPodAutoscaler));
  const { parts, writes } = inParts(...members.filter(isEarly), own, ...members.filter((each) => !isEarly(each)));
  // A diff begins with the workload.
  return { parts, writes, edits: combine(own, ...members).edits };
}

interface Bounce {
  readonly bundle: PrimaryBundle;
  readonly related: Change;
  readonly current: WorkloadWrapper;
  readonly replicas: number | undefined;
  readonly onlyScales: boolean;
}

/** The parts beside the workload's own, with what each writes while that is withheld. Scaling always goes ahead. */
function whileWithheld({ bundle, related, current, replicas, onlyScales }: Bounce, { target }: PlanContext): Part[] {
  // The other members wait if one of them needs the new pods, or if they were rolled back with the template.
  const fitsOldPods =
    !onlyScales &&
    bundle.members.every((member) => rowOf(member)?.patcher?.worksWith?.(member, current.template) ?? true);
  const isSpare = (ref: ObjectRef): boolean =>
    !rowOf(ref.type)?.beforePrimary && !related.unexposes?.some((live) => keyOf(live) === keyOf(ref));
  const scaling =
    current instanceof CronJobWrapper
      ? current.suspendLike(bundle.primary)
      : current.scale(replicas, target, {
          ...annotationsOfConfigured(current.live, target),
          [STOPPED]: bundle.primary.metadata.annotations?.[STOPPED],
        });
  return [
    part('scale', NO_UPDATE, repeatsRewrites(current.live, scaling) ? NO_UPDATE : scaling),
    ...related.parts.map((each) =>
      each.role === 'scale' || (fitsOldPods && each.role !== 'add')
        ? { ...each, alone: updateOf(each, isSpare) }
        : each,
    ),
  ];
}
