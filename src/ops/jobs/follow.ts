import { messageOf, UserError } from '../../errors.js';
import { ApiError, ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { getLive } from '../../kube/live.js';
import { conditionOf, followLog, listPods, type Pod } from '../../kube/pods.js';
import { refTo } from '../../kube/resources.js';
import { labelSelector } from '../../kube/selector.js';
import { diagnosePod, eventsOf, explainPod } from '../../reconcile/rollout/diagnose.js';
import { lastRefusalIn } from '../../reconcile/rollout/refusal.js';
import { RefusalWatch } from '../../reconcile/rollout/refusal-watch.js';
import { sleepUnlessAborted } from '../../timing.js';
import { describeSpan, listAt, textAt } from '../../values.js';
import { JobWrapper } from '../../wrappers/job.js';
import type { JobObject } from './draft.js';

const POLL_MS = 300;
/** Giving up ends the Job, so a restart of the API server must not be enough for that. */
const OUTAGE_MS = 30_000;

export interface FollowOptions {
  /** Ctrl-C aborts this signal. The Job then goes on. */
  readonly signal: AbortSignal;
  onLine(line: string): void;
  onWarning(message: string): void;
}

export interface JobEnd {
  /** The command's own, if it came to one. */
  readonly exitCode?: number;
  readonly cause: readonly string[];
  /** The wait has given up on a Job that could still run, so the caller must stop it. */
  readonly isGivenUp?: boolean;
}

/** Passes on the log of the Job's command until that ends. The client's own timeout ends the wait too. */
export class JobFollower {
  private hasStarted = false;
  private linesShown = 0;
  private readonly warned = new Set<string>();
  private readonly refusals = new RefusalWatch();

  constructor(
    private readonly client: KubeClient,
    private readonly job: JobObject,
    private readonly options: FollowOptions,
  ) {}

  /** `deadline` is when `--timeout` is up, in milliseconds. */
  async follow(deadline: number): Promise<JobEnd> {
    const { signal } = this.options;
    let failingSince: number | undefined;
    while (!signal.aborted) {
      try {
        const end = await this.look();
        if (end) return signal.aborted && end.isGivenUp ? this.interrupted() : end;
        failingSince = undefined;
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        if (signal.aborted) break;
        if (Date.now() >= deadline)
          return this.giveUp(['It had not ended when --timeout was up.'], failingSince !== undefined);
        failingSince ??= Date.now();
        if (!isOutage(error) || Date.now() - failingSince >= OUTAGE_MS) return this.giveUp([error.message], true);
        this.warnOf(`${error.problem}. The wait ends if this lasts for ${describeSpan(OUTAGE_MS)}.`);
      }
      await sleepUnlessAborted(POLL_MS, signal);
    }
    return this.interrupted();
  }

  private interrupted(): JobEnd {
    return { cause: [`It goes on running. "aldente job delete ${this.job.metadata.name}" ends it.`] };
  }

  private giveUp(cause: readonly string[], hasLostSight = false): JobEnd {
    const unseen = hasLostSight ? ['Its command may have run unseen, in part or in full.'] : [];
    const progress = this.hasStarted ? ['Its command had started, and may have done part of its work.'] : unseen;
    return { cause: [...cause, ...progress], isGivenUp: true };
  }

  private get container(): string {
    return textAt(listAt(this.job.spec.template, 'spec', 'containers')[0], 'name') ?? '';
  }

  private async look(): Promise<JobEnd | undefined> {
    const { client, job } = this;
    const { name, namespace = '' } = job.metadata;
    const live = await getLive(client, refTo('Job', namespace, name));
    const [pod] = await listPods(client, { namespace, labelSelector: labelSelector({ 'job-name': name }) });
    const state = pod?.status.containerStatuses.find((status) => status.name === this.container)?.state;
    if (pod && (state?.running || state?.terminated)) await this.showLog(pod);

    // A Job that has failed or is being deleted starts no pod, and those that it has are stopped.
    const failure = live && new JobWrapper(live).failure;
    if (failure === 'DeadlineExceeded')
      return { cause: [`It ran past its deadline of ${describeSpan((job.spec.activeDeadlineSeconds ?? 0) * 1000)}.`] };
    if (state?.terminated) return { exitCode: state.terminated.exitCode, cause: [] };
    if (!live || live.deletionTimestamp) return { cause: ['It was deleted.'] };
    if (failure)
      return { cause: pod ? await explainPod(client, pod) : [`It failed, and its pod is gone: ${failure}.`] };
    if (state?.running) return undefined;
    return pod ? this.judgePod(pod) : this.judgeRefusal(live.uid);
  }

  private async judgePod(pod: Pod): Promise<JobEnd | undefined> {
    const trouble = await diagnosePod(this.client, pod, Date.now());
    if (trouble?.isFatal)
      return this.giveUp([...(await explainPod(this.client, pod, trouble.container)), trouble.outlook]);
    // The pod of a Job is never restarted, so a crash is about to fail the Job.
    const waits = trouble && pod.status.phase !== 'Failed';
    this.warnOf(waits ? `${trouble.error}. ${trouble.outlook}` : conditionOf(pod, 'PodScheduled')?.message);
    return undefined;
  }

  private async judgeRefusal(uid: string): Promise<JobEnd | undefined> {
    const { name, namespace = '' } = this.job.metadata;
    const refusal = lastRefusalIn(await eventsOf(this.client, { kind: 'Job', namespace, name, uid }));
    const verdict = await this.refusals.look(this.client, namespace, refusal, Date.now());
    if (verdict?.isFatal) return this.giveUp(verdict.lines);
    // Each try names another pod, and one warning is enough.
    this.warnOf(verdict?.lines.join('\n').replace(/pods "\S+" is forbidden: /, ''));
    return undefined;
  }

  /** A stream that breaks is opened again from the start, and what was shown is skipped. */
  private async showLog(pod: Pod): Promise<void> {
    this.hasStarted = true;
    let seen = 0;
    try {
      for await (const line of followLog(this.client, pod, this.container, this.options.signal)) {
        if (++seen <= this.linesShown) continue;
        this.linesShown = seen;
        this.options.onLine(line);
      }
    } catch (error) {
      this.warnOf(messageOf(error));
    }
  }

  private warnOf(message: string | undefined): void {
    if (message === undefined || this.warned.has(message)) return;
    this.warned.add(message);
    this.options.onWarning(message);
  }
}

function isOutage(error: UserError): boolean {
  return (
    error instanceof ConnectionError || (error instanceof ApiError && (error.status === 429 || error.status >= 500))
  );
}
