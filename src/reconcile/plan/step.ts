import { MANIFESTS } from '../../config/instance.js';
import { describeProblem, isError } from '../../config/problem.js';
import { instanceOf } from '../../config/selector.js';
import type { Service } from '../../config/service.js';
import type { Difference } from '../../diff/compare.js';
import type { Bundle } from '../../format/bundle.js';
import { APPLIED_HASH } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import { describeRef, keyOf } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { changesCluster } from '../../kube/write.js';
import type { ChangeAction, Problem, TrialReport } from '../../results.js';
import type { WantedSecret } from '../../secrets/wanted.js';
import { textAt } from '../../values.js';
import type { Application } from '../../wrappers/application.js';
import { isJudged } from '../../wrappers/health.js';
import { rowOf } from '../../wrappers/kinds.js';
import type { Update } from '../../wrappers/update.js';
import { combine } from '../../wrappers/update.js';
import type { History } from '../revisions/history.js';
import type { AppliedRef, Question } from './evidence.js';
import type { Part, Parts } from './parts.js';
import { inParts, jointWait, part, restartsIn, waitsIn } from './parts.js';
import type { Cause, Wait } from './waits.js';

/** What a step is about. `cluster` stands for objects that belong to no instance, such as a namespace's LimitRange. */
export type Subject = 'instance' | 'secret' | 'resource' | 'cluster';

/** The hand edits of one object. `before` is live, and `after` is what the config says. */
export interface Drift {
  readonly kind: string;
  readonly differences: readonly Difference[];
}

/** How the rollout of an instance's latest revision stands. */
export interface Standing {
  readonly revision: number;
  readonly state: 'rolling' | 'failed' | 'rolled-back';
  /** What holds it up, or why it has failed. */
  readonly reason: string | undefined;
  /** It would be rolled back, if there were anything to go back to. */
  readonly hasNoWayBack?: boolean | undefined;
  /** It has failed earlier, and nothing is seen to be wrong with its pods now. */
  readonly mayRecover?: boolean | undefined;
  /** When its time is up. */
  readonly dueAt?: number | undefined;
  /** What a canary or a watch waits for, and how far it has come. */
  readonly cause?: Cause | undefined;
  readonly trial?: TrialReport | undefined;
}

export interface About {
  readonly subject: Subject;
  readonly id: string;
  /** The workload, or whatever other object the step is chiefly about. */
  readonly target?: ObjectRef | undefined;
  /** What the config asks for. A step that only deletes has none. */
  readonly bundle?: Bundle | undefined;
  readonly problems?: readonly Problem[] | undefined;
  /** The hand edits that this step leaves as they are. */
  readonly drift?: readonly Drift[] | undefined;
  /** Things that the user should know about the live objects, and that stop nothing. */
  readonly warnings?: readonly string[] | undefined;
  /** The plan depends on the answers to these. */
  readonly questions?: readonly Question[] | undefined;
  readonly standing?: Standing | undefined;
  /** The step that keeps a service's record has this: the history as it is once the step is made. */
  readonly progress?: { readonly history: History; readonly lookAgainAt: number } | undefined;
  /** The step goes ahead of a withheld step with the same id, and is reported with that one. Its chief part says why. */
  readonly part?: Pick<Part, 'role'> | undefined;
}

/** What the tree says about a service. The delete guards judge from it whether an instance is really gone. */
export type ServiceConfig = Pick<Service, 'problems' | 'isFile' | 'ofOtherGroups'> & {
  readonly strayKeys?: ReadonlySet<string>;
  readonly instances: readonly { readonly id: string; readonly status: string }[];
};

export interface Orphan {
  /** Its live primaries. There are none if only members are left. */
  readonly copies: readonly Application[];
  /** The objects that stand for it under the kill threshold: the primaries, or a service's manifests. */
  readonly objects: readonly LiveObject[];
  readonly service: ServiceConfig | undefined;
}

