import type { Target } from '../config/target.js';
import type { Convention } from '../format/convention.js';
import { conventionOf } from '../format/convention.js';
import type { Identity } from '../format/identity.js';
import { identityOf, otherTreeOf } from '../format/identity.js';
import { ALDENTE_LABEL, APPLIED_HASH, PAASTA_LABEL } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import type { PatchOperation } from '../kube/patch.js';
import { pointer } from '../kube/patch.js';
import type { ObjectRef } from '../kube/resources.js';
import { describeRef } from '../kube/resources.js';
import type { Write } from '../kube/write.js';
import { numberAt } from '../values.js';
import { sameObject } from './metadata.js';
import type { Update } from './update.js';
import { combine, deletion, NO_UPDATE, pauseFor, refToLive } from './update.js';

/**
 * A live object that runs an instance. A wrapper returns writes and doesn't send them, so a plan can be shown first.
 */
export abstract class Application {
  readonly ref: ObjectRef;
  readonly identity: Identity | undefined;
  readonly service: string;
  readonly instance: string;
  readonly id: string;

  constructor(readonly live: LiveObject) {
    this.ref = refToLive(live);
    this.identity = identityOf(live.labels);
    this.service = this.identity?.service ?? '';
    this.instance = this.identity?.instance ?? '';
    this.id = this.identity?.id ?? '.';
  }

  get cluster(): string | undefined {
    return this.identity?.cluster;
  }

  get configSha(): string | undefined {
    return this.identity?.configSha;
  }

  get convention(): Convention {
    return conventionOf(this.live);
  }

  get isTerminating(): boolean {
    return this.live.deletionTimestamp !== undefined;
  }

  /**
   * Whether a deployer made it as a primary, and not from a manifest. An operator's objects inherit the labels of its
   * resource, but they have an owner.
   */
  get isManaged(): boolean {
    return (
      this.configSha !== undefined && this.live.ownerReferences.length === 0 && !(APPLIED_HASH in this.live.annotations)
    );
  }

  /** Why the instance that wants this name may not write to the object. */
  whyNotOf(id: string, target: Target): string | undefined {
    const [owner] = this.live.ownerReferences;
    if (owner) return `is owned by ${owner.kind} ${owner.name}`;
    if (!this.isManaged) return 'exists without our labels';
    const otherTree = otherTreeOf(this.live, target);
    if (otherTree) return `belongs to the tree ${otherTree}`;
    if (this.id !== id) return `belongs to ${this.id}, and ${id} wants the same name`;
    return this.cluster === undefined || this.cluster === target.cluster
      ? undefined
      : `is labelled for cluster ${this.cluster}`;
  }

  /** Whether the object has the cluster's and the tree's name. A named tree can't tell whose an unnamed object is. */
  isLabelledFor({ cluster, tree }: Target): boolean {
    return this.isManaged && this.cluster === cluster && this.identity?.tree === tree;
  }

  /** Whether a run for this target has proof that the object is its own. */
  isDeletableBy(target: Target): boolean {
    return this.isLabelledFor(target);
  }

  /**
   * The object outlasts its members, so a run that is killed half way leaves it for the next to find. Only config
   * files, which its pods mount, go after it. Those are found by their labels.
   */
  deepDelete(members: readonly LiveObject[]): Update {
    const proof = [
      this.convention.keys.service,
      this.convention.keys.instance,
      this.convention.keys.cluster,
      PAASTA_LABEL.managed,
      this.convention.keys.configSha,
    ];
    const labels = Object.fromEntries([...proof, ALDENTE_LABEL.tree].map((key) => [key, this.live.labels[key]]));
    const routes = members.filter(({ type }) => /^(Ingress|HTTPRoute)$/.test(type.kind));
    const files = members.filter(({ type }) => type.kind === 'ConfigMap');
    const confirm: Write = { verb: 'confirm', ref: this.ref, uid: this.live.uid, labels };
    return combine(
      { writes: [confirm], edits: [] },
      ...routes.map((route) => deletion(route)),
      // A route that outlives its Service answers with errors, even where another has the same host.
      routes[0] && numberAt(this.live.status, 'readyReplicas') ? pauseFor(refToLive(routes[0])) : NO_UPDATE,
      ...members.filter((member) => ![...routes, ...files].includes(member)).map((member) => deletion(member)),
      deletion(this.live, 'Foreground'),
      ...files.map((file) => deletion(file)),
    );
  }

  /** A pass waits only this long. A later pass goes on from there. */
  awaitGone(patienceMs = 10_000): Update {
    return { writes: [{ verb: 'await-gone', ref: this.ref, uid: this.live.uid, patienceMs }], edits: [] };
  }

  /** The patch applies only to the object that was read, and only while it has the same config sha. */
  guardedPatch(operations: readonly PatchOperation[]): Write {
    const path = pointer('metadata', 'labels', this.convention.keys.configSha);
    // An object that is being adopted has no config sha yet.
    const sameConfig: PatchOperation =
      this.configSha === undefined
        ? { op: 'test', path: '/metadata/generation', value: this.live.generation }
        : { op: 'test', path, value: this.configSha };
    return { verb: 'patch', ref: this.ref, operations: [sameObject(this.live.uid), sameConfig, ...operations] };
  }

  toString(): string {
    return describeRef(this.ref);
  }
}
