import { LABEL } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import { type PatchOperation, pointer } from '../kube/patch.js';
import { describeRef, type ObjectRef } from '../kube/resources.js';
import { remove, type Write } from '../kube/write.js';
import { sameObject } from './metadata.js';
import { combine, refToLive, type Update } from './update.js';

/**
 * A live object that runs an instance. A wrapper knows what differs by kind, and answers with writes that are not
 * yet made, so that a plan can be shown before it is carried out.
 */
export abstract class Application {
  readonly ref: ObjectRef;
  readonly service: string;
  readonly instance: string;
  readonly id: string;

  constructor(readonly live: LiveObject) {
    this.ref = refToLive(live);
    this.service = live.labels[LABEL.service] ?? '';
    this.instance = live.labels[LABEL.instance] ?? '';
    this.id = `${this.service}.${this.instance}`;
  }

  static create(ref: ObjectRef, body: object): Update {
    return { writes: [{ verb: 'create', ref, body }], edits: [{ ref, before: undefined, after: body }] };
  }

  static delete(live: LiveObject, propagation: 'Foreground' | 'Background' | 'Orphan' = 'Background'): Update {
    const before = { metadata: { name: live.name, namespace: live.namespace, labels: live.labels }, spec: live.spec };
    return { writes: [remove(live, propagation)], edits: [{ ref: refToLive(live), before, after: undefined }] };
  }

  get cluster(): string | undefined {
    return this.live.labels[LABEL.cluster];
  }

  get configSha(): string | undefined {
    return this.live.labels[LABEL.configSha];
  }

  get isTerminating(): boolean {
    return this.live.deletionTimestamp !== undefined;
  }

  /** Made by a deployer. An operator's objects inherit the labels of its resource, but they have an owner. */
  get isManaged(): boolean {
    return (
      this.service !== '' &&
      this.instance !== '' &&
      this.configSha !== undefined &&
      this.live.ownerReferences.length === 0
    );
  }

  /** Why the instance that wants this name may not write to the object. */
  whyNotOf(id: string, cluster: string): string | undefined {
    const [owner] = this.live.ownerReferences;
    if (owner) return `is owned by ${owner.kind} ${owner.name}`;
    if (!this.isManaged) return 'exists without our labels';
    if (this.id !== id) return `belongs to ${this.id}, and ${id} wants the same name`;
    return this.cluster === undefined || this.cluster === cluster
      ? undefined
      : `is labelled for cluster ${this.cluster}`;
  }

  /** Whether a run for this cluster and instance type has proof that the object is its own. */
  abstract isDeletableBy(run: { readonly cluster: string; readonly type: string }): boolean;

  /** The object goes last: a run killed half way leaves it there for the next to find. */
  deepDelete(companions: readonly LiveObject[]): Update {
    const proof = [LABEL.service, LABEL.instance, LABEL.cluster, LABEL.managed, LABEL.configSha];
    const labels = Object.fromEntries(proof.map((key) => [key, this.live.labels[key]]));
    const confirm: Write = { verb: 'confirm', ref: this.ref, uid: this.live.uid, labels };
    return combine(
      { writes: [confirm], edits: [] },
      ...companions.map((companion) => Application.delete(companion)),
      Application.delete(this.live, 'Foreground'),
    );
  }

  /** A pass waits only so long. A later one goes on from there. */
  awaitGone(patienceMs = 10_000): Update {
    return { writes: [{ verb: 'await-gone', ref: this.ref, uid: this.live.uid, patienceMs }], edits: [] };
  }

  /** Applies only to the very object, at the very config, that was read. */
  guardedPatch(operations: readonly PatchOperation[]): Write {
    const sameConfig: PatchOperation = {
      op: 'test',
      path: pointer('metadata', 'labels', LABEL.configSha),
      value: this.configSha,
    };
    return { verb: 'patch', ref: this.ref, operations: [sameObject(this.live.uid), sameConfig, ...operations] };
  }

  toString(): string {
    return describeRef(this.ref);
  }
}