export interface Change extends About, Parts {
  readonly type: 'change';
  readonly action: ChangeAction;
  /** Writes to objects that instances share, such as a namespace. Each is made once, for the first that needs it. */
  readonly prerequisites: readonly Write[];
  /** How many running pods it replaces. */
  readonly restarts: number;
  readonly reason?: string | undefined;
  /** The keys of the steps that must succeed before this one starts. */
  readonly after?: readonly string[] | undefined;
  /** The keys of objects that other steps must write before this one starts, and the id of those steps. */
  readonly needs?: { readonly keys: readonly string[]; readonly id?: string } | undefined;
  readonly orphan?: Orphan | undefined;
  /** The Services and routes that it deletes from an instance which stays. */
  readonly unexposes?: readonly LiveObject[] | undefined;
  /** The change creates a workload that replaces another. `clearing` is the part that deletes the old one first. */
  readonly move?: { readonly from: ObjectRef; readonly clearing: Update } | undefined;
  /** The change deletes the workload that the instance had before a move. */
  readonly deletesPredecessor?: boolean;
  /** What a change that only deletes was planned for, if its instance stays. */
  readonly plannedFor?: Bundle | undefined;
  /** Those that come after it go on even if it fails, which is then only a warning. */
  readonly isOptional?: boolean | undefined;
  /** The secret whose value is decrypted for the write. A step never holds the value. */
  readonly secret?: WantedSecret | undefined;
}

export interface Withheld extends About, Wait {
  readonly type: 'withheld';
  /** What would have been done, if that is known. */
  readonly change?: Change | undefined;
  /** The step is about an orphan, although it shows no delete. */
  readonly isOrphan?: boolean;
}

export interface Unchanged extends About {
  readonly type: 'unchanged';
}

/** The config can't be deployed as it is written. */
export interface Invalid extends About {
  readonly type: 'invalid';
  readonly reason: string;
}

/** What a pass does about one instance, secret or custom resource. */
export type Step = Change | Withheld | Unchanged | Invalid;

export function isChange(step: Step): step is Change {
  return step.type === 'change';
}

export function changeIn(step: Step): Change | undefined {
  return step.type === 'withheld' ? step.change : isChange(step) ? step : undefined;
}

/** The part of a step that says what it is about, and not what is done. */
export function aboutOf({
  subject,
  id,
  target,
  bundle,
  problems,
  drift,
  warnings,
  questions,
  standing,
  progress,
  part,
}: Step): About {
  return { subject, id, target, bundle, problems, drift, warnings, questions, standing, progress, part };
}

export function withhold(step: Step, cause: Cause, reason: string, awaited?: readonly string[]): Withheld {
  return { type: 'withheld', ...aboutOf(step), cause, reason, awaited, change: changeIn(step) };
}

export function invalid(subject: Subject, id: string, problems: readonly Problem[]): Invalid {
  return { type: 'invalid', subject, id, problems, reason: problems.filter(isError).map(describeProblem).join('\n') };
}

/** Identifies a step across plans. Custom resources of two kinds may have one id. */
export function stepKey({ subject, id, target, part }: About): string {
  const key = subject === 'resource' && target ? `resource ${keyOf(target)}` : `${subject} ${id}`;
  return part ? `${key} ${part.role}` : key;
}

export function marksBlockedDelete({ part }: Change): boolean {
  return part?.role === 'mark';
}

export function isOfManifests({ id, bundle, orphan }: Change): boolean {
  return bundle ? !bundle.primary : instanceOf(id) === MANIFESTS && orphan?.copies.length === 0;
}

/** Whether the change writes a workload, and not only its members. The rate limit counts these. */
export function writesWorkload(change: Change): boolean {
  return change.subject === 'instance' && change.action !== 'related' && !isOfManifests(change);
}

const RANKS: Record<ChangeAction, number> = {
  create: 1,
  'new-code': 1,
  scale: 2,
  'config-bounce': 3,
  drift: 3,
  related: 4,
  delete: 5,
};

/** Secrets go first, as pods need them. Then comes new code, and deletes come last. */
export function rankOf(step: Step): number {
  if (!isChange(step)) return 7;
  if (marksBlockedDelete(step) || step.progress) return 0;
  if (step.subject === 'cluster') return step.action === 'create' ? 0 : 6;
  // Pods may need what the manifests hold, such as a claim or a ConfigMap.
  if (step.action !== 'delete' && isOfManifests(step)) return 0.9;
  return step.subject === 'secret' ? RANKS[step.action] / 10 : RANKS[step.action];
}

export function inOrder<T extends Step>(steps: readonly T[]): T[] {
  return steps.toSorted((left, right) => rankOf(left) - rankOf(right) || (left.id < right.id ? -1 : 1));
}

