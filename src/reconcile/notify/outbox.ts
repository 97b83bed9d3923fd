import type { Clock } from '../../timing.js';
import { groupBy } from '../../values.js';
import type { Notice } from './notice.js';

export const QUIET_MS = 3000;
const LONGEST_GATHER_MS = 30_000;
const LONGEST_HOLD_MS = 5 * 60_000;

/** Gathers one webhook's notices, so that a change to many services is one message. */
export class Outbox {
  private gathered: { readonly notice: Notice; readonly at: number }[] = [];
  private readonly closing = new AbortController();
  private readonly rounds = new Set<Promise<void>>();

  constructor(
    private readonly clock: Clock,
    /** Whether more of the same news is on its way. */
    private readonly expectsMore: (notice: Notice) => boolean,
    /** Never rejects. */
    private readonly send: (notices: readonly Notice[]) => Promise<void>,
  ) {}

  add(notice: Notice): void {
    if (this.gathered.push({ notice, at: this.clock.elapsed() }) > 1) return;
    const round = this.gatherAndSend().finally(() => this.rounds.delete(round));
    this.rounds.add(round);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await Promise.all(this.rounds);
  }

  private async gatherAndSend(): Promise<void> {
    const { signal } = this.closing;
    do await this.clock.sleep(QUIET_MS / 3, signal);
    while (!signal.aborted && !this.isDue());
    const notices = this.gathered.map(({ notice }) => notice);
    this.gathered = [];
    await this.send(notices);
  }

  private isDue(): boolean {
    const now = this.clock.elapsed();
    const isQuiet = this.gathered.every(({ at }) => now - at >= QUIET_MS);
    const alike = groupBy(this.gathered, ({ notice }) => `${notice.event} ${notice.commit?.sha}`);
    const oldest = [...alike.values()].flatMap((each) => each.slice(0, 1));
    return oldest.some(({ notice, at }) =>
      this.expectsMore(notice) ? now - at >= LONGEST_HOLD_MS : isQuiet || now - at >= LONGEST_GATHER_MS,
    );
  }
}
