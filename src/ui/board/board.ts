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
/** Timeouts pass and holds end with nothing to announce it. */
const LONGEST_WAIT_MS = 2000;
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
  private latest: { readonly plan: FleetPlan; readonly sources: Sources } | undefined;
  private changed = new Set<string>();
  private failure: { readonly error: unknown; readonly since: number } | undefined;
  private bug: string | undefined;
  private readonly refusals = new Set<string>();
  private rows = new Map<string, ServiceRows>();
  private questions: readonly Question[] = [];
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
    const { picture, failure } = this;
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
      this.drawAt = Date.now() + LONGEST_WAIT_MS;
      try {
        const { sources } = (await this.draw(tools, this.latest)).pass;
        if (!this.pulse.outage) await this.pacer.run(() => examiner.refresh(this.questions, sources));
      } catch (error) {
        if (this.bug !== messageOf(error) && !signal.aborted) onBug(`The page was not updated: ${messageOf(error)}`);
        this.bug = messageOf(error);
        this.onFailure(error);
        this.rows.clear();
        await sleepUnlessAborted(LONGEST_WAIT_MS, signal);
      }
    }
  }

  private async draw({ client, pods, replanner }: Tools, first: NonNullable<Board['latest']>): Promise<Standing> {
    const { limits, picture, pacer } = this;
    const { input } = first.plan;
    if (input.services !== this.followed)
      await pods.follow(input.target, limits.namespaces ?? input.target.namespaces ?? fewNamespacesOf(first.plan));
    this.followed = input.services;

    const rows = new Map<string, ServiceRows>();
    let hasNews = false;
    const standing = await pacer.run(() => {
      const { plan, sources } = this.latest ?? first;
      const { changed } = this;
      this.changed = new Set();
      const planned = replanner.plan({ ...plan, changed }, sources, limits);
      for (const key of pods.takeChangedKeys()) changed.add(key);
      for (const [name, service] of planned.services) {
        const known = this.rows.get(name);
        if (known && areCurrent(known, service, planned, changed)) rows.set(name, known);
      }
      hasNews = changed.size > 0;
      return planned;
    });
    const due = [...standing.services.values()].filter(({ name }) => !rows.has(name));
    const isAsBefore = picture && due.length === 0 && rows.size === this.rows.size;
    while (due.length > 0) {
      await pacer.run(async () => {
        const end = performance.now() + SLICE_MS;
        for (let service = due.pop(); service; service = performance.now() < end ? due.pop() : undefined)
          rows.set(service.name, await makeRows(client, pods, standing, service));
      });
    }

    const { planned, admission, input: now } = standing.pass;
    const all = [...rows.values()];
    const listed = isAsBefore ? picture.listed : await pacer.run(() => inOrder(all));
    const clientFor = (service: string): KubeClient =>
      cachedClient(client, { pods, of: { service, snapshot: now.snapshot } });
    this.rows = rows;
    this.picture = {
      standing,
      listed,
      counts: countsOf(listed.map(({ row }) => row)),
      warnings: warningsOf(standing, all),
      clientFor,
    };
    if (hasNews || !isAsBefore || now.controls.nextExpiry !== picture.standing.pass.input.controls.nextExpiry)
      this.revision++;
    if (this.bug !== undefined) [this.bug, this.failure] = [undefined, undefined];
    this.questions = [
      ...[...planned, ...admission.steps].flatMap((step) => step.questions ?? []),
      ...all.flatMap(({ answers }) => [...answers.keys()]),
    ];
    return standing;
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
