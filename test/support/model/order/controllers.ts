// A stand-in for the controllers and the kubelet, which makes real Pod objects. It acts only in a tick, and has the
// sequence's clock, so nothing is ever waited for.
import { hash } from 'node:crypto';
import { CRASH_LOOP, podStatus } from '../../../../tools/cluster/fate.js';
import { ignoreNotFound, type Json } from '../../api.js';
import { collectionPath } from '../../deploy.js';
import { endJob, imageIn } from '../deploys/pods.js';
import { fateOf } from '../deploys/repository.js';
import { isWorkload, type Live, pathTo } from '../live.js';
import { AUTOSCALED } from './config.js';

/** How many ticks a pod takes to get ready, if not one. */
const TICKS = { late: 3, hangs: Infinity, crashes: Infinity };

interface Pod {
  readonly object: Json;
  readonly owner: string;
  readonly revision: string;
  /** The path of its ReplicaSet, which only a pod that crashes has. */
  readonly set: string | undefined;
  ticksLeft: number;
  readyAt?: number;
  /** That of its ReplicaSet, which follows the Deployment's only while it is the newest. */
  minReadyMs: number;
}

const revisionOf = ({ spec }: Json) => hash('sha256', JSON.stringify(spec.template)).slice(0, 8);
const share = (value: Json, of: number, round: (exact: number) => number): number =>
  typeof value === 'string' ? round((Number.parseInt(value, 10) * of) / 100) : value;

export class Controllers {
  private pods: Pod[] = [];
  private made = 0;
  private changes = 0;
  private queue: Promise<unknown> = Promise.resolve();
  private readonly namespaces = new Set<string>();

  constructor(
    private readonly live: Live,
    private readonly now: () => number,
  ) {}

  /** Some pod will never be ready, and no other is on its way, so only a timeout can come next. */
  get isStuck(): boolean {
    const coming = this.pods.filter((pod) => !this.isAvailable(pod));
    return coming.length > 0 && coming.every(({ ticksLeft }) => ticksLeft === Infinity);
  }

  /** Says whether anything has happened. */
  tick(): Promise<boolean> {
    return this.inTurn(async () => {
      const { changes } = this;
      const objects = await this.live.list(['Deployment', 'StatefulSet', 'Job']);
      const staying = objects.filter(({ metadata }) => !metadata.deletionTimestamp);
      for (const pod of this.pods) await this.start(pod);
      for (const workload of staying.filter(isWorkload)) await this.sync(workload);
      for (const job of staying.filter(({ kind, status }) => kind === 'Job' && !status.conditions)) {
        this.changes++;
        await endJob(this.live, job);
      }
      return this.changes > changes;
    });
  }

  /** The garbage collector, for an object that has been deleted or is waiting to be. */
  collect(owner: Json): Promise<void> {
    return this.inTurn(async () => {
      await this.remove(this.podsOf(owner));
      if (!owner.metadata.finalizers?.length) return;
      const release = [
        { op: 'test', path: '/metadata/uid', value: owner.metadata.uid },
        { op: 'remove', path: '/metadata/finalizers' },
      ];
      // It may have gone already, and another may have its name.
      await this.live.api('PATCH', pathTo(owner), release).catch(() => {});
    });
  }

  /** Each autoscaler finds its workload busy, or in need of this many pods. */
  async autoscale(replicas = AUTOSCALED.busy): Promise<void> {
    for (const { metadata, spec } of await this.live.list(['HorizontalPodAutoscaler'])) {
      const { kind, name } = spec.scaleTargetRef;
      const path = `${pathTo({ kind, metadata: { namespace: metadata.namespace, name } })}/scale`;
      await this.live.api('PATCH', path, { spec: { replicas } });
    }
  }

  /** Resolves once all that was begun has ended, and rejects if any of it has failed. */
  inTurn<T>(action: () => Promise<T>): Promise<T> {
    const result = this.queue.then(action);
    this.queue = result;
    return result;
  }

  private podsOf({ metadata }: Json): Pod[] {
    return this.pods.filter(({ owner }) => owner === metadata.uid);
  }

  private isAvailable({ readyAt = Infinity, minReadyMs }: Pod): boolean {
    return this.now() >= readyAt + minReadyMs;
  }

  private async start(pod: Pod): Promise<void> {
    if (pod.ticksLeft === 0 || pod.ticksLeft === Infinity) return;
    this.changes++;
    if (--pod.ticksLeft > 0) return;
    pod.readyAt = this.now();
    await this.live.api('PATCH', `${pathTo(pod.object)}/status`, {
      status: podStatus(pod.object, 'ready', this.now()),
    });
  }

  private async sync(workload: Json): Promise<void> {
    const revision = revisionOf(workload);
    for (const pod of this.podsOf(workload))
      if (pod.revision === revision || workload.kind === 'StatefulSet')
        pod.minReadyMs = (workload.spec.minReadySeconds ?? 0) * 1000;
    for (let before = -1; before !== this.changes; ) {
      before = this.changes;
      await (workload.kind === 'Deployment' ? this.rollDeployment(workload) : this.rollStatefulSet(workload));
    }
    await this.report(workload);
  }

