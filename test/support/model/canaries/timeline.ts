// When each write was made, on a clock that leaps ahead.
import type { Json } from '../../api.js';
import { listPath } from '../live.js';
import type { Stage } from '../order/stage.js';

export const MINUTE = 60_000;

export class Timeline {
  /** Each has the cluster's resourceVersion at the time. */
  private readonly leaps: { version: number; from: number; to: number }[] = [];
  private readonly start: number;

  constructor(private readonly stage: Stage) {
    this.start = stage.now();
  }

  /** Call while nothing writes. */
  async leap(minutes: number): Promise<void> {
    const { live, now, skip } = this.stage;
    const version = Number((await live.api('GET', listPath('Service'))).metadata.resourceVersion);
    const from = now();
    skip(minutes * MINUTE);
    this.leaps.push({ version, from, to: now() });
  }

  /** The object was written between these times. */
  boundsOf({ metadata }: Json): { earliest: number; latest: number } {
    const written = Number(metadata.resourceVersion);
    return {
      earliest: this.leaps.findLast(({ version }) => version < written)?.to ?? this.start,
      latest: this.leaps.find(({ version }) => version >= written)?.from ?? this.stage.now(),
    };
  }
}
