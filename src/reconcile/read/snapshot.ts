import { serviceOf } from '../../config/selector.js';
import type { UserError } from '../../errors.js';
import type { Identity } from '../../format/identity.js';
import { identityOf } from '../../format/identity.js';
import { APPLIED_TO } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { isOurs, ownedFields } from '../../kube/managed-fields.js';
import type { KindName, ObjectRef, ResourceType } from '../../kube/resources.js';
import { groupKind, keyOf, RESOURCES } from '../../kube/resources.js';
import { at, remembering } from '../../values.js';
import { rowOf } from '../../wrappers/kinds.js';
import { parseApplied } from '../../wrappers/members/applied.js';
import { selectedInstance } from '../../wrappers/members/disruption-budget.js';
import { WorkloadWrapper } from '../../wrappers/workload.js';
import { wrapWorkload } from '../../wrappers/wrap.js';
import { isActiveRecord } from '../revisions/record.js';
import { hasStateName } from './controls.js';

export type SnapshotEntry = LiveObject | WorkloadWrapper;

/** How the list of a kind went. `isUnserved` means that the API server has no such kind. */
export type KindListing = { readonly type: ResourceType } | { readonly error: UserError; readonly isUnserved: boolean };

/** The keys that a computation read from a snapshot. A key stands for an object, a service or a listing. */
export type Reads = ReadonlySet<string>;

/** Keeps what planning needs of a listed object. */
export function entryOf(type: ResourceType, item: unknown, adopts = false): SnapshotEntry {
  const workload = wrapWorkload(type, item, adopts);
  if (workload) return workload;
  const live = parseApplied(type, item);
  if (rowOf(type)?.patcher?.needsOwnedFields?.(live)) return { ...live, owned: ownedFields(item, isOurs) };
  if (type.kind === 'Secret') return { ...live, data: {} };
  if (type.kind !== 'ConfigMap' || hasStateName(live)) return live;
  const { signature } = live.data;
  const annotations = live.annotations[APPLIED_TO] === undefined && signature === undefined ? {} : live.annotations;
  return { ...live, annotations, data: signature === undefined ? {} : { signature } };
}

export function liveOf(entry: SnapshotEntry): LiveObject {
  return entry instanceof WorkloadWrapper ? entry.live : entry;
}

/** The part of a cluster that a plan is made from. */
export class Snapshot {
  private readonly entries = new Map<string, SnapshotEntry>();
  /** The managed workloads and labelled members, by service and then by instance id. */
  private readonly instances = new Map<string, Map<string, Set<SnapshotEntry>>>();
  private readonly listings = new Map<string, KindListing>();
  /** The ConfigMaps that may hold a tree's state, by name and then by namespace. */
  private readonly state = new Map<string, Map<string | undefined, LiveObject>>();
  /** The records of revisions that are active, by their keys. */
  private readonly activeRecords = new Map<string, LiveObject>();
  /** The HPAs, by the key of what they scale and then by their own. */
  private readonly scalers = new Map<string, Map<string, LiveObject>>();
  private reads: Set<string> | undefined;
  private changedKeys: Set<string> | undefined;

  put(entry: SnapshotEntry): void {
    const key = keyOf(liveOf(entry));
    this.unindex(this.entries.get(key));
    this.entries.set(key, entry);
    this.changedKeys?.add(key);
    const live = liveOf(entry);
    if (live.type.kind === 'ConfigMap' && isActiveRecord(live)) this.activeRecords.set(key, live);
    else this.activeRecords.delete(key);
    if (live.type.kind === 'ConfigMap' && hasStateName(live))
      this.state.set(live.name, (this.state.get(live.name) ?? new Map()).set(live.namespace, live));
    const scaled = scaledKey(live);
    if (scaled) {
      this.scalers.set(scaled, (this.scalers.get(scaled) ?? new Map()).set(key, live));
      this.changedKeys?.add(scaled);
    }
    const owner = ownerOf(entry);
    if (!owner) return;
    const ofService = this.instances.get(owner.service) ?? new Map<string, Set<SnapshotEntry>>();
    this.instances.set(owner.service, ofService.set(owner.id, (ofService.get(owner.id) ?? new Set()).add(entry)));
    this.changedKeys?.add(serviceKey(owner.service));
  }

