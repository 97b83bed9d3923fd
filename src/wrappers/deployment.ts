import type { Difference } from '../diff/compare.js';
import { DEPLOYMENT_SHAPE } from '../diff/kind-shapes.js';
import type { KubeObject } from '../format/bundle.js';
import type { KubeClient } from '../kube/client.js';
import { parseLive } from '../kube/live.js';
import { RESOURCES } from '../kube/resources.js';
import { textAt } from '../values.js';
import { specOf } from './update.js';
import type { RolloutControl } from './workload.js';
import { WorkloadWrapper } from './workload.js';

export const REVISION = 'deployment.kubernetes.io/revision';
export const TEMPLATE_HASH = 'pod-template-hash';
/** A pod with no probe is ready for a moment before it crashes, so a rollout that has just ended may yet fail. */
const PROBATION_MS = 10 * 60_000;

export class DeploymentWrapper extends WorkloadWrapper {
  protected readonly shape = DEPLOYMENT_SHAPE;

  get rolloutControl(): RolloutControl | undefined {
    if (this.live.spec.paused !== true) return undefined;
    const resume = `kubectl -n ${this.ref.namespace} rollout resume deployment/${this.ref.name}`;
    return {
      type: 'paused',
      keptPods: this.replicas,
      description: `${this} is paused, so no pod is replaced until "${resume}".`,
    };
  }

  /** Long after a rollout, a few pods that are starting or lost are not one. */
  override isRollingOut(now: number): boolean {
    if (this.rolloutControl) return !this.isAvailable;
    const progress = this.condition('Progressing');
    const ended =
      textAt(progress, 'reason') === 'NewReplicaSetAvailable' &&
      this.isObserved &&
      this.count('updatedReplicas') === this.count('replicas');
    const longAgo = now - Date.parse(textAt(progress, 'lastUpdateTime') ?? '') > PROBATION_MS;
    return !this.isRolledOut && !(ended && longAgo && this.count('availableReplicas') * 2 >= this.replicas);
  }

  override get isServingOneRevision(): boolean {
    const reason = textAt(this.condition('Progressing'), 'reason');
    return super.isServingOneRevision && (reason === undefined || reason === 'NewReplicaSetAvailable');
  }

  async currentRevision(client: KubeClient): Promise<readonly [string, string] | undefined> {
    if (!this.isObserved) return undefined;
    const query = { namespace: this.ref.namespace, labelSelector: this.podSelector, metadataOnly: true };
    const { items } = await client.list(RESOURCES.ReplicaSet, query, (item) => parseLive(RESOURCES.ReplicaSet, item));
    const current = items.find(
      ({ annotations, ownerReferences }) =>
        annotations[REVISION] === this.live.annotations[REVISION] && ownerReferences[0]?.uid === this.live.uid,
    );
    const hash = current?.labels[TEMPLATE_HASH];
    return hash === undefined ? undefined : [TEMPLATE_HASH, hash];
  }

  protected settingsOf(desired: KubeObject): Record<string, unknown> {
    const { strategy, minReadySeconds, revisionHistoryLimit } = specOf(desired);
    return { strategy, minReadySeconds, revisionHistoryLimit };
  }

  /** Only the selector is immutable, and an instance's never changes. */
  immutableChanges(): Difference[] {
    return [];
  }
}
