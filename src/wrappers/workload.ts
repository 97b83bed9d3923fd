import type { Target } from '../config/target.js';
import type { Difference } from '../diff/compare.js';
import { driftOf, type ForeignFields, meanTheSame, meanTheSameOnceStored } from '../diff/drift.js';
import type { Shape } from '../diff/shape.js';
import type { KubeObject, Labels, PrimaryBundle } from '../format/bundle.js';
import { mainContainerIn, templateIn, templatePath } from '../format/bundle.js';
import { conventionOf } from '../format/convention.js';
import { parseImage } from '../format/image.js';
import { ALDENTE_LABEL, DOCKER_IMAGE, INSTANCE_TYPE, MAIN_CONTAINER, PAASTA_LABEL } from '../format/label-keys.js';
import type { KubeClient } from '../kube/client.js';
import type { LiveObject } from '../kube/live.js';
import { type PatchOperation, pointer } from '../kube/patch.js';
import type { Pod } from '../kube/pods.js';
import { selectorText } from '../kube/selector.js';
import { at, listAt, numberAt, recordAt, textAt } from '../values.js';
import type { AnnotationChanges } from './annotations.js';
import {
  annotationOperations,
  INSTANCE_TYPE_ANNOTATION,
  isKnownRewrite,
  REJECTED_CONFIG,
  REJECTED_SHA,
} from './annotations.js';
import { Application } from './application.js';
import { keyOperations, mergeMapCreations, metadataOperations, ourPart } from './metadata.js';
import type { Changes } from './owned-fields.js';
import { ownedFieldChanges, setAt } from './owned-fields.js';
import { imageOf, inTemplate, nextTemplate, variableOf } from './pod-template.js';
import { NO_UPDATE, pick, specOperations, type Update } from './update.js';

/** The API server refuses a change to these, so they are checked before any update is planned. */
const IMMUTABLE_FIELDS = ['selector', 'serviceName', 'podManagementPolicy', 'volumeClaimTemplates'];

export interface UpdateOptions {
  /** `undefined` leaves them to whoever scales the workload. */
  readonly replicas: number | undefined;
  /** Whether to replace the pod template, which restarts the pods. */
  readonly bounce: boolean;
  readonly annotationChanges?: AnnotationChanges;
}

/** A setting of the live workload that keeps a new pod template from some or all of its pods. */
export interface RolloutControl {
  readonly type: 'paused' | 'on-delete' | 'partition';
  /** How many pods keep their old template. */
  readonly keptPods: number;
  readonly description: string;
}

/** What Deployments, StatefulSets and CronJobs share. */
export abstract class WorkloadWrapper extends Application {
  constructor(
    live: LiveObject,
    private readonly edits: ForeignFields,
  ) {
    super(live);
  }

  protected abstract readonly shape: Shape;

  /** The fields of `spec` that are ours and may change, besides the replicas and the template. */
  protected abstract settingsOf(desired: KubeObject): Record<string, unknown>;

  /** Changes that the API server would refuse. */
  abstract immutableChanges(desired: KubeObject): Difference[];

  /** A label that only the pods of the current template have. `undefined` until the controller has seen it. */
  abstract currentRevision(client: KubeClient): Promise<readonly [label: string, value: string] | undefined>;

  abstract get rolloutControl(): RolloutControl | undefined;

  get replicas(): number {
    return numberAt(this.live.spec, 'replicas') ?? 1;
  }

  get template(): unknown {
    return at(this.live, ...this.templatePath);
  }

  get image(): string | undefined {
    return imageOf(this.template, this.live.annotations[MAIN_CONTAINER]);
  }

  /** Whether the pod is one of its replicas. Another workload's selector may match the same pods. */
  owns({
    metadata: {
      ownerReferences: [owner],
      labels,
    },
  }: Pod): boolean {
    if (owner?.kind !== 'ReplicaSet') return owner?.kind === this.ref.type.kind && owner.name === this.ref.name;
    // A ReplicaSet is named after its Deployment, which is cut short only if the whole would be too long.
    const suffix = `-${labels['pod-template-hash']}`;
    return (
      this.ref.type.kind === 'Deployment' && owner.name === `${this.ref.name.slice(0, 253 - suffix.length)}${suffix}`
    );
  }

  /** The label selector of its pods. A CronJob has none. */
  get podSelector(): string {
    return selectorText(this.live.spec.selector);
  }

