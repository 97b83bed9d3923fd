import type { Run } from '../../config/target.js';
import type { Write } from '../../kube/write.js';
import type { TrialReport } from '../../results.js';
import type { Outcome } from '../apply/outcome.js';
import type { Pass } from '../pass.js';
import type { Change } from '../plan/step.js';
import type { History, Revision } from '../revisions/history.js';
import { headOf } from '../revisions/history.js';
import { needsApproval } from '../revisions/judge-trial.js';

export interface RolloutProgress {
  readonly id: string;
  /** Manifests have no pods of their own to count. */
  readonly pods?: {
    readonly wanted: number;
    readonly updated: number;
    readonly available: number;
    readonly old: number;
  };
  /** What holds it up, and what ends that. There is nothing to say while pods are only starting. */
  readonly why?: string | undefined;
  readonly trial?: TrialReport | undefined;
}

/** All that the engine tells. Output, logs, metrics and Kubernetes' Events are made from this and nothing else. */
export type EngineEvent =
  | { readonly type: 'planned'; readonly pass: Pass }
  /** `stored` is the server's answer. */
  | {
      readonly type: 'wrote';
      readonly change: Change;
      readonly write: Write;
      readonly stored: unknown;
      readonly run: Run;
    }
  /** A change has ended, or a rollout that was waited for. */
  | { readonly type: 'outcome'; readonly outcome: Outcome }
  /** A revision has begun or ended. Only the run whose write stored that tells of it, so it is told once. */
  | { readonly type: 'revision'; readonly service: string; readonly revision: Revision; readonly history: History }
  /** A canary has begun to wait for a person. It is told once, in the same way. */
  | {
      readonly type: 'approval';
      readonly service: string;
      readonly id: string;
      readonly revision: Revision;
      readonly history: History;
    }
  | { readonly type: 'rollouts'; readonly rollouts: readonly RolloutProgress[] }
  /** Something went wrong that fails no instance. */
  | { readonly type: 'warning'; readonly message: string };

export type Listener = (event: EngineEvent) => void;

export function toAll(...listeners: readonly Listener[]): Listener {
  return (event) => {
    for (const listener of listeners) listener(event);
  };
}

/** The revisions that have begun or ended between two states of a history, and the canaries that now wait for approval. */
export function revisionEvents(before: History, history: History): EngineEvent[] {
  const known = new Map(before.revisions.map(({ revision, outcome }) => [revision, outcome]));
  const { service } = history;
  const head = headOf(history);
  const approvals = Object.entries(history.rollouts).flatMap(([name, rollout]): EngineEvent[] => {
    const earlier = before.rollouts[name];
    const wasTold = earlier && needsApproval(earlier) && earlier.since === rollout.since;
    return head && needsApproval(rollout) && !wasTold
      ? [{ type: 'approval', service, id: `${service}.${name}`, revision: head, history }]
      : [];
  });
  const revisions = history.revisions
    .filter(({ revision, outcome, kind }) => known.get(revision) !== outcome && kind !== 'found')
    .map((revision): EngineEvent => ({ type: 'revision', service, revision, history }));
  return [...revisions, ...approvals];
}
