import type { LiveObject } from '../../kube/live.js';
import type { Edit } from '../../wrappers/update.js';

// The planner is pure, so it asks for what the lists don't tell, and is called again with the answers.

export type Question =
  /** What do the pods of this Job say? */
  | { readonly about: 'job'; readonly job: LiveObject }
  /** Which volume claims would the garbage collector delete along with this object? */
  | { readonly about: 'claims'; readonly owner: LiveObject }
  /** Does the tree have workloads outside the cluster's `namespaces`? */
  | { readonly about: 'elsewhere' };

export interface JobFinding {
  readonly hasStarted: boolean;
  /** Its pod will never start as it is. */
  readonly isStuck: boolean;
  /** The pod's state, events and log. */
  readonly lines: readonly string[];
}

/** What has been read. A change that depends on a missing answer waits for it. */
export interface Evidence {
  /** By the Job's uid. */
  readonly jobs: ReadonlyMap<string, JobFinding>;
  /** The claims' names, by the uid of their owner. */
  readonly claims: ReadonlyMap<string, readonly string[]>;
  /** The namespaces, as far as the account may know. */
  readonly elsewhere: readonly string[] | undefined;
  /** The instances whose pod template the server would store just as it is now. */
  readonly notDrifted: ReadonlySet<string>;
  /** What applying a member again would change, by the member's key. */
  readonly editedMembers: ReadonlyMap<string, Edit>;
}

export const NO_EVIDENCE: Evidence = {
  jobs: new Map(),
  claims: new Map(),
  elsewhere: undefined,
  notDrifted: new Set(),
  editedMembers: new Map(),
};

export function questionKey(question: Question): string {
  if (question.about === 'elsewhere') return question.about;
  return `${question.about} ${question.about === 'job' ? question.job.uid : question.owner.uid}`;
}

export function aboutJobs(jobs: readonly LiveObject[]): Question[] {
  return jobs.map((job) => ({ about: 'job', job }));
}
