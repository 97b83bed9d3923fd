import type { LiveObject } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import { keyOf } from '../../kube/resources.js';
import type { Edit } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { Commit } from '../revisions/history.js';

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

export type Question =
  | RolloutQuestion
  /** What do the pods of this Job say? */
  | { readonly about: 'job'; readonly job: LiveObject }
  /** Which volume claims would the garbage collector delete along with this object? */
  | { readonly about: 'claims'; readonly owner: LiveObject }
  /** Does the tree have workloads outside the cluster's `namespaces`? */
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
  /** The pod's state, events and log. */
  readonly lines: readonly string[];
}

export type Verdict =
  | { readonly state: 'complete' }
  | { readonly state: 'rolling'; readonly why: string | undefined }
  | { readonly state: 'failed'; readonly cause: readonly string[]; readonly mayRollBack: boolean };

export type Answer =
  | { readonly about: 'rollout'; readonly verdict: Verdict }
  | { readonly about: 'job'; readonly finding: JobFinding }
  /** There are no `names` if the account may not list claims. */
  | { readonly about: 'claims'; readonly names: readonly string[] | undefined }
  | { readonly about: 'elsewhere'; readonly namespaces: readonly string[] }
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
    case 'rollout':
      return `${question.workload.live.uid} ${question.workload.live.generation} ${question.limit}`;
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

export function aboutJobs(jobs: readonly LiveObject[]): Question[] {
  return jobs.map((job) => ({ about: 'job', job }));
}
