// What must hold after every write, whatever was edited and whether or not the new pods ever get ready.
import { expect } from 'vitest';
import type { Json } from '../../api.js';
import { imageIn } from '../deploys/pods.js';
import type { Write, WriteRule } from '../journal.js';
import { isWorkload, keyOf, type Snapshot } from '../live.js';
import { endsEachRevisionOnce, isRecord, newsIn } from '../revisions.js';
import { type Config, replicasOf, serviceOf } from './config.js';
import {
  allOf,
  isHeadless,
  isReady,
  namedBy,
  ownerOf,
  pinnedIn,
  podsIn,
  roleOf,
  servedPorts,
  servedRoutes,
  workloadsIn,
} from './objects.js';

export class Referee {
  /** The key of a Service that has been deleted so that it can be made again, with or without a cluster IP. */
  absent: string | undefined;
  /** The cluster just before the write at hand. */
  private earlier: Snapshot = new Map();
  private readonly migrated = new Set<string>();
  /** The uids of the StatefulSets that have had all their pods ready. */
  private readonly startedSets = new Set<string>();
  /** By uid, a workload as it was with each of its templates, newest first. */
  private readonly revisions = new Map<string, Json[]>();

  constructor(
    /** What the run at hand has read. */
    public config: Config,
    private readonly story: string[],
    private readonly count: (what: string) => void,
  ) {}

  readonly rules: WriteRule[] = [
    (write) => this.tell(write),
    endsEachRevisionOnce,
    (write) => this.remakesAtOnce(write),
    (write) => this.keepsServicesServing(write),
    (write) => this.keepsTheHostServing(write),
    (write) => this.keepsWhatIsNamed(write),
    (write) => this.movesWithAllPods(write),
    (write) => this.migratesFirst(write),
    ({ cluster }) => {
      this.earlier = new Map(cluster);
    },
  ];

  private tell(write: Write): void {
    const { before, after } = write;
    const object = after ?? before;
    const say = (text: string) => this.story.push(`      ${text}`);
    const { begun, ended } = newsIn(write);
    for (const { revision, kind } of begun) say(`${after.data.service} ${revision} begins: ${kind}`);
    for (const { revision, outcome } of ended) say(`${after.data.service} ${revision} is ${outcome}`);
    if (begun.some(({ kind }) => kind === 'rollback')) this.count('seen: a rollback');
    if (object.metadata.name.endsWith('-detour')) this.count('seen: a detour');
    if (object.kind === 'Service' && object.spec.selector['pod-template-hash']) this.count('seen: a narrowed selector');
    const isStatus = isWorkload(object) && before?.metadata.generation === after?.metadata.generation;
    if (!isRecord(object) && !isStatus)
      say(`${before ? (after ? '~' : '-') : '+'} ${keyOf(object)} ${after ? summaryOf(after) : ''}`);
  }

  /** The Services that the config asks for. For an instance that was rolled back, its pin stands for the config. */
  private configured(cluster: Snapshot): Json[] {
    const pinned = pinnedIn(cluster, this.config.folder);
    const own = serviceOf(this.config);
    const restored = Object.values(pinned).flatMap(({ members }) =>
      members
        .filter(({ kind }) => kind === 'Service')
        .map((each) => ({
          ...each.metadata,
          ports: each.spec.ports.map(({ port }) => port),
          isHeadless: isHeadless(each),
        })),
    );
    return [...(pinned[own.instance] ? [] : [own]), ...restored];
  }

  /** The config asks for a time with no pods, or a StatefulSet replaces its own pod. */
  private isExempt({ before, after, cluster }: Write): boolean {
    if (before?.kind === 'Pod' && !after) {
      const { kind, spec } = ownerOf(before, cluster) ?? {};
      return kind === 'StatefulSet' || spec?.replicas === 0 || spec?.strategy.type === 'Recreate';
    }
    const pinned = Object.values(pinnedIn(cluster, this.config.folder));
    return this.config.bounce !== 'rolling' || pinned.some(({ stopsFirst }) => stopsFirst);
  }

  /** A cluster IP can't be added or removed in place. Nothing else of the kind is written until the Service is back. */
  private remakesAtOnce({ before, after, cluster }: Write): void {
    const object = after ?? before;
    if (this.absent && ['Service', 'Ingress', 'HTTPRoute'].includes(object.kind)) {
      expect(keyOf(object), `${this.absent} has not been made again`).toBe(this.absent);
      expect(servedPorts(after, cluster), `${this.absent} came back with no ready pod`).not.toEqual([]);
      this.absent = undefined;
      this.count('seen: a Service made again');
    }
    if (after || object.kind !== 'Service' || servedPorts(before, this.earlier).length === 0) return;
    const wanted = this.configured(cluster).find((each) => keyOfService(each) === keyOf(before));
    if (wanted && wanted.isHeadless !== isHeadless(before)) this.absent = keyOf(before);
  }

  private keepsServicesServing(write: Write): void {
    for (const wanted of this.configured(write.cluster)) {
      const key = keyOfService(wanted);
      const [had, has] = [this.earlier, write.cluster].map((cluster) =>
        servedPorts(cluster.get(key), cluster).map(({ port }) => port),
      );
      if (had.length === 0 || key === this.absent || this.isExempt(write)) continue;
      expect(has, `${key} has lost its last ready pod`).not.toEqual([]);
      const lost = had.filter((port) => wanted.ports.includes(port) && !has.includes(port));
      expect(lost, `ports of ${key} have lost their last ready pod`).toEqual([]);
    }
  }

