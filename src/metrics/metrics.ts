import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { RequestEvent } from '../kube/connect.js';
import { ACTIONS, type Action, type BudgetReport, type ChangeAction, type Report } from '../results.js';

const PASS_RESULTS = ['ok', 'failed', 'error'] as const;
/**
 * The result is `failed` if an instance failed or is blocked, or if the pass was cut short. It is `error` if the pass could not run.
 */
export type PassResult = (typeof PASS_RESULTS)[number];

export interface FleetState {
  readonly summary: Report['summary'];
  readonly secrets?: Report['summary'] | undefined;
  readonly resources?: Report['summary'] | undefined;
  readonly drifted: number;
  readonly rollouts?: Report['rollouts'];
  readonly budget: BudgetReport | undefined;
}

export interface MetricsOptions {
  /** Adds the process's memory, CPU and event loop. */
  readonly process?: boolean;
  /** For every series, where no scrape will tell one source from another. */
  readonly labels?: Readonly<Record<string, string>>;
}

export const LAST_SUCCESS = 'aldente_last_success_timestamp_seconds';
export const CONTENT_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

const CHANGES: readonly ChangeAction[] = ['create', 'new-code', 'scale', 'config-bounce', 'related', 'delete', 'drift'];
const METHODS = ['GET', 'POST', 'PATCH', 'DELETE'];
/** Each has a cause of its own. Other statuses count by their class. */
const TELLING_STATUSES = ['401', '403', '404', '409', '410', '422', '429'];
const CODES = ['2xx', '4xx', '5xx', 'none', ...TELLING_STATUSES];
/** Gauges that are named like counters, which promtool refuses. */
const MISNAMED = ['handles', 'requests', 'resources'].map((what) => `nodejs_active_${what}_total`);

/** No label names a service or an instance, so the number of series doesn't grow with the fleet. */
export class Metrics {
  private readonly registry = new Registry();

  private readonly passes = this.counter('passes_total', 'Passes, by result.', 'result');
  private readonly passSeconds = this.histogram('pass_duration_seconds', 'How long passes took.', [1, 5, 15, 60, 300]);
  private readonly lastResult = this.gauge('last_pass_result', '1 for the result of the latest pass.', 'result');
  private readonly lastPass = this.gauge('last_pass_timestamp_seconds', 'When the latest pass ended.');
  private readonly lastSuccess = this.gauge('last_success_timestamp_seconds', 'When a pass last ended ok.');
  private readonly instances = this.gauge('instances', 'Instances, by their latest outcome.', 'outcome');
  private readonly secrets = this.gauge('secrets', 'Secrets, by their latest outcome.', 'outcome');
  private readonly resources = this.gauge('resources', 'Custom resources, by their latest outcome.', 'outcome');
  private readonly drifted = this.gauge('drifted_instances', 'Instances that were edited by hand.');
  private readonly open = this.gauge('rollouts_open', 'Services whose latest revision is still rolling out.');
  private readonly failed = this.gauge(
    'rollouts_failed',
    'Services with a rollout that has failed or was rolled back, and is not mended.',
  );
  private readonly canaries = this.gauge('canaries', 'Instances that have a canary under way.');
  private readonly unapproved = this.gauge('canaries_awaiting_approval', 'Canaries that are in a manual step.');
  private readonly checksBlocked = this.gauge(
    'checks_blocked',
    'Instances whose checks give no verdict, and need a person.',
  );
  private readonly budgetUsed = this.gauge('bounce_budget_used', 'Instances that hold a slot of the bounce budget.');
  private readonly budgetLimit = this.gauge('bounce_budget_limit', 'Slots in the bounce budget, or 0 with none.');
  private readonly deploys = this.counter('deploys_total', 'Changes written, by kind.', 'change');
  private readonly lag = this.histogram(
    'change_to_write_seconds',
    'From noticing a change to having written it.',
    [0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300, 1800],
  );
  private readonly queued = this.gauge('queue_depth', 'Changes that wait to be written.');
  private readonly leading = this.gauge('leader', '1 while this daemon is the one that writes.');
  private readonly requests = this.counter('api_requests_total', 'Tries of API requests.', 'method', 'code');
  private readonly retries = this.counter('api_retries_total', 'Tries that repeated an earlier one.');

