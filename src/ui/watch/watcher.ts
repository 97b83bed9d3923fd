import { setMaxListeners } from 'node:events';
import { ClusterSource } from '../../daemon/cluster-source.js';
import { ExtraLists } from '../../daemon/extra-lists.js';
import type { Onlooker } from '../../daemon/fleet.js';
import { Fleet } from '../../daemon/fleet.js';
import { TreeSource } from '../../daemon/tree-source.js';
import { WatchCache } from '../../daemon/watch-cache.js';
import { ZooKeeperSource } from '../../daemon/zookeeper-source.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import { renderService } from '../../format/render.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { PassOptions } from '../../options.js';
import { Evidence } from '../../reconcile/plan/evidence.js';
import { baseLists, recordList } from '../../reconcile/read/lists.js';
import { assertSameScope } from '../../reconcile/read/scope.js';
import type { Sources } from '../../reconcile/read/sources.js';
import type { ZooKeeperPause } from '../../reconcile/read/zookeeper.js';
import { sleepUnlessAborted } from '../../timing.js';
import { homesIn } from './homes.js';
import type { Limits } from './rights.js';
import { findRights } from './rights.js';

const TICK_MS = 100;
const RETRY_MS = { failed: 2000, refused: 30_000 };
const TIMES = { resyncMs: 10 * 60_000, silenceMs: 90_000 };
/** The board asks all other questions itself. */
const RECORDS_ONLY = new Evidence(({ about }) => (about === 'record' ? { about } : undefined));

export interface Audience extends Onlooker {
  limits: Limits;
  /** A watch is refused, so that what it is about lags until the next resync. */
  onRefusal(message: string): void;
}

interface Connection {
  readonly fleet: Fleet;
  readonly cluster: ClusterSource;
  readonly extras: ExtraLists;
  readonly stop: AbortController;
  /** The tree's namespaces, if the account was tried in each. */
  readonly tried: string | undefined;
}

/** The daemon's watches of a tree and a cluster, and its plans, with no engine. It makes do with the rights that it has. */
export class Watcher {
  private readonly options: PassOptions & { readonly signal: AbortSignal };
  private sources: Sources | undefined;
  private connection: Connection | undefined;
  private pause: ZooKeeperPause = {};
  private planAt = 0;
  private readonly planAgain = (): void => {
    this.planAt = 0;
  };

  constructor(
    private readonly client: KubeClient,
    options: PassOptions & { readonly signal: AbortSignal },
    private readonly audience: Audience,
  ) {
    this.options = { ...options, ...AS_STATUS };
  }

  /** Never rejects: the audience is told what is wrong, and it is tried again. */
  async run(): Promise<void> {
    const { options, audience } = this;
    const onChange = (pause: ZooKeeperPause): void => {
      this.pause = pause;
      this.planAgain();
    };
    const zooKeeper = new ZooKeeperSource({ ...TIMES, signal: options.signal, onChange, onWarning: () => {} });
    let tree: TreeSource | undefined;
    while (!options.signal.aborted) {
      let pauseMs = TICK_MS;
      try {
        tree ??= new TreeSource(options, { onTouch: this.planAgain, onWarning: (text) => audience.onRefusal(text) });
        if (tree.hasStaleServices || !this.sources) this.sources = (await tree.read()).sources;
        await zooKeeper.follow(this.sources.run.settings);
        this.connection ??= await this.connect(this.sources, tree);
        this.plan(this.connection, this.sources);
      } catch (error) {
        audience.onFailure(error);
        this.planAgain();
        pauseMs = error instanceof ApiError && error.isForbiddenByRbac ? RETRY_MS.refused : RETRY_MS.failed;
      }
      await sleepUnlessAborted(pauseMs, options.signal);
    }
    tree?.close();
  }

  private plan({ fleet, cluster, extras, stop, tried }: Connection, sources: Sources): void {
    if (!cluster.hasListed || Date.now() < this.planAt) return;
    const isNewTree = fleet.sources !== sources;
    [fleet.sources, fleet.zooKeeper] = [sources, this.pause];
    const plan = fleet.plan();
    this.planAt = plan.input.controls.nextExpiry;
    extras.follow(sources, plan.input);
    this.audience.onPlan(plan, sources);
    if (isNewTree && tried !== undefined && tried !== homesIn(plan.input.services).join()) {
      stop.abort();
      this.connection = undefined;
    }
  }

  private async connect(sources: Sources, tree: TreeSource): Promise<Connection> {
    const { client, audience, planAgain } = this;
    const { run } = sources;
    assertSameScope(client, run);
    let homes: string[] | undefined;
    const rights = await findRights(client, [...baseLists(run, {}), recordList(run, 'all')], run, () => {
      homes = homesIn(sources.services.map((service) => renderService(service, EMPTY_CLUSTER)));
      return homes;
    });
    audience.limits = rights;

    const stop = new AbortController();
    const signal = AbortSignal.any([stop.signal, this.options.signal]);
    setMaxListeners(0, signal);
    const onWarning = (message: string, error?: unknown): void => {
      if (error instanceof ApiError && error.isForbiddenByRbac) audience.onRefusal(message);
    };
    const hooks = { ...TIMES, signal, onWarning, onListing: planAgain };
    const cache = new WatchCache(planAgain);
    const within = (namespaces: readonly string[]): KubeClient =>
      rights.namespaces ? client.within(namespaces) : client;
    const listed = rights.lists.flatMap(({ query }) => query.namespace ?? []);
    const cluster: ClusterSource = new ClusterSource(within(listed), cache, {
      ...hooks,
      onListed: (_, isFirst) => (isFirst ? planAgain() : tree.markAllStale()),
      onFailed: (_, error) => (cluster.hasListed ? undefined : audience.onFailure(error)),
    });
    const fleet = new Fleet(sources, cache.snapshot, this.options, RECORDS_ONLY);
    void cluster.run(rights.lists, () => fleet.sources.run);
    const extras = new ExtraLists(within(rights.namespaces ?? []), cache, hooks);
    return { fleet, cluster, extras, stop, tried: homes?.join() };
  }
}

const AS_STATUS = { dryRun: true, isLenient: true, sharedCluster: true };