  remove(ref: ObjectRef): void {
    const key = keyOf(ref);
    this.unindex(this.entries.get(key));
    if (ref.type.kind === 'ConfigMap') this.state.get(ref.name)?.delete(ref.namespace);
    this.activeRecords.delete(key);
    if (this.entries.delete(key)) this.changedKeys?.add(key);
  }

  /** Records how the list of a kind went. `undefined` forgets the kind. */
  setListing(kind: KindName, listing: KindListing | undefined): void {
    if (listing) this.listings.set(groupKind(kind), listing);
    else this.listings.delete(groupKind(kind));
    this.changedKeys?.add(groupKind(kind));
  }

  /** `undefined` if the kind has not been listed, so that nothing is known of its objects. */
  listing(kind: KindName): KindListing | undefined {
    return this.read(this.listings, groupKind(kind));
  }

  entry(ref: ObjectRef): SnapshotEntry | undefined {
    return this.read(this.entries, keyOf(ref));
  }

  get(ref: ObjectRef): LiveObject | undefined {
    const entry = this.entry(ref);
    return entry && liveOf(entry);
  }

  /** The workload of that name, whether it is ours or not. */
  workload(ref: ObjectRef): WorkloadWrapper | undefined {
    const entry = this.entry(ref);
    return entry instanceof WorkloadWrapper ? entry : undefined;
  }

  /** The workloads that are labelled as this instance. There are two while it moves, and more in a shared cluster. */
  copiesOf(id: string): WorkloadWrapper[] {
    return this.entriesOf(id).filter(isManagedWorkload);
  }

  /** The other objects that are labelled as this instance's, and the PDBs that select its pods. */
  membersOf(id: string): LiveObject[] {
    return this.entriesOf(id)
      .filter((entry) => !isManagedWorkload(entry))
      .map(liveOf);
  }

  /** The HPAs that target the workload, whoever made them. */
  autoscalersOf({ type, namespace, name }: ObjectRef): LiveObject[] {
    return [...(this.read(this.scalers, scalerKey(type.kind, namespace, name))?.values() ?? [])];
  }

  instancesOf(service: string): string[] {
    this.reads?.add(serviceKey(service));
    return [...(this.instances.get(service)?.keys() ?? [])];
  }

  /** The ConfigMaps of state that have this name, in any namespace. */
  stateNamed(name: string): LiveObject[] {
    return [...(this.state.get(name)?.values() ?? [])];
  }

  eachActiveRecord(): Iterable<LiveObject> {
    return this.activeRecords.values();
  }

  services(): string[] {
    return [...this.instances.keys()];
  }

  all(kind: KindName): LiveObject[] {
    const found: LiveObject[] = [];
    const prefix = `${groupKind(kind)}/`;
    for (const [key, entry] of this.entries) if (key.startsWith(prefix)) found.push(liveOf(entry));
    return found;
  }

  managedWorkloads(): WorkloadWrapper[] {
    return [...this.eachManagedWorkload()];
  }

  *eachManagedWorkload(): Generator<WorkloadWrapper> {
    for (const ofService of this.instances.values()) {
      for (const entries of ofService.values()) for (const entry of entries) if (isManagedWorkload(entry)) yield entry;
    }
  }

  /** The workloads and members that are labelled as some instance's. */
  *eachLabelled(): Generator<LiveObject> {
    for (const ofService of this.instances.values()) {
      for (const entries of ofService.values()) for (const entry of entries) yield liveOf(entry);
    }
  }

  /** Runs `compute`, and notes what it reads. It must not use a method that goes through the whole snapshot. */
  record<T>(compute: () => T): { value: T; reads: Reads } {
    const reads = new Set<string>();
    this.reads = reads;
    try {
      return { value: compute(), reads };
    } finally {
      this.reads = undefined;
    }
  }

