import type { Action } from '../../results.js';

/**
 * What ends a wait: `time` alone, the `health` of pods or Jobs, or a `person`, who must change the tree or give a
 * command. A run with `--wait` stays for the first two.
 */
export type EndedBy = 'time' | 'health' | 'person';

interface CauseRow {
  /** How the report shows a step that waits for it. */
  readonly action: Action;
  readonly endedBy: EndedBy;
  /** The parts that can go alone do so. */
  readonly letsPartsPass?: boolean;
  /** The config has asked for the person, so `--wait` stays for them. */
  readonly isExpected?: boolean;
}

const skipped = { action: 'skipped', endedBy: 'person' } as const;
const blocked = { action: 'blocked', endedBy: 'person' } as const;
const deferred = (endedBy: EndedBy): CauseRow => ({ action: 'deferred', endedBy });
const inPart = (row: CauseRow): CauseRow => ({ ...row, letsPartsPass: true });

const ROWS = {
  hold: { action: 'held', endedBy: 'person' },
  'rolled-back': inPart({ action: 'held', endedBy: 'person' }),
  'not-deployed': skipped,
  alias: skipped,
  'config-errors': inPart(skipped),
  'sibling-failed': skipped,
  overtaken: skipped,
  'no-proof': skipped,
  kept: skipped,
  budget: inPart(deferred('health')),
  dependency: inPart(deferred('health')),
  successor: deferred('health'),
  'new-pods': deferred('health'),
  'old-pods': deferred('health'),
  'job-running': deferred('health'),
  'before-deploy': inPart(deferred('health')),
  canary: inPart(deferred('health')),
  checks: inPart(deferred('health')),
  approval: inPart({ ...deferred('person'), isExpected: true }),
  freeze: inPart(deferred('time')),
  terminating: deferred('time'),
  'not-listed': deferred('time'),
  unanswered: deferred('time'),
  'not-admitted': deferred('time'),
  'stale-tree': deferred('time'),
  // Each of these ends with another run.
  'rate-limit': deferred('person'),
  'no-prune': deferred('person'),
  'other-deployer': deferred('person'),
  stopped: deferred('person'),
  'unusable-kind': { action: 'failed', endedBy: 'person' },
  unselected: inPart(blocked),
  'loses-traffic': inPart(blocked),
  stranger: blocked,
  'outside-namespaces': blocked,
  'other-profile': blocked,
  rejected: inPart(blocked),
  'older-commit': blocked,
  'before-deploy-failed': inPart(blocked),
  'no-verdict': inPart(blocked),
  'lost-settings': blocked,
  immutable: inPart(blocked),
  'strands-data': blocked,
  'destroys-data': blocked,
  'must-stay': blocked,
  'likely-mistake': blocked,
  'kill-threshold': inPart(blocked),
} as const satisfies Record<string, CauseRow>;

export type Cause = keyof typeof ROWS;
export const CAUSES: Readonly<Record<Cause, CauseRow>> = ROWS;

export interface Wait {
  readonly cause: Cause;
  /** Sentences that say why, and what ends it. */
  readonly reason: string;
  /** The ids of the instances or secrets that it waits for. If they are stuck, so is this. */
  readonly awaited?: readonly string[] | undefined;
  /** When it ends, if that is known and may be far off. */
  readonly until?: string | undefined;
  /** What has been written is only good for a while, so even a run without `--wait` stays until this has ended. */
  readonly keepsPass?: boolean | undefined;
}

export const GOES_ON = 'The first pass after that goes on, and --wait sees it through.';

/** Whether it is known to last beyond that time, so that there is no use in waiting. */
export function outlasts({ until }: Pick<Wait, 'until'>, time: number): boolean {
  return until !== undefined && Date.parse(until) > time;
}
