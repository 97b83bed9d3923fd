import { type Difference, differences } from '../diff/compare.js';
import { STATEFUL_SET_SHAPE } from '../diff/kind-shapes.js';
import { shapeAt } from '../diff/shape.js';
import type { KubeObject, PrimaryBundle } from '../format/bundle.js';
import { conventionOf } from '../format/convention.js';
import type { LiveObject } from '../kube/live.js';
import { at, listAt, numberAt, recordAt, textAt } from '../values.js';
import type { AnnotationChanges } from './annotations.js';
import { keepingOthers } from './metadata.js';
import { asCreated } from './owned-fields.js';
import { combine, creation, deletion, specOf, type Update } from './update.js';
import type { RolloutControl } from './workload.js';
import { WorkloadWrapper } from './workload.js';

export class StatefulSetWrapper extends WorkloadWrapper {
  protected readonly shape = STATEFUL_SET_SHAPE;

  protected settingsOf(desired: KubeObject): Record<string, unknown> {
    return { revisionHistoryLimit: specOf(desired).revisionHistoryLimit };
  }

  get rolloutControl(): RolloutControl | undefined {
    if (textAt(this.live.spec, 'updateStrategy', 'type') === 'OnDelete') {
      const description = `${this} has the update strategy OnDelete, so a pod is replaced only when someone deletes it.`;
      return { type: 'on-delete', keptPods: this.replicas, description };
    }
    const partition = numberAt(this.live.spec, 'updateStrategy', 'rollingUpdate', 'partition') ?? 0;
    const description = `${this} has a partition of ${partition}, so the pods below that ordinal are not replaced until it is lowered.`;
    return partition > 0 ? { type: 'partition', keptPods: Math.min(partition, this.replicas), description } : undefined;
  }

  override get hasCompletedRollout(): boolean {
    return super.hasCompletedRollout && this.live.status.currentRevision === this.live.status.updateRevision;
  }

  /** It then touches no pod while an earlier one isn't ready, even to replace that one. */
  get waitsForEachPod(): boolean {
    return this.live.spec.podManagementPolicy !== 'Parallel';
  }

  async currentRevision(): Promise<readonly [string, string] | undefined> {
    const revision = textAt(this.live.status, 'updateRevision');
    return this.isObserved && revision ? ['controller-revision-hash', revision] : undefined;
  }

  immutableChanges(desired: KubeObject): Difference[] {
    return differences(
      shapeAt(this.shape, 'spec'),
      immutablePart(this.live.spec, desired),
      immutablePart(specOf(desired), desired),
    );
  }

  /** The pods are orphaned and adopted by the new object, and claims are never touched. */
  recreate(bundle: PrimaryBundle, replicas: number, annotationChanges: AnnotationChanges): Update {
    const { ref, live } = this;
    const desired = asCreated(bundle.primary);
    const update = this.update(desired, { replicas, bounce: this.needsNewTemplate(bundle) });
    const template = at(update.edits[0]?.after, 'spec', 'template') ?? this.template;
    const labels = keepingOthers(live.labels, desired.metadata.labels ?? {});
    const body = {
      ...desired,
      metadata: {
        ...desired.metadata,
        labels,
        annotations: { ...live.annotations, ...desired.metadata.annotations, ...annotationChanges },
      },
      spec: { ...rolloutSettings(live.spec), ...specOf(desired), replicas, template },
    };
    const { writes } = combine(
      { writes: [{ verb: 'dry-run-create', ref, body }], edits: [] },
      deletion(live, 'Orphan'),
      this.awaitGone(),
      creation(ref, body),
    );
    const fixed = {
      ref,
      before: { spec: immutablePart(live.spec, desired) },
      after: { spec: immutablePart(specOf(desired), desired) },
    };
    return { writes, edits: [fixed, ...update.edits] };
  }
}

/** Edition 1 sets only a claim's size and class, so only those are compared there. */
function immutablePart(spec: unknown, desired: KubeObject): object {
  const { serviceName, podManagementPolicy, volumeClaimTemplates } = recordAt(spec);
  if (conventionOf(desired).listsFields) return { serviceName, podManagementPolicy, volumeClaimTemplates };
  return {
    serviceName,
    podManagementPolicy,
    volumeClaimTemplates: listAt(spec, 'volumeClaimTemplates').map((claim) => ({
      metadata: { name: at(claim, 'metadata', 'name') },
      spec: {
        resources: { requests: at(claim, 'spec', 'resources', 'requests') },
        storageClassName: at(claim, 'spec', 'storageClassName'),
      },
    })),
  };
}

/** Someone may have set these on the live object, and they must outlive it. */
function rolloutSettings({
  updateStrategy,
  minReadySeconds,
  ordinals,
  persistentVolumeClaimRetentionPolicy,
}: LiveObject['spec']): object {
  return { updateStrategy, minReadySeconds, ordinals, persistentVolumeClaimRetentionPolicy };
}