  /** The routes may be replaced, and so may their Services. */
  private keepsTheHostServing(write: Write): void {
    const pinned = pinnedIn(write.cluster, this.config.folder)[serviceOf(this.config).instance];
    const isRouted = pinned?.members.some(({ kind }) => /Ingress|HTTPRoute/.test(kind)) ?? this.config.route;
    if (!isRouted || servedRoutes(this.earlier).length === 0 || this.isExempt(write)) return;
    expect(servedRoutes(write.cluster).length, 'no route leads to a ready pod any more').toBeGreaterThan(0);
  }

  /**
   * An instance can go back to an earlier template by itself. A workload among the manifests goes back together with
   * the other manifests of its revision, which then has to bring back what it names before it is written.
   */
  private keepsWhatIsNamed({ before, after, cluster }: Write): void {
    if (after && isWorkload(after) && JSON.stringify(before?.spec.template) !== JSON.stringify(after.spec.template))
      this.revisions.set(after.metadata.uid, [after, ...(this.revisions.get(after.metadata.uid) ?? [])]);
    const templates = workloadsIn(cluster).flatMap(({ metadata: { uid, labels }, spec }) =>
      this.revisions
        .get(uid)
        ?.slice(0, labels['aldente.dev/instance'] === 'manifests' ? 1 : spec.revisionHistoryLimit + 1),
    );
    const jobs = allOf(cluster, 'Job').filter(
      ({ status, metadata }) => !status.conditions && !metadata.deletionTimestamp,
    );
    for (const user of [...podsIn(cluster), ...jobs, ...templates]) {
      const missing = namedBy(user).filter((key) => !cluster.has(key));
      if (missing.length > 0) expect.fail(`${missing} is missing, and ${keyOf(user)} or a revision of it names that`);
    }
  }

  private movesWithAllPods(write: Write): void {
    const { before, after, cluster } = write;
    if (after?.kind === 'StatefulSet' && after.status.readyReplicas >= after.spec.replicas)
      this.startedSets.add(after.metadata.uid);
    const isDelete = before && !before.metadata.deletionTimestamp && (!after || after.metadata.deletionTimestamp);
    // A canary may be larger than the workload that it is tried for.
    if (!isDelete || !isWorkload(before) || before.metadata.name.endsWith('-canary')) return;
    const role = roleOf(before);
    if (role === 'web' && this.isExempt(write)) return;
    const own = podsIn(this.earlier).filter((pod) => isReady(pod) && ownerOf(pod, this.earlier) === before);
    const wanted = role === 'web' ? replicasOf(this.config) : Number(this.config.worker !== undefined);
    const left = podsIn(cluster).filter((pod) => isReady(pod) && roleOf(pod) === role);
    const replacing = workloadsIn(cluster).filter(
      (each) => roleOf(each) === role && this.isReplacingPod(each, cluster),
    );
    expect(left.length + replacing.length, `the ready pods after ${keyOf(before)} went`).toBeGreaterThanOrEqual(
      Math.min(own.length, wanted),
    );
    if (own.length > 0 && wanted > 0) this.count('seen: the end of a move');
  }

  private isReplacingPod({ metadata: { uid }, spec }: Json, cluster: Snapshot): boolean {
    const ready = podsIn(cluster).filter((pod) => isReady(pod) && pod.metadata.ownerReferences[0].uid === uid);
    const hasNewTemplate = (this.revisions.get(uid)?.length ?? 0) > 1;
    return this.startedSets.has(uid) && hasNewTemplate && ready.length === spec.replicas - 1;
  }

  private migratesFirst({ after }: Write): void {
    if (after?.kind === 'Job' && after.status.succeeded) {
      this.migrated.add(imageIn(after));
      this.count('seen: a migration');
    }
    if (after && isWorkload(after) && this.config.migrates)
      expect([...this.migrated], `${keyOf(after)} has an image whose migration has not passed`).toContain(
        imageIn(after),
      );
  }
}

const keyOfService = ({ namespace, name }: Json) => `Service ${namespace}/${name}`;

function summaryOf(object: Json): string {
  const { kind, spec, status } = object;
  if (kind === 'Pod') return isReady(object) ? 'ready' : '';
  if (kind === 'Job') return `${imageIn(object)} ${status.conditions?.at(-1).type ?? ''}`;
  if (kind === 'Ingress') return JSON.stringify(spec.rules[0].http.paths[0].backend.service);
  if (kind === 'HTTPRoute')
    return JSON.stringify(spec.rules[0].backendRefs.map(({ name, port, weight }) => [name, port, weight]));
  if (kind === 'Service')
    return `${JSON.stringify(spec.selector)} ${spec.ports.map(({ port, targetPort }) => `${port}>${targetPort}`)}`;
  if (!isWorkload(object)) return '';
  const ports = spec.template.spec.containers[0].ports?.map(
    ({ name = '', containerPort }) => `${name}:${containerPort}`,
  );
  return `${imageIn(object).split(':')[1]} x${spec.replicas} ${ports ?? ''} minReady ${spec.minReadySeconds ?? 0}`;
}