  /** The controller has seen the latest spec, every replica is available, and each that should be new is new. */
  get isRolledOut(): boolean {
    const control = this.rolloutControl;
    // A pause only postpones a rollout. The other controls are how a rollout is meant to end.
    const kept = control && control.type !== 'paused' ? control.keptPods : 0;
    return (
      this.isObserved &&
      this.isAvailable &&
      this.count('replicas') === this.replicas &&
      this.count('updatedReplicas') >= this.replicas - kept
    );
  }

  get isAvailable(): boolean {
    return this.count('availableReplicas') >= this.replicas;
  }

  get isObserved(): boolean {
    return this.count('observedGeneration') >= this.live.generation;
  }

  condition(type: string): unknown {
    return listAt(this.live.status, 'conditions').find((condition) => at(condition, 'type') === type);
  }

  /** Whether it takes a place in the bounce budget. */
  isRollingOut(_now: number): boolean {
    return !this.isRolledOut;
  }

  /** Whether it serves, and all its pods have the template of a rollout that has ended. It may still be scaling up. */
  get isServingOneRevision(): boolean {
    return this.count('availableReplicas') > 0 && this.count('updatedReplicas') === this.count('replicas');
  }

  /** Whether the current template has once had all of its pods available, whatever has become of them since. */
  get hasCompletedRollout(): boolean {
    return this.isObserved && this.isServingOneRevision;
  }

  get rejectedSha(): string | undefined {
    return this.live.annotations[REJECTED_SHA];
  }

  get rejectedConfig(): string | undefined {
    return this.live.annotations[REJECTED_CONFIG];
  }

  count(statusField: string): number {
    return numberAt(this.live.status, statusField) ?? 0;
  }

  /** Which kind of config file the workload was made from. */
  get instanceType(): string | undefined {
    return this.live.annotations[INSTANCE_TYPE_ANNOTATION] ?? variableOf(this.template, INSTANCE_TYPE);
  }

  override isLabelledFor(target: Target): boolean {
    return (
      super.isLabelledFor(target) &&
      (!this.convention.hasInstanceTypes || this.live.labels[PAASTA_LABEL.managed] === 'true')
    );
  }

  override isDeletableBy(target: Target): boolean {
    return this.isLabelledFor(target) && (!this.convention.hasInstanceTypes || this.instanceType === target.type);
  }

  /** The registry is left out of it: webhooks point images at mirrors, and every bounce would pass for new code. */
  runsOtherCode(desired: KubeObject): boolean {
    const { metadata } = desired;
    const template = templateIn(desired);
    const main = textAt(mainContainerIn(desired), 'name');
    const [live, wanted] = [this.template, template].map((pod) => parseImage(imageOf(pod, main) ?? ''));
    const hasOtherVersion =
      [PAASTA_LABEL.gitSha, PAASTA_LABEL.imageVersion].some(
        (label) => this.live.labels[label] !== metadata.labels?.[label],
      ) || variableOf(this.template, DOCKER_IMAGE) !== variableOf(template, DOCKER_IMAGE);
    return (
      (hasOtherVersion && conventionOf(desired).labelsPods) ||
      live?.name !== wanted?.name ||
      (wanted?.digest === undefined
        ? live?.digest === undefined && live?.tag !== wanted?.tag
        : live?.digest !== wanted.digest)
    );
  }

  /** Where the sha is not in the template, a template that already means the same is left alone. */
  needsNewTemplate({ primary, configSha }: PrimaryBundle): boolean {
    if (this.configSha === configSha) return false;
    // The earlier tool has sent the same fields, so one that no server knows has been dropped already.
    const isSame = this.isManaged ? meanTheSame : meanTheSameOnceStored;
    return conventionOf(primary).labelsPods || !isSame(this.template, nextTemplate(this.live, primary));
  }

  get wasEditedByOthers(): boolean {
    return this.edits === undefined || this.edits.length > 0;
  }

  get hasImageSetByHand(): boolean {
    const containers = (this.edits ?? []).flatMap((fields) =>
      Object.values(recordAt(fields, 'f:spec', 'f:containers')),
    );
    return containers.some((container) => at(container, 'f:image') !== undefined);
  }

