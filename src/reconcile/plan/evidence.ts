import type { Labels } from '../../format/bundle.js';
import { APPLIED_HASH } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { isOurApply, ownedFields } from '../../kube/managed-fields.js';
import type { ObjectRef, ResourceType } from '../../kube/resources.js';
import { groupKind, keyOf } from '../../kube/resources.js';
import { recordAt } from '../../values.js';
import type { Edit } from '../../wrappers/update.js';
import { refToLive } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { Commit } from '../revisions/history.js';
import type { PodState } from './traffic/routing.js';

// The planner is pure, so it asks for what the lists don't tell, and is called again with the answers.

export interface RolloutQuestion {
  readonly about: 'rollout';
  readonly workload: WorkloadWrapper;
  /** When its template was written, if that is known. */
  readonly since?: number | undefined;
  /**
   * At its `timeout`, a rollout that never completed has failed. At the `deadline` of a wait, so has a workload that
   * lacks any of its pods.
   */
  readonly limit: 'none' | 'timeout' | 'deadline';
}

/** An object of the manifests, with the hash that it was applied with. */
export interface AppliedRef extends ObjectRef {
  readonly hash: string;
}

export interface HealthQuestion {
  readonly about: 'health';
  readonly object: AppliedRef;
  readonly limit: RolloutQuestion['limit'];
}

/** What does Prometheus say to this query, as of that time? */
export interface MetricQuestion {
  readonly about: 'metric';
  readonly query: string;
  readonly time: number;
}

export type Measurement =
  | { readonly state: 'measured'; readonly value: number }
  /** `unclear` is an answer that is not one number. */
  | { readonly state: 'unclear' | 'unreachable' | 'refused'; readonly why: string };

export type Question =
  | MetricQuestion
  | RolloutQuestion
  | HealthQuestion
  /** All of an object, where a list had less. An answer holds for as long as the `version` does. */
  | { readonly about: 'content'; readonly ref: ObjectRef; readonly version: string }
  /** Which pods does this selector match? */
  | { readonly about: 'pods'; readonly namespace: string | undefined; readonly selector: Labels }
  /** All of the tree's routes of this kind, in full. */
  | { readonly about: 'routes'; readonly type: ResourceType }
  /** What do the pods of this Job say? */
  | { readonly about: 'job'; readonly job: LiveObject }
  /** Which volume claims would the garbage collector delete along with this object? */
  | { readonly about: 'claims'; readonly owner: LiveObject }
  /** Does the tree have workloads or state outside the cluster's `namespaces`? */
  | { readonly about: 'elsewhere' }
  /** The record of this service's revisions belongs in the snapshot, even if it is not active. */
  | { readonly about: 'record'; readonly service: string }
  /** Is this checkout older than that commit? */
  | { readonly about: 'commit'; readonly commit: Pick<Commit, 'sha' | 'time'> }
  /** Would admission turn the rendered pod template into the live one again? */
  | { readonly about: 'template'; readonly id: string }
  /** What would applying this member again change? */
  | { readonly about: 'member'; readonly ref: ObjectRef };

export interface JobFinding {
  readonly hasStarted: boolean;
  /** Its pod will never start as it is. */
  readonly isStuck: boolean;
  /** How its main container has ended. An injected sidecar may keep the Job itself from ever ending. */
  readonly exitCode?: number | undefined;
  /** Its pod was taken away before any container had started. */
  readonly wasEvicted?: boolean | undefined;
  /** The pod's state, events and log. */
  readonly lines: readonly string[];
}

export type Verdict =
  | { readonly state: 'complete' }
  | { readonly state: 'rolling'; readonly why: string | undefined }
  | { readonly state: 'failed'; readonly cause: readonly string[]; readonly mayRollBack: boolean };

