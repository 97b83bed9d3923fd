import type { TrialReport } from '../../results.js';
import type { Cause } from '../plan/waits.js';
import type { Rollout } from './history.js';

/** A run that has opened a revision makes its writes well within this time, or has been killed. */
export const ABANDONED_MS = 30_000;

/** What one tick makes of one rollout. */
export type Judgement = {
  /** As it is to be stored. */
  readonly rollout: Rollout;
  readonly trial?: TrialReport | undefined;
} & (
  | { readonly state: 'complete' | 'abandoned' | 'going-back' }
  | {
      readonly state: 'rolling';
      readonly reason: string | undefined;
      /** What a canary or a watch waits for. */
      readonly cause?: Cause;
      /** When its time is up. */
      readonly dueAt: number;
      readonly lookAgainAt?: number;
    }
  /** `mayRecover` says that it has failed earlier, and nothing is seen to be wrong with its pods now. */
  | { readonly state: 'failed'; readonly reason: string; readonly mayRecover?: boolean }
);

/** Only the first `summarized` lines are stored. The others may quote a pod's log, which is not ours to keep. */
export function failed(rollout: Rollout, lines: readonly string[], summarized = 1): Judgement {
  const exit = lines.slice(summarized).find((line) => /^Container \S+ exited with /.test(line));
  const summary = lines.slice(0, summarized).join(' ');
  const failure = rollout.failure ?? (exit ? `${summary.replace(/\.?$/, '.')} ${exit}` : summary);
  return { state: 'failed', rollout: { ...rollout, failure }, reason: lines.join('\n') };
}