  objectsIn(reads: Reads): LiveObject[] {
    return [...reads].flatMap((key) => this.entries.get(key) ?? []).map(liveOf);
  }

  /** Text that changes whenever the answer to a read with this key does, and that another process can compare. */
  versionOf(key: string): string {
    if (key.startsWith(serviceKey(''))) {
      const ofService = [...(this.instances.get(key.slice(serviceKey('').length))?.values() ?? [])];
      return ofService
        .flatMap((entries) => Array.from(entries, (entry) => versionOf(liveOf(entry))))
        .sort()
        .join();
    }
    const scalers = this.scalers.get(key);
    if (scalers) return Array.from(scalers.values(), versionOf).sort().join();
    const entry = this.entries.get(key);
    if (entry) return versionOf(liveOf(entry));
    const listing = this.listings.get(key);
    return listing && 'type' in listing ? 'listed' : '';
  }

  /** The keys whose answers have changed since the last call. Nothing is noted before the first. */
  takeChangedKeys(): ReadonlySet<string> {
    const changed = this.changedKeys ?? new Set();
    this.changedKeys = new Set();
    return changed;
  }

  private read<T>(from: ReadonlyMap<string, T>, key: string): T | undefined {
    this.reads?.add(key);
    return from.get(key);
  }

  private entriesOf(id: string): SnapshotEntry[] {
    this.reads?.add(serviceKey(serviceOf(id)));
    return [...(this.instances.get(serviceOf(id))?.get(id) ?? [])];
  }

  private unindex(entry: SnapshotEntry | undefined): void {
    const scaled = entry && scaledKey(liveOf(entry));
    if (entry && scaled) {
      this.scalers.get(scaled)?.delete(keyOf(liveOf(entry)));
      if (this.scalers.get(scaled)?.size === 0) this.scalers.delete(scaled);
      this.changedKeys?.add(scaled);
    }
    const owner = entry && ownerOf(entry);
    const ofService = owner && this.instances.get(owner.service);
    if (!entry || !owner || !ofService) return;
    ofService.get(owner.id)?.delete(entry);
    if (ofService.get(owner.id)?.size === 0) ofService.delete(owner.id);
    if (ofService.size === 0) this.instances.delete(owner.service);
    this.changedKeys?.add(serviceKey(owner.service));
  }
}

/** An HPA's resource version changes with every new reading of its metrics, so it goes by all but its status. */
function versionOf({
  type,
  uid,
  resourceVersion,
  generation,
  labels,
  annotations,
  ownerReferences,
  deletionTimestamp,
  spec,
}: LiveObject): string {
  if (type !== RESOURCES.HorizontalPodAutoscaler) return `${uid}/${resourceVersion}/${generation}`;
  return JSON.stringify([uid, labels, annotations, ownerReferences, deletionTimestamp, spec]);
}

const serviceKey = remembering((service) => `service ${service}`);

function scalerKey(kind: unknown, namespace: string | undefined, name: unknown): string {
  return `scalers ${kind}/${namespace}/${name}`;
}

function scaledKey({ type, namespace, spec }: LiveObject): string | undefined {
  if (type.kind !== 'HorizontalPodAutoscaler') return undefined;
  return scalerKey(at(spec, 'scaleTargetRef', 'kind'), namespace, at(spec, 'scaleTargetRef', 'name'));
}

function isManagedWorkload(entry: SnapshotEntry): entry is WorkloadWrapper {
  return entry instanceof WorkloadWrapper && entry.isManaged;
}

function ownerOf(entry: SnapshotEntry): Identity | undefined {
  if (isManagedWorkload(entry)) return entry.identity;
  const live = liveOf(entry);
  if (live.annotations[APPLIED_TO] !== undefined) return identityOf(live.labels);
  if (!rowOf(live.type)?.patcher) return undefined;
  return identityOf(live.labels) ?? (live.type.kind === 'PodDisruptionBudget' ? selectedInstance(live) : undefined);
}