  private async rollDeployment(workload: Json): Promise<void> {
    const { replicas, strategy } = workload.spec;
    const unavailableFirst = (pod: Pod) => Number(pod.readyAt !== undefined) + Number(this.isAvailable(pod));
    const pods = this.podsOf(workload).sort((left, right) => unavailableFirst(left) - unavailableFirst(right));
    const fresh = pods.filter(({ revision }) => revision === revisionOf(workload));
    const old = pods.filter((pod) => !fresh.includes(pod));
    if (old.length > 0 && (strategy.type === 'Recreate' || replicas === 0)) return this.remove(old);
    if (fresh.length > replicas) return this.remove(fresh.slice(0, fresh.length - replicas));
    const { maxSurge = 0, maxUnavailable = 0 } = strategy.rollingUpdate ?? {};
    if (fresh.length < replicas && pods.length < replicas + share(maxSurge, replicas, Math.ceil))
      return this.create(workload, `${revisionOf(workload)}-${this.made++}`);
    const needed = replicas - share(maxUnavailable, replicas, Math.floor);
    const spare = old.length + fresh.filter((pod) => this.isAvailable(pod)).length - needed;
    if (spare > 0) await this.remove(old.slice(0, 1));
  }

  private async rollStatefulSet(workload: Json): Promise<void> {
    const { replicas, podManagementPolicy } = workload.spec;
    const ordinalOf = ({ object }: Pod) => Number(object.metadata.name.split('-').at(-1));
    const pods = this.podsOf(workload).sort((left, right) => ordinalOf(right) - ordinalOf(left));
    for (let ordinal = 0; ordinal < replicas; ordinal++) {
      const pod = pods.find((each) => ordinalOf(each) === ordinal);
      if (!pod) return this.create(workload, `${ordinal}`);
      if (podManagementPolicy !== 'Parallel' && !this.isAvailable(pod)) return;
    }
    if (pods.length > replicas) return this.remove(pods.slice(0, 1));
    for (const pod of pods) {
      if (pod.revision !== revisionOf(workload)) return this.remove([pod]);
      if (!this.isAvailable(pod)) return;
    }
  }

  /** A StatefulSet waits for ever for an old pod that is not ready, so someone deletes that, as aldente tells them to. */
  unstick(): Promise<void> {
    return this.inTurn(async () => {
      for (const set of await this.live.list(['StatefulSet']))
        await this.remove(
          this.podsOf(set).filter((pod) => pod.ticksLeft === Infinity && pod.revision !== revisionOf(set)),
        );
    });
  }

  private async create(workload: Json, suffix: string): Promise<void> {
    const { kind, metadata, spec } = workload;
    const { name, namespace, uid } = metadata;
    const revision = revisionOf(workload);
    const [label, owner] =
      kind === 'Deployment'
        ? [{ 'pod-template-hash': revision }, { kind: 'ReplicaSet', name: `${name}-${revision}` }]
        : [{ 'controller-revision-hash': `${name}-${revision}` }, { kind, name }];
    if (!this.namespaces.has(namespace))
      await this.live.api('POST', collectionPath('serviceaccounts', namespace), { metadata: { name: 'default' } });
    this.namespaces.add(namespace);
    const object = await this.live.api('POST', collectionPath('pods', namespace), {
      metadata: {
        name: `${name}-${suffix}`,
        labels: { ...spec.template.metadata.labels, ...label },
        // There are no ReplicaSets, so the uid is the workload's.
        ownerReferences: [{ apiVersion: 'apps/v1', ...owner, uid, controller: true }],
      },
      spec: spec.template.spec,
    });
    const minReadyMs = (spec.minReadySeconds ?? 0) * 1000;
    const fate = fateOf(imageIn(workload));
    const set = fate === 'crashes' ? await this.crash(object, workload) : undefined;
    this.pods.push({ object, owner: uid, revision, set, ticksLeft: TICKS[fate] ?? 1, minReadyMs });
    this.changes++;
  }

  /** Only a ReplicaSet tells that a crashing pod is of the newest template. Gives the path of that. */
  private async crash(pod: Json, { kind, metadata: { name, namespace, uid }, spec }: Json): Promise<string> {
    const sets = collectionPath('replicasets', namespace);
    const ownerReferences = [{ apiVersion: 'apps/v1', kind, name, uid, controller: true }];
    const { metadata } = await this.live.api('POST', sets, {
      metadata: { generateName: `${name}-`, labels: pod.metadata.labels, ownerReferences },
      spec: { selector: spec.selector, template: spec.template },
    });
    await this.live.api('PATCH', `${pathTo(pod)}/status`, { status: podStatus(pod, CRASH_LOOP, this.now()) });
    return `${sets}/${metadata.name}`;
  }

  private async remove(pods: readonly Pod[]): Promise<void> {
    this.pods = this.pods.filter((pod) => !pods.includes(pod));
    this.changes += pods.length;
    for (const { object, set } of pods) {
      await this.live.api('DELETE', pathTo(object));
      if (set) await this.live.api('DELETE', set);
    }
  }

  private async report(workload: Json): Promise<void> {
    const pods = this.podsOf(workload);
    const revision = revisionOf(workload);
    const counts = {
      observedGeneration: workload.metadata.generation,
      replicas: pods.length,
      updatedReplicas: pods.filter((pod) => pod.revision === revision).length,
      readyReplicas: pods.filter(({ readyAt }) => readyAt !== undefined).length,
      availableReplicas: pods.filter((pod) => this.isAvailable(pod)).length,
    };
    if (Object.entries(counts).every(([key, value]) => (workload.status[key] ?? 0) === value)) return;
    const updateRevision = `${workload.metadata.name}-${revision}`;
    const isDone = counts.updatedReplicas === pods.length && counts.readyReplicas === pods.length;
    const revisions = { updateRevision, ...(isDone && { currentRevision: updateRevision }) };
    const status = { ...counts, ...(workload.kind === 'StatefulSet' && revisions) };
    this.changes++;
    await this.live.api('PATCH', `${pathTo(workload)}/status`, { status }).catch(ignoreNotFound);
  }
}
