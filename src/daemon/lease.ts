import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { messageOf, UserError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { getLive, type LiveObject } from '../kube/live.js';
import type { ObjectRef } from '../kube/resources.js';
import { Conflict, perform } from '../kube/write.js';
import { sleepUnlessAborted } from '../timing.js';
import { numberAt, textAt } from '../values.js';
import { sameVersion } from '../wrappers/metadata.js';

const STANDBY_POLL_MS = 500;
const RENEW_SHARE = 1 / 5;
/** A leader stops this far into its lease, so that its last writes are over before anyone may take it. */
const WRITE_SHARE = 2 / 3;

export interface ElectionOptions {
  readonly lease: ObjectRef;
  readonly durationMs: number;
  /** `term` is aborted when leadership ends. */
  onElected(term: AbortSignal): void;
  onWarning(message: string): void;
}

/** Leader election on a Lease. Expiry is measured by our own clock, from when we saw the Lease change. */
export class Election {
  readonly identity = `${hostname()}_${randomUUID().slice(0, 8)}`;
  private term: AbortController | undefined;
  private termTimer: NodeJS.Timeout | undefined;
  private leadsUntil = 0;
  private seen = { version: '', renewedAt: 0, lookedAt: 0 };

  constructor(
    private readonly client: KubeClient,
    private readonly options: ElectionOptions,
  ) {}

  /** Goes by the clock, since timers don't run in a process that is suspended. */
  get isLeader(): boolean {
    return this.term !== undefined && performance.now() < this.leadsUntil;
  }

  /** Campaigns and renews until `signal` is aborted, then gives the Lease up. */
  async run(signal: AbortSignal): Promise<void> {
    for (let failing = false; !signal.aborted; ) {
      let delay = STANDBY_POLL_MS;
      try {
        delay = await this.campaign();
        failing = false;
      } catch (error) {
        if (!(error instanceof Conflict)) {
          if (!failing && !signal.aborted) this.options.onWarning(`Leader election: ${messageOf(error)}`);
          failing = true;
        }
      }
      await sleepUnlessAborted(delay, signal);
    }
    await this.resign().catch((error: unknown) =>
      this.options.onWarning(`The Lease was not given up: ${messageOf(error)}`),
    );
  }

  /** The time until the next try. */
  private async campaign(): Promise<number> {
    const { lease, durationMs } = this.options;
    const started = performance.now();
    const live = await getLive(this.client, lease);
    const holder = textAt(live?.spec, 'holderIdentity');
    if (live && holder && holder !== this.identity) {
      this.endTerm(`${holder} has taken the Lease`);
      const left = this.timeLeft(live, started);
      if (left > 0) return Math.min(left, STANDBY_POLL_MS);
    }

    const now = new Date().toISOString().replace('Z', '000Z');
    const transitions = live ? (numberAt(live.spec, 'leaseTransitions') ?? 0) + 1 : 0;
    const acquired = holder === this.identity ? live?.spec : { acquireTime: now, leaseTransitions: transitions };
    await this.write(live, {
      ...acquired,
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.ceil(durationMs / 1000),
      renewTime: now,
    });
    this.extendTerm(started + durationMs * WRITE_SHARE);
    return durationMs * RENEW_SHARE;
  }

  private timeLeft({ resourceVersion: version, spec }: LiveObject, lookedAt: number): number {
    const now = performance.now();
    let { renewedAt } = this.seen;
    if (version !== this.seen.version) {
      // It was renewed between our last two looks. Its own timestamp is trusted only to say when in that span.
      const claimed = now - (Date.now() - Date.parse(textAt(spec, 'renewTime') ?? ''));
      renewedAt =
        this.seen.version === '' || Number.isNaN(claimed) ? now : Math.min(now, Math.max(claimed, this.seen.lookedAt));
    }
    this.seen = { version, renewedAt, lookedAt };
    return renewedAt + (numberAt(spec, 'leaseDurationSeconds') ?? 0) * 1000 - now;
  }

  private write(live: LiveObject | undefined, spec: object): Promise<unknown> {
    const ref = this.options.lease;
    if (!live) return perform(this.client, { verb: 'create', ref, body: { metadata: { name: ref.name }, spec } });
    return perform(this.client, {
      verb: 'patch',
      ref,
      operations: [sameVersion(live.resourceVersion), { op: 'add', path: '/spec', value: spec }],
    });
  }

  private extendTerm(until: number): void {
    if (!this.isLeader) this.endTerm('The Lease could not be renewed in time');
    if (until <= performance.now()) return;
    this.leadsUntil = until;
    clearTimeout(this.termTimer);
    this.termTimer = setTimeout(
      () => this.endTerm('The Lease could not be renewed in time'),
      until - performance.now(),
    );
    if (this.term) return;
    this.term = new AbortController();
    this.options.onElected(this.term.signal);
  }

  private endTerm(why: string): void {
    clearTimeout(this.termTimer);
    this.term?.abort(new UserError(why));
    this.term = undefined;
  }

  private async resign(): Promise<void> {
    const wasLeader = this.term !== undefined;
    this.endTerm('Stopping');
    const live = wasLeader ? await getLive(this.client, this.options.lease) : undefined;
    if (live?.spec.holderIdentity === this.identity) await this.write(live, { ...live.spec, holderIdentity: '' });
  }
}