  constructor({ process = false, labels = {} }: MetricsOptions = {}) {
    this.registry.setDefaultLabels(labels);
    for (const result of PASS_RESULTS) {
      this.passes.inc({ result }, 0);
      this.lastResult.set({ result }, 0);
    }
    for (const change of CHANGES) this.deploys.inc({ change }, 0);
    for (const method of METHODS) for (const code of CODES) this.requests.inc({ method, code }, 0);
    this.forgetFleet();
    if (!process) return;
    collectDefaultMetrics({ register: this.registry });
    for (const name of MISNAMED) this.registry.removeSingleMetric(name);
  }

  request({ method, status, retry }: RequestEvent): void {
    this.requests.inc({ method, code: codeLabel(status) });
    if (retry) this.retries.inc();
  }

  pass(seconds: number, result: PassResult): void {
    this.passes.inc({ result });
    this.passSeconds.observe(seconds);
    for (const each of PASS_RESULTS) this.lastResult.set({ result: each }, Number(each === result));
    this.lastPass.setToCurrentTime();
    if (result === 'ok') this.lastSuccess.setToCurrentTime();
  }

  fleet({ summary, secrets, resources, drifted, budget, rollouts }: FleetState): void {
    for (const outcome of ACTIONS) {
      this.instances.set({ outcome }, summary[outcome] ?? 0);
      this.secrets.set({ outcome }, secrets?.[outcome] ?? 0);
      this.resources.set({ outcome }, resources?.[outcome] ?? 0);
    }
    this.drifted.set(drifted);
    this.open.set(rollouts?.open ?? 0);
    this.failed.set(rollouts?.failed ?? 0);
    this.canaries.set(rollouts?.canaries ?? 0);
    this.unapproved.set(rollouts?.awaitingApproval ?? 0);
    this.checksBlocked.set(rollouts?.checksBlocked ?? 0);
    this.budgetUsed.set(budget?.holders.length ?? 0);
    this.budgetLimit.set(budget?.limit ?? 0);
  }

  deploy(action: ChangeAction, secondsSinceChange?: number): void {
    this.deploys.inc({ change: action });
    if (secondsSinceChange !== undefined) this.lag.observe(secondsSinceChange);
  }

  queueDepth(depth: number): void {
    this.queued.set(depth);
  }

  leader(isLeader: boolean): void {
    this.leading.set(Number(isLeader));
    if (isLeader) return;
    // What a former leader last saw would keep alerts firing after its successor has mended it.
    this.forgetFleet();
    for (const result of PASS_RESULTS) this.lastResult.set({ result }, 0);
  }

  /** A run that did not succeed keeps an earlier run's time. With `undefined` the series is left out. */
  inheritLastSuccess(seconds: number | undefined): void {
    if (seconds === undefined) this.registry.removeSingleMetric(LAST_SUCCESS);
    else this.lastSuccess.set(seconds);
  }

  text(): Promise<string> {
    return this.registry.metrics();
  }

  private forgetFleet(): void {
    this.fleet({ summary: {}, drifted: 0, budget: undefined });
  }

  private counter<Label extends string>(name: string, help: string, ...labelNames: Label[]): Counter<Label> {
    return new Counter({ name: `aldente_${name}`, help, labelNames, registers: [this.registry] });
  }

  private gauge<Label extends string>(name: string, help: string, ...labelNames: Label[]): Gauge<Label> {
    return new Gauge({ name: `aldente_${name}`, help, labelNames, registers: [this.registry] });
  }

  private histogram(name: string, help: string, buckets: number[]): Histogram {
    return new Histogram({ name: `aldente_${name}`, help, buckets, registers: [this.registry] });
  }
}

export function isChangeAction(action: Action): action is ChangeAction {
  return CHANGES.some((change) => change === action);
}

function codeLabel(status: number | undefined): string {
  if (status === undefined) return 'none';
  return TELLING_STATUSES.includes(String(status)) ? String(status) : `${Math.floor(status / 100)}xx`;
}