/** What goes ahead of a change while the rest of it waits. */
export function partAhead(change: Change): Change | undefined {
  const parts = change.parts.flatMap(({ role, alone, wait, ref, needs }) =>
    alone?.writes.length && !wait ? { ...part(role, alone), ref, needs } : [],
  );
  const hook = parts.find(({ role }) => role === 'hook');
  const chief = hook ?? parts[0];
  if (!chief) return undefined;
  const scales = parts.some(
    ({ role, writes }) => role === 'scale' && writes.some(({ ref }) => change.move || rowOf(ref.type)?.wrap),
  );
  const job = hook?.writes.at(-1)?.ref;
  // Only new pods need secrets and a namespace.
  const startsPods = hook !== undefined || isOfManifests(change);
  return {
    type: 'change',
    ...aboutOf(change),
    ...inParts(...parts),
    part: { role: chief.role },
    action: scales && !hook ? 'scale' : 'related',
    prerequisites: startsPods ? change.prerequisites : [],
    after: change.after?.filter((key) => startsPods || !key.startsWith('secret ')),
    needs: hook && change.needs,
    restarts: 0,
    reason: job && `${describeRef(job)} was started.`,
    drift: [],
    warnings: [],
    standing: undefined,
  };
}

/** Whether the step takes an instance back to an earlier revision. Nothing that paces changes may delay it. */
export function goesBack(step: Step): boolean {
  const change = changeIn(step);
  return change !== undefined && !step.part && (step.bundle ?? change.plannedFor)?.restores !== undefined;
}

/** A change of which nothing is due yet is withheld. */
export function unlessAllWait(step: Step): Step {
  const wait = isChange(step) && step.writes.length + step.prerequisites.length === 0 && jointWait(waitsIn(step));
  return wait ? withhold(step, wait.cause, wait.reason, wait.awaited) : step;
}

/** Lets the rest of the change go ahead while some of its parts wait. */
export function withholdParts(change: Change, isWithheld: (part: Part) => boolean, wait: Wait): Change {
  const parts = change.parts.map((each) => (isWithheld(each) && !each.wait ? { ...each, wait } : each));
  const due = parts.filter((each) => !each.wait);
  const lessened = isOfManifests(change) && due.length > 0 && change.restarts > 0 && restartsIn(due) === 0;
  return { ...change, ...inParts(...parts), edits: change.edits, ...(lessened && { action: 'related', restarts: 0 }) };
}

/** The keys of the objects that these writes change. */
export function keysWritten(writes: readonly Write[]): string[] {
  return writes.filter(changesCluster).map(({ ref }) => keyOf(ref));
}

/** Whether all that is left of the step waits for its own rollout. */
export function waitsForPods({ cause, change }: Withheld): boolean {
  return ['new-pods', 'old-pods', 'successor', 'canary'].includes(cause) && change?.bundle !== undefined;
}

/** The objects of the manifests that the change applies, and that have a health to wait for. */
export function appliedForHealth(change: Change): AppliedRef[] {
  if (!isOfManifests(change)) return [];
  return change.writes.flatMap((write) => {
    if (write.verb !== 'apply' || !isJudged({ ...write.ref.type, metadata: write.body.metadata })) return [];
    const { type, namespace, name } = write.ref;
    return { type, namespace, name, hash: textAt(write.body, 'metadata', 'annotations', APPLIED_HASH) ?? '' };
  });
}

/** Whether the step's pod template goes to a canary, and not yet to the workload. */
export function isInCanary({ bundle }: Step): boolean {
  return bundle?.trial?.stage === 'canary';
}

/** Adds parts at either end of what the step does, or would do. */
export function withMoreParts(step: Step, first: readonly Part[], last: readonly Part[] = []): Step {
  if (inParts(...first, ...last).parts.length === 0 || step.type === 'invalid') return step;
  if (step.type === 'unchanged')
    return {
      ...step,
      type: 'change',
      action: 'related',
      prerequisites: [],
      restarts: 0,
      ...inParts(...first, ...last),
    };
  const longer = (change: Change): Change => ({
    ...change,
    ...inParts(...first, ...change.parts, ...last),
    edits: [...change.edits, ...combine(...first, ...last).edits],
  });
  return isChange(step) ? longer(step) : { ...step, change: step.change && longer(step.change) };
}