  /** Whether its pods are those of `desired`, whatever its labels say. */
  runsTemplateOf(desired: KubeObject): boolean {
    return (
      meanTheSame(this.template, nextTemplate(this.live, desired)) ||
      driftOf(this.template, templateIn(desired), this.edits).length === 0
    );
  }

  drift(desired: KubeObject): Difference[] {
    return this.templateDifferences(desired).filter((edit) => !isKnownRewrite(this.live, inTemplate(edit)));
  }

  /**
   * Where the pod template lacks what was rendered. A field that admission has removed looks the same as a hand edit.
   */
  templateDifferences(desired: KubeObject): Difference[] {
    return driftOf(this.template, templateIn(desired), this.edits);
  }

  update(desired: KubeObject, { replicas, bounce, annotationChanges = {} }: UpdateOptions): Update {
    const scaling = replicas === undefined ? {} : { replicas };
    const { operations, sides } = this.changesTo(desired, scaling);
    operations.push(...annotationOperations(this.live, annotationChanges));
    if (operations.length === 0 && !bounce) return NO_UPDATE;
    const { before, after } = sides();
    if (bounce) {
      const template = nextTemplate(this.live, desired);
      operations.push({ op: 'replace', path: pointer(...this.templatePath), value: template });
      setAt(before, this.templatePath, this.template);
      setAt(after, this.templatePath, template);
    }
    return {
      writes: [this.guardedPatch(this.testingReplicas(mergeMapCreations(operations)))],
      edits: [{ ref: this.ref, before, after }],
    };
  }

  /** The changes to everything but the pod template. */
  private changesTo(desired: KubeObject, scaling: { readonly replicas?: number }): Changes {
    const { spec, labels } = this.live;
    if (conventionOf(desired).listsFields) {
      const changes = ownedFieldChanges(this.live, desired, { shape: this.shape, skip: IMMUTABLE_FIELDS });
      if (scaling.replicas === undefined) return changes;
      return {
        operations: [...changes.operations, ...specOperations(this.shape, spec, scaling)],
        sides: () => {
          const { before, after } = changes.sides();
          setAt(before, ['spec', 'replicas'], spec.replicas);
          setAt(after, ['spec', 'replicas'], scaling.replicas);
          return { before, after };
        },
      };
    }
    const settings = { ...this.settingsOf(desired), ...scaling };
    return {
      operations: [...this.labelOperations(desired.metadata.labels), ...specOperations(this.shape, spec, settings)],
      sides: () => ({
        before: { metadata: { labels: ourPart(labels, desired.metadata.labels) }, spec: { ...pick(spec, settings) } },
        after: { metadata: { labels: desired.metadata.labels }, spec: settings },
      }),
    };
  }

  /** Sets the replicas, and the tree's label if there is a target. Nothing that belongs to a config is touched. */
  scale(replicas: number | undefined, target?: Target, annotationChanges: AnnotationChanges = {}): Update {
    const settings = replicas === undefined ? {} : { replicas };
    const operations = [
      ...keyOperations(['metadata', 'labels'], this.live.labels, target ? { [ALDENTE_LABEL.tree]: target.tree } : {}),
      ...specOperations(this.shape, this.live.spec, settings),
      ...annotationOperations(this.live, annotationChanges),
    ];
    if (operations.length === 0) return NO_UPDATE;
    const edit = { ref: this.ref, before: { spec: pick(this.live.spec, settings) }, after: { spec: settings } };
    return { writes: [this.guardedPatch(this.testingReplicas(operations))], edits: [edit] };
  }

  private get templatePath(): string[] {
    return templatePath(this.ref.type.kind);
  }

  /** An autoscaler may move the count between our reading and our writing. */
  private testingReplicas(operations: readonly PatchOperation[]): PatchOperation[] {
    const scales = operations.some(({ path }) => path === '/spec/replicas');
    return scales ? [{ op: 'test', path: '/spec/replicas', value: this.replicas }, ...operations] : [...operations];
  }

  /** Every label that we put on a workload is on its pods too. One that isn't only looks like ours. */
  private labelOperations(wanted: Labels | undefined): PatchOperation[] {
    const isOnPods = (path: string): boolean =>
      Object.keys(ourPart(at(this.template, 'metadata', 'labels'))).some(
        (key) => pointer('metadata', 'labels', key) === path,
      );
    return metadataOperations('labels', this.live.labels, wanted).filter(
      ({ op, path }) => op !== 'remove' || isOnPods(path),
    );
  }
}