export type Answer =
  | { readonly about: 'metric'; readonly measurement: Measurement }
  | { readonly about: 'rollout'; readonly verdict: Verdict }
  | { readonly about: 'health'; readonly verdict: Verdict }
  /** There is no `item` if it has gone, and no `pods` if the account may not list them. */
  | { readonly about: 'content'; readonly item: unknown }
  | { readonly about: 'pods'; readonly pods: readonly PodState[] | undefined }
  | { readonly about: 'routes'; readonly items: readonly unknown[] }
  | { readonly about: 'job'; readonly finding: JobFinding }
  /** There are no `names` if the account may not list claims. */
  | { readonly about: 'claims'; readonly names: readonly string[] | undefined }
  /** `state` is a namespace that has holds or revisions of the tree. */
  | { readonly about: 'elsewhere'; readonly namespaces: readonly string[]; readonly state?: string | undefined }
  | { readonly about: 'record' }
  /** `ours` is there only if it is the older. */
  | { readonly about: 'commit'; readonly ours: Commit | undefined }
  | { readonly about: 'template'; readonly isAsAdmitted: boolean }
  | { readonly about: 'member'; readonly edit: Edit };

type AnswerTo<Asked extends Question> = Extract<Answer, { readonly about: Asked['about'] }>;

/** What has been read. A change that depends on a missing answer waits for it. */
export class Evidence {
  constructor(readonly lookUp: (question: Question) => Answer | undefined) {}

  static of(answers: ReadonlyMap<string, Answer>): Evidence {
    return new Evidence((question) => answers.get(questionKey(question)));
  }

  /** The same evidence, which adds each question that can be read to `asked`. */
  noting(asked: Question[]): Evidence {
    return new Evidence((question) => {
      if (question.about !== 'template' && question.about !== 'member') asked.push(question);
      return this.lookUp(question);
    });
  }

  answerTo<Asked extends Question>(question: Asked): AnswerTo<Asked> | undefined {
    const answer = this.lookUp(question);
    return answer && isAnswerTo(question, answer) ? answer : undefined;
  }
}

function isAnswerTo<Asked extends Question>(question: Asked, answer: Answer): answer is AnswerTo<Asked> {
  return answer.about === question.about;
}

export const NO_EVIDENCE = new Evidence(() => undefined);

export function questionKey(question: Question): string {
  return `${question.about} ${subjectOf(question)}`;
}

function subjectOf(question: Question): string {
  switch (question.about) {
    case 'metric':
      return `${question.time} ${question.query}`;
    case 'rollout':
      return `${question.workload.live.uid} ${question.workload.live.generation} ${question.limit}`;
    case 'health':
      return `${keyOf(question.object)} ${question.object.hash} ${question.limit}`;
    case 'content':
      return `${keyOf(question.ref)} ${question.version}`;
    case 'pods':
      return `${question.namespace} ${JSON.stringify(question.selector)}`;
    case 'routes':
      return groupKind(question.type);
    case 'job':
      return question.job.uid;
    case 'claims':
      return question.owner.uid;
    case 'elsewhere':
      return '';
    case 'record':
      return question.service;
    case 'commit':
      return question.commit.sha;
    case 'template':
      return question.id;
    case 'member':
      return keyOf(question.ref);
  }
}

/** The whole object, or `undefined` until that has been read. */
export function itemOf(live: LiveObject, { evidence }: { readonly evidence: Evidence }): unknown {
  // A status that changes is no reason to read it again.
  const version = `${live.uid} ${live.generation || live.resourceVersion} ${live.annotations[APPLIED_HASH]}`;
  return evidence.answerTo({ about: 'content', ref: refToLive(live), version })?.item;
}

/** Adds the fields that we applied, or all of an object that is to be adopted, so that a diff can show how they change. */
export function withOwnedFields(live: LiveObject, context: { readonly evidence: Evidence }): LiveObject {
  const item = live.owned ? undefined : itemOf(live, context);
  if (item === undefined) return live;
  const owned = APPLIED_HASH in live.annotations ? ownedFields(item, isOurApply) : recordAt(item);
  return { ...live, spec: recordAt(item, 'spec'), owned };
}

/** Several objects have failed if one has, and are complete once all are. */
export function jointVerdict(verdicts: readonly Verdict[]): Verdict {
  return (
    verdicts.find(({ state }) => state === 'failed') ??
    verdicts.find(({ state }) => state === 'rolling') ?? { state: 'complete' }
  );
}
