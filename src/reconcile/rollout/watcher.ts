import PQueue from 'p-queue';
import type { PrimaryBundle } from '../../format/bundle.js';
import type { KubeClient } from '../../kube/client.js';
import type { ObjectRef } from '../../kube/resources.js';
import { keyOf } from '../../kube/resources.js';
import { refOf } from '../../wrappers/kinds.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { getWorkload, listWorkloads } from '../../wrappers/wrap.js';
import type { Outcome } from '../apply/outcome.js';
import { DEFAULT_CONCURRENCY } from '../apply/queue.js';
import type { RolloutProgress } from '../engine/events.js';
import type { AppliedRef, HealthQuestion, RolloutQuestion, Verdict } from '../plan/evidence.js';
import { jointVerdict } from '../plan/evidence.js';
import { tagIn } from '../revisions/content.js';

/** With more rollouts than this, their workloads are listed, and their pods looked at in turns. */
const FEW = 20;

export interface Watched {
  readonly outcome: Outcome;
  readonly bundle: PrimaryBundle;
}

export interface Look {
  readonly ended: readonly Outcome[];
  readonly rolling: readonly RolloutProgress[];
}

/** Follows the workloads that a run waits for. It costs far less than a plan, and tells when the next one is due. */
export class RolloutWatcher {
  private readonly watched = new Map<string, Watched>();
  private readonly manifests = new Map<
    string,
    { readonly outcome: Outcome; readonly objects: readonly AppliedRef[] }
  >();
  private readonly reasons = new Map<string, string | undefined>();

  constructor(
    private readonly client: KubeClient,
    private readonly verdictOn: (question: RolloutQuestion | HealthQuestion) => Promise<Verdict>,
  ) {}

  get ids(): string[] {
    return [...this.watched.keys(), ...this.manifests.keys()];
  }

  add(watched: Watched): void {
    this.watched.set(watched.bundle.id, watched);
  }

  /** Adds objects of a service's manifests to those that are followed already. */
  addObjects(outcome: Outcome, added: readonly AppliedRef[]): void {
    const all = [...(this.manifests.get(outcome.step.id)?.objects ?? []), ...added];
    const objects = [...new Map(all.map((object) => [keyOf(object), object])).values()];
    if (objects.length > 0) this.manifests.set(outcome.step.id, { outcome, objects });
  }

  remove(id: string): void {
    this.manifests.delete(id);
    this.watched.delete(id);
  }

  /** Looks once. With `timedOut`, every rollout ends. */
  async look(timedOut?: string): Promise<Look> {
    const all = [...this.watched.values()];
    const find = await this.finder(all.length);
    const ended: Outcome[] = [];
    const rolling: RolloutProgress[] = [];
    const lookAt = async (watched: Watched, index: number): Promise<void> => {
      const { id } = watched.bundle;
      const live = await find(refOf(watched.bundle.primary));
      const due = index < FEW || timedOut !== undefined || live?.isRolledOut;
      const outcome = due ? await this.judge(watched, live, timedOut) : undefined;
      if (due) this.watched.delete(id);
      if (outcome)
        return void ended.push({ ...outcome, warnings: watched.outcome.warnings, revision: watched.outcome.revision });
      // A rollout that was just looked at goes to the back of the line.
      this.watched.set(id, watched);
      if (live) rolling.push({ ...progressOf(live), why: this.reasons.get(id) });
    };
    const lookAtObjects = async (id: string, outcome: Outcome, objects: readonly AppliedRef[]): Promise<void> => {
      const verdicts: Verdict[] = [];
      for (const object of objects)
        verdicts.push(await this.verdictOn({ about: 'health', object, limit: timedOut ? 'deadline' : 'none' }));
      const verdict = jointVerdict(verdicts);
      const left = objects.filter((_, index) => verdicts[index]?.state !== 'complete');
      if (verdict.state === 'rolling') {
        this.manifests.set(id, { outcome, objects: left });
        return void rolling.push({ id, why: verdict.why });
      }
      this.manifests.delete(id);
      if (verdict.state === 'complete') return void ended.push({ ...outcome, rollout: 'complete' });
      const reason = [...(timedOut ? [timedOut] : []), ...verdict.cause].join('\n');
      ended.push({ ...outcome, type: 'failed', reason, rollout: 'failed' });
    };
    await new PQueue({ concurrency: DEFAULT_CONCURRENCY }).addAll([
      ...all.map((watched, index) => () => lookAt(watched, index)),
      ...Array.from(
        this.manifests,
        ([id, { outcome, objects }]) =>
          () =>
            lookAtObjects(id, outcome, objects),
      ),
    ]);
    return { ended, rolling: rolling.sort((left, right) => left.id.localeCompare(right.id)) };
  }

  private async finder(count: number): Promise<(ref: ObjectRef) => Promise<WorkloadWrapper | undefined>> {
    if (count <= FEW) return (ref) => getWorkload(this.client, ref);
    const all = new Map((await listWorkloads(this.client, {})).map((live) => [keyOf(live.ref), live]));
    return async (ref) => all.get(keyOf(ref));
  }

  private async judge(
    { outcome, bundle }: Watched,
    live: WorkloadWrapper | undefined,
    timedOut: string | undefined,
  ): Promise<Outcome | undefined> {
    const failed = (lines: readonly string[]): Outcome => ({
      type: 'failed',
      step: outcome.step,
      reason: lines.join('\n'),
      rollout: 'failed',
    });
    if (!live || live.isTerminating) return failed(['It was deleted during its rollout.']);
    if (live.configSha !== bundle.configSha)
      return failed([
        `Someone else changed it during its rollout. It now has ${tagIn({ image: live.image })} (${live.configSha}).`,
      ]);
    const verdict = await this.verdictOn({ about: 'rollout', workload: live, limit: timedOut ? 'deadline' : 'none' });
    this.reasons.set(bundle.id, verdict.state === 'rolling' ? verdict.why : undefined);
    if (verdict.state === 'rolling') return undefined;
    if (verdict.state === 'complete')
      return { ...outcome, rollout: 'complete', control: live.rolloutControl?.description };
    return failed([...(timedOut ? [timedOut] : []), ...verdict.cause]);
  }
}

function progressOf(live: WorkloadWrapper): RolloutProgress {
  const updated = live.isObserved ? live.count('updatedReplicas') : 0;
  const pods = {
    wanted: live.replicas,
    updated,
    available: live.count('availableReplicas'),
    old: live.count('replicas') - updated,
  };
  return { id: live.id, pods };
}
