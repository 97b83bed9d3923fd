import { existsSync, readFileSync } from 'node:fs';
import type { Target } from '../config/target.js';
import { messageOf, UserError } from '../errors.js';
import { sanitizeName, truncateWithHash } from '../format/names.js';
import type { KubeClient } from '../kube/client.js';
import { type ConnectOptions, connect } from '../kube/connect.js';
import type { ObjectRef } from '../kube/resources.js';
import { refTo } from '../kube/resources.js';
import { describeOutside, isInScope } from '../kube/scope.js';
import type { Shard } from '../options.js';
import { Election } from './lease.js';

const POD_NAMESPACE = '/var/run/secrets/kubernetes.io/serviceaccount/namespace';

export interface LeadershipOptions extends ConnectOptions {
  readonly leaderElection: boolean;
  readonly leaseNamespace: string | undefined;
  readonly leaseMs: number;
  readonly shard?: Shard | undefined;
}

export interface LeadershipHooks {
  onChange(isLeader: boolean, why: string): void;
  onWarning(message: string): void;
}

/** What a leader writes with. It has a client of its own, which is cut off, retries and all, when the term ends. */
export interface Term {
  readonly client: KubeClient;
  readonly signal: AbortSignal;
}

export class Leadership {
  private current: Term | undefined;
  private election: Election | undefined;
  private campaign: { readonly name: string; readonly stop: AbortController; readonly done: Promise<void> } | undefined;

  constructor(
    private readonly options: LeadershipOptions,
    private readonly hooks: LeadershipHooks,
  ) {}

  get term(): Term | undefined {
    return this.election?.isLeader === false || this.current?.signal.aborted ? undefined : this.current;
  }

  /** Starts to campaign for the target's Lease. If the tree gets a name, the Lease that it had before is given up. */
  campaignFor(target: Target): void {
    const name = leaseName(target, this.options.shard);
    const lease = refTo('Lease', this.options.leaseNamespace ?? leaseNamespaceOf(target), name);
    if (this.options.leaderElection && !isInScope(target, lease)) throw new UserError(describeOutside(target, lease));
    if (name === this.campaign?.name) return;
    const stop = new AbortController();
    const done = this.resign()
      .then(() => this.run(lease, stop.signal))
      .catch((error: unknown) => this.hooks.onWarning(messageOf(error)));
    this.current = undefined;
    this.campaign = { name, stop, done };
  }

  /** Resolves once the Lease has been given up. */
  async resign(): Promise<void> {
    this.campaign?.stop.abort(new Error('Stopping'));
    await this.campaign?.done;
  }

  private async run(lease: ObjectRef, signal: AbortSignal): Promise<void> {
    const { leaderElection, leaseMs } = this.options;
    if (!leaderElection) return this.begin(signal, 'Leader election is off');

    // A renewal that hangs must leave time for another.
    const client = await connect({ ...this.options, requestTimeoutMs: leaseMs / 4 });
    this.election = new Election(client, {
      lease,
      durationMs: leaseMs,
      onWarning: this.hooks.onWarning,
      onElected: (term) =>
        void this.begin(term, `Holding the Lease ${lease.namespace}/${lease.name}`).catch((error: unknown) =>
          this.hooks.onWarning(messageOf(error)),
        ),
    });
    await this.election.run(signal).finally(() => client.close());
  }

  private async begin(signal: AbortSignal, why: string): Promise<void> {
    const client = await connect({ ...this.options, signal });
    if (signal.aborted) return;
    this.current = { client, signal };
    signal.addEventListener('abort', () => this.hooks.onChange(false, messageOf(signal.reason)));
    this.hooks.onChange(true, why);
  }
}

function leaseName({ cluster, type, tree }: Target, shard: Shard | undefined): string {
  const parts = [
    'aldente',
    sanitizeName(cluster),
    type === 'eks' && 'eks',
    shard && `${shard.index}-of-${shard.count}`,
  ];
  return truncateWithHash(`${parts.filter(Boolean).join('-')}${tree === undefined ? '' : `.${tree}`}`, 253);
}

function leaseNamespaceOf({ namespaces, stateNamespace }: Target): string {
  if (namespaces) return stateNamespace;
  return existsSync(POD_NAMESPACE) ? readFileSync(POD_NAMESPACE, 'utf8').trim() : 'default';
}
