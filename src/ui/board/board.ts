import { EmptyTree } from '../../config/tree.js';
import { Examiner } from '../../daemon/examiner.js';
import type { FleetPlan } from '../../daemon/fleet.js';
import { messageOf } from '../../errors.js';
import { ApiError, ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { Question } from '../../reconcile/plan/evidence.js';
import type { Sources } from '../../reconcile/read/sources.js';
import type { ClusterColumn } from '../../results.js';
import { ATTENTION } from '../../status/fleet.js';
import { FEW_NAMESPACES } from '../../status/read/objects.js';
import { errorsAmong } from '../../status/select.js';
import { SYSTEM_CLOCK, sleepUnlessAborted } from '../../timing.js';
import { byCodePoint, count } from '../../values.js';
import type { Attention, AttentionCounts, ClusterState, InstanceRow } from '../api.js';
import { Pacer } from '../pacer.js';
import { cachedClient } from '../watch/cached-client.js';
import { homesIn } from '../watch/homes.js';
import { PodCache } from '../watch/pod-cache.js';
import { Pulse } from '../watch/pulse.js';
import type { Limits } from '../watch/rights.js';
import type { Audience } from '../watch/watcher.js';
import type { Listed, ServiceRows } from './rows.js';
import { areCurrent, makeRows } from './rows.js';
import type { Standing } from './standing.js';
import { Replanner } from './standing.js';

const TICK_MS = 100;
/** Timeouts pass, and pods age, with nothing to announce it. */
const IDLE_MS = { least: 2000, most: 10_000 };
/** How long the thread is held at a time. */
const SLICE_MS = 10;
const MOST_SHOWN = 20;

/** One cluster as it was last seen. */
export interface Picture {
  readonly standing: Standing;
  /** In the order of `status`. */
  readonly listed: readonly Listed[];
  readonly counts: AttentionCounts;
  readonly warnings: readonly string[];
  /** Lists nothing that is watched. With a service, it has that one's workloads too. */
  clientFor(service: string): KubeClient;
}

interface Planned {
  readonly plan: FleetPlan;
  readonly sources: Sources;
}

interface Failure {
  readonly error: unknown;
  readonly since: number;
}

interface Tools {
  readonly client: KubeClient;
  readonly pods: PodCache;
  readonly replanner: Replanner;
}

/** Keeps the rows of one cluster ready, from the plans of a daemon or a `Watcher`. No request makes it do any work. */
export class Board implements Audience {
  readonly cluster: string;
  picture: Picture | undefined;
  limits: Limits = {};
  private revision = 0;
  private latest: Planned | undefined;
  private changed = new Set<string>();
  private failure: Failure | undefined;
  private bug: Failure | undefined;
  private readonly refusals = new Set<string>();
  private rows = new Map<string, ServiceRows>();
  /** The services in whose namespaces pods are watched. */
  private followed: FleetPlan['input']['services'];
  private pulse: Pulse | undefined;
  private drawAt = 0;
  private readonly pacer = new Pacer();
  private readonly drawAgain = (): void => {
    this.drawAt = 0;
  };

  constructor(
    private readonly column: ClusterColumn,
    private readonly options: { readonly signal: AbortSignal; onBug(message: string): void },
  ) {
    this.cluster = column.cluster;
  }

  onPlan(plan: FleetPlan, sources: Sources): void {
    for (const key of plan.changed) this.changed.add(key);
    [this.latest, this.failure] = [{ plan, sources }, undefined];
    this.drawAgain();
  }

  onFailure(error: unknown): void {
    this.failure = { error, since: this.failure?.since ?? Date.now() };
  }

  onRefusal(message: string): void {
    this.refusals.add(message);
  }

  /** Differs whenever anything that is served may. */
  get version(): string {
    return `${this.revision}${this.condition.state}`;
  }

  get state(): ClusterState {
    const { column, picture } = this;
    const controls = picture?.standing.pass.input.controls;
    const holds = [...new Set(controls?.idsWithHolds)].sort().flatMap((id) => {
      const hold = controls?.hold(id);
      return hold ? { id, ...hold } : [];
    });
    return {
      cluster: column.cluster,
      context: column.context,
      ...this.condition,
      warnings: [...(picture?.warnings ?? []), ...this.refusals].slice(0, MOST_SHOWN),
      counts: picture?.counts ?? countsOf([]),
      freezes: controls?.freezes ?? [],
      holds: holds.slice(0, MOST_SHOWN),
      holdCount: holds.length,
    };
  }

  get condition(): Pick<ClusterState, 'state' | 'error' | 'staleSince'> {
    const { picture, failure = this.bug } = this;
    const trouble = this.pulse?.outage ?? (failure && { ...failure, error: messageOf(failure.error) });
    if (!trouble) {
      if (!picture) return { state: 'loading' };
      return { state: picture.listed.length + picture.warnings.length > 0 ? 'ready' : 'empty' };
    }
    const { error, since } = trouble;
    if (picture) return { state: 'stale', error, staleSince: new Date(since).toISOString() };
    const state = failure ? stateAfter(failure.error) : 'unreachable';
    return { state, error: failure ? messageOf(failure.error) : error };
  }

  /** Never rejects, since a daemon must outlive any fault of its page. */
  async run(client: KubeClient): Promise<void> {
    const { signal, onBug } = this.options;
    this.pulse = new Pulse(client);
    void this.pulse.run(signal);
    const pods = new PodCache(client, signal, this.drawAgain);
    const examiner = new Examiner(cachedClient(client, { pods }), SYSTEM_CLOCK, {
      onNews: this.drawAgain,
      // The pulse tells of an outage, and a plan says what it still waits to read.
      onWarning: () => {},
      versionOf: (ref) => this.latest?.plan.input.snapshot.get(ref)?.resourceVersion,
    });
    const tools = { client, pods, replanner: new Replanner(examiner.evidence) };
    for (; !signal.aborted; await sleepUnlessAborted(TICK_MS, signal)) {
      if (!this.latest || Date.now() < this.drawAt) continue;
      const began = Date.now();
      this.drawAt = Infinity;
      try {
        const { pass } = await this.draw(tools, this.latest);
        if (!this.pulse.outage) await this.pacer.run(() => examiner.refresh(this.questionsOf(pass), pass.sources));
        this.bug = undefined;
        // With no news, a large fleet is gone over less often.
        const waitMs = Math.min(Math.max(10 * (Date.now() - began), IDLE_MS.least), IDLE_MS.most);
        this.drawAt = Math.min(this.drawAt, Date.now() + waitMs, pass.input.controls.nextExpiry);
      } catch (error) {
        if (this.bug === undefined && !signal.aborted) onBug(`The page was not updated: ${messageOf(error)}`);
        this.bug ??= { error, since: began };
        this.drawAgain();
        this.rows.clear();
        await sleepUnlessAborted(IDLE_MS.least, signal);
      }
    }
  }

  private async draw({ client, pods, replanner }: Tools, first: Planned): Promise<Standing> {
    const { picture, pacer, limits } = this;
    const { services, target } = first.plan.input;
    if (services !== this.followed)
      await pods.follow(target, limits.namespaces ?? target.namespaces ?? fewNamespacesOf(first.plan));
    this.followed = services;

    const { standing, changed } = await this.replan(replanner, first);
    for (const key of pods.takeChangedKeys()) changed.add(key);
    const rows = new Map<string, ServiceRows>();
    let isAsBefore = standing.services.size === this.rows.size;
    for (const due = [...standing.services.values()].reverse(); due.length > 0; ) {
      await pacer.run(async () => {
        const end = performance.now() + SLICE_MS;
        for (let service = due.pop(); service; service = performance.now() < end ? due.pop() : undefined) {
          const known = this.rows.get(service.name);
          const isCurrent = known !== undefined && areCurrent(known, service, standing, changed);
          rows.set(service.name, isCurrent ? known : await makeRows(client, pods, standing, service));
          isAsBefore &&= isCurrent;
        }
      });
    }

    const { snapshot, controls } = standing.pass.input;
    const listed = picture && isAsBefore ? picture.listed : await pacer.run(() => inOrder([...rows.values()]));
    this.rows = rows;
    this.picture = {
      standing,
      listed,
      counts: countsOf(listed.map(({ row }) => row)),
      warnings: warningsOf(standing, [...rows.values()]),
      clientFor: (service) => cachedClient(client, { pods, of: { service, snapshot } }),
    };
    const hasControlEnded = controls.nextExpiry !== picture?.standing.pass.input.controls.nextExpiry;
    // A freeze counts down.
    if (changed.size > 0 || !isAsBefore || hasControlEnded || controls.freezes.length > 0) this.revision++;
    return standing;
  }

  /** `changed` has the keys of the snapshot that have changed since the last plan. */
  private async replan(replanner: Replanner, first: Planned): Promise<{ standing: Standing; changed: Set<string> }> {
    const all = new Set<string>();
    for (;;) {
      const standing = await this.pacer.run(() => {
        const { latest: { plan, sources } = first, changed, limits } = this;
        this.changed = new Set();
        for (const key of changed) all.add(key);
        return replanner.plan({ ...plan, changed }, sources, limits);
      });
      if (standing) return { standing, changed: all };
    }
  }

  private questionsOf({ planned, admission }: Standing['pass']): Question[] {
    const ofRows = [...this.rows.values()].flatMap(({ answers }) => [...answers.keys()]);
    return [...[...planned, ...admission.steps].flatMap((step) => step.questions ?? []), ...ofRows];
  }
}

export function byAttention(left: InstanceRow, right: InstanceRow): number {
  return ATTENTION.indexOf(left.attention) - ATTENTION.indexOf(right.attention) || byCodePoint(left.id, right.id);
}

export function countsOf(rows: readonly InstanceRow[]): AttentionCounts {
  const counts: Record<Attention, number> = { problem: 0, rolling: 0, held: 0, pending: 0, fine: 0 };
  for (const { attention } of rows) counts[attention]++;
  return counts;
}

function inOrder(services: readonly ServiceRows[]): Listed[] {
  return services.flatMap(({ listed }) => listed).sort((left, right) => byAttention(left.row, right.row));
}

function stateAfter(error: unknown): ClusterState['state'] {
  if (error instanceof EmptyTree) return 'empty';
  if (error instanceof ApiError) return error.status === 403 || error.status === 401 ? 'forbidden' : 'unreachable';
  return error instanceof ConnectionError ? 'unreachable' : 'broken';
}

/** A tree in a few namespaces is spared the pods and events of the rest of the cluster. */
function fewNamespacesOf({ input: { services, snapshot, target } }: FleetPlan): string[] | undefined {
  const running = snapshot
    .managedWorkloads()
    .flatMap((each) => (each.isLabelledFor(target) && each.ref.namespace) || []);
  const namespaces = new Set([...homesIn(services), ...running]);
  return namespaces.size > FEW_NAMESPACES ? undefined : [...namespaces];
}

function warningsOf({ pass, limits }: Standing, services: readonly ServiceRows[]): string[] {
  const hidden = services.reduce((sum, each) => sum + each.hidden, 0);
  const warnings = [
    hidden > 0 && `Left out: ${count(hidden, 'instance')} in namespaces that you may not read.`,
    limits.planError && `Holds, history and pending changes may be missing. ${limits.planError}`,
    ...errorsAmong(pass.sources.problems),
    ...services.flatMap((each) => each.warnings),
  ];
  return [...new Set(warnings.filter((line) => typeof line === 'string'))];
}
