import PQueue from 'p-queue';
import type { LoadedInstance } from '../../config/instance.js';
import type { Service } from '../../config/service.js';
import type { Target } from '../../config/target.js';
import type { Bundle, Labels } from '../../format/bundle.js';
import { conventionFor } from '../../format/convention.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import { identityLabels } from '../../format/identity.js';
import { ALDENTE_LABEL, PAASTA_LABEL, paastaSelectorLabels } from '../../format/label-keys.js';
import { namespaceObjects } from '../../format/namespace.js';
import { renderService } from '../../format/render.js';
import type { ResourceKind } from '../../format/resources.js';
import { ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { Discovery } from '../../kube/discovery.js';
import type { ListQuery } from '../../kube/list.js';
import type { LiveObject } from '../../kube/live.js';
import type { KindName, ObjectRef, ResourceType } from '../../kube/resources.js';
import { groupKind, keyOf, RESOURCES } from '../../kube/resources.js';
import { fieldSelector, labelSelector } from '../../kube/selector.js';
import type { PlanOptions } from '../../options.js';
import type { SecretUse } from '../../secrets/file.js';
import { groupBy } from '../../values.js';
import { KINDS, refOf, rowOf } from '../../wrappers/kinds.js';
import { refsOf } from '../../wrappers/secret.js';
import { listWorkloads } from '../../wrappers/wrap.js';
import { appliedKinds } from '../plan/inventory.js';
import { locateMembers } from '../plan/members.js';
import type { PodNeeds } from '../plan/prerequisites.js';
import { definitionOf, whyInactive } from '../plan/resources.js';
import { recordRef } from '../revisions/record.js';
import { lacksContent, readContent, withContent } from './content.js';
import { inventoryRef, movableStateRefs, signatureRefs, stateRefs } from './controls.js';
import type { ListSource } from './lists.js';
import { baseKinds, failedListing, memberKinds, memberList, recordList, resourceList } from './lists.js';
import { entryOf, Snapshot } from './snapshot.js';

const READS_AT_ONCE = 32;
/** For more services than this, one list of all records is quicker. */
const MOST_SINGLE_RECORDS = 100;

/** Fills a snapshot, by lists or by single reads. It makes each request once, however often it is asked to. */
export class ClusterReader {
  readonly snapshot = new Snapshot();
  private readonly requests = new Map<string, Promise<void>>();
  private readonly queue = new PQueue({ concurrency: READS_AT_ONCE });
  private readonly discovery: Discovery;

  constructor(
    private readonly client: KubeClient,
    private readonly target: Target,
    private readonly options: PlanOptions = {},
  ) {
    this.discovery = new Discovery(client);
  }

  /**
   * Rejects unless the list was read in full. By default, a list of metadata is followed by the content that a plan
   * needs.
   */
  list({ type, query }: ListSource, { complete = true } = {}): Promise<void> {
    return this.once(`${groupKind(type)} ${JSON.stringify(query)}`, async () => {
      const { items } = await this.client.list(type, query, (item) => entryOf(type, item, this.options.adopt));
      for (const entry of complete ? await withContent(this.client, items, this.target) : items)
        this.snapshot.put(entry);
      this.snapshot.setListing(type, { type });
    });
  }

  /** Reads what a list that was not completed has left out of these objects. */
  async complete(objects: readonly LiveObject[]): Promise<void> {
    const byKind = groupBy(
      objects.filter((live) => lacksContent(live, this.target)),
      ({ type }) => type,
    );
    const read = async ([type, wanted]: [ResourceType, LiveObject[]]): Promise<void> => {
      const entries = await readContent(this.client, wanted, this.snapshot.all(type).length);
      for (const live of wanted) this.snapshot.remove(live);
      for (const entry of entries) this.snapshot.put(entry);
    };
    await Promise.all(Array.from(byKind, read));
  }

  get(ref: ObjectRef): Promise<void> {
    return this.once(keyOf(ref), async () => {
      const item = await this.queue.add(() => this.client.get(ref));
      if (item !== undefined) this.snapshot.put(entryOf(ref.type, item, this.options.adopt));
    });
  }

  /** Lists the kinds that may have members, and that no base list covers. */
  async listMembers(bundles: readonly Bundle[], primaries: readonly KindName[]): Promise<void> {
    const listed = new Set(baseKinds(this.target, this.options).map(({ type }) => groupKind(type)));
    const kinds = memberKinds(appliedKinds(bundles), this.snapshot, this.target).filter(
      (kind) => !listed.has(groupKind(kind)),
    );
    await this.forEachKind(kinds, async (kind) => this.list(await memberList(kind, this.discovery, primaries)));
  }

  async listResources(kind: ResourceKind): Promise<void> {
    // Otherwise the list itself tells, so the account needs no right to read CRDs.
    if (!kind.needsLabelledCrd) return this.forEachKind([kind.type], () => this.list(resourceList(kind)));
    await this.get(definitionOf(kind));
    if (!whyInactive(kind, this.snapshot)) await this.list(resourceList(kind));
  }

  async readState(): Promise<void> {
    await Promise.all(stateRefs(this.target).map((ref) => this.get(ref)));
  }

  /** State that is not in its place may be in an earlier `state_namespace`, unless a record shows that this is the one. */
  async findMisplacedState(services: readonly string[]): Promise<void> {
    const records = services.map((service) => recordRef(this.target, service));
    if (records.some((ref) => this.snapshot.get(ref))) return;
    const missing = [...movableStateRefs(this.target), ...records].filter((ref) => !this.snapshot.get(ref));
    const search = ({ type, name }: ObjectRef): Promise<void> =>
      this.list({ type, query: { fieldSelector: fieldSelector({ 'metadata.name': name }), cached: true } });
    await Promise.all(missing.map((ref) => search(ref).catch(ignoreForbidden)));
  }

  /** Reads the records of these services. Without the right to, they count as absent. */
  async readRecords(services: readonly string[]): Promise<void> {
    const reads =
      services.length > MOST_SINGLE_RECORDS
        ? [this.list(recordList(this.target, 'all'))]
        : services.map((service) => this.get(recordRef(this.target, service)));
    await Promise.all(reads.map((read) => read.catch(ignoreForbidden)));
  }

  /** Reads every workload of a service, since its revisions are judged as a whole. */
  async readWorkloadsOf(service: string): Promise<void> {
    const { keys } = conventionFor(this.target);
    const query = { labelSelector: labelSelector({ [keys.service]: service }), cached: true };
    const copies = await listWorkloads(this.client, query, this.target);
    await Promise.all(copies.map(({ ref }) => this.get(ref)));
  }

  async readSignatures(instances: readonly LoadedInstance[]): Promise<void> {
    await Promise.all(
      signaturesNeededBy({ name: '', instances, problems: [], strayKeys: new Set() }).map((ref) => this.get(ref)),
    );
  }

  async readPrerequisites({ namespace, needs }: PodNeeds): Promise<void> {
    const objects = [
      ...namespaceObjects(namespace, this.target),
      ...(needs.serviceAccount ? [needs.serviceAccount] : []),
    ];
    await Promise.all(objects.map((object) => this.get(refOf(object))));
  }

  /** Reads one secret by lists, since a `get` would fetch its value. */
  async readSecret(use: SecretUse): Promise<void> {
    const { secret, signature } = refsOf(use);
    const named = ({ namespace, name }: ObjectRef): ListQuery => ({
      namespace,
      fieldSelector: fieldSelector({ 'metadata.name': name }),
    });
    await Promise.all([
      this.list({ type: secret.type, query: { ...named(secret), metadataOnly: true } }),
      this.list({ type: signature.type, query: named(signature) }),
    ]);
  }

  /** Reads one instance's objects. The cost of that doesn't grow with the fleet. */
  async readInstance(bundle: Bundle): Promise<void> {
    const { primary, members, needs } = bundle;
    const identities = [
      paastaSelectorLabels(bundle),
      ...(this.target.edition === 2 ? [identityLabels(this.target, bundle)] : []),
    ];
    const readCopies = async (labels: Labels): Promise<unknown> => {
      // The server's cache is asked only where else the instance is. What is there is then read afresh.
      const query = { labelSelector: labelSelector(labels), cached: true };
      const copies = await listWorkloads(this.client, query, this.target);
      return Promise.all(copies.map(({ ref }) => this.readObjectsNamed(ref)));
    };
    const namespaces = new Set([bundle.namespace, ...members.flatMap(({ metadata }) => metadata.namespace ?? [])]);
    await Promise.all([
      this.readMembers(bundle),
      // Someone else's HPA may have any name.
      primary &&
        conventionFor(this.target).hasFreeNames &&
        this.list({ type: RESOURCES.HorizontalPodAutoscaler, query: { namespace: bundle.namespace } }),
      ...Array.from(namespaces, (namespace) => this.readPrerequisites({ namespace, needs })),
      ...(primary ? [this.readObjectsNamed(refOf(primary)), ...identities.map(readCopies)] : []),
    ]);
  }

  /** Reads enough for `assertRightCluster`: the first of its kinds of witness that the cluster has. */
  async readSample(): Promise<void> {
    const { cluster, tree } = this.target;
    const editions = this.target.edition === 2 ? [ALDENTE_LABEL, PAASTA_LABEL] : [PAASTA_LABEL, ALDENTE_LABEL];
    const here = editions.map((keys) => `${labelSelector({ [keys.cluster]: cluster })},${keys.configSha}`);
    const anywhere = editions.map((keys) => `${keys.cluster},${keys.configSha}`);
    const ofTree = tree === undefined ? `!${ALDENTE_LABEL.tree}` : labelSelector({ [ALDENTE_LABEL.tree]: tree });
    const isSettled = (): boolean =>
      this.snapshot
        .managedWorkloads()
        .some((workload) => workload.cluster === cluster && workload.identity?.tree === tree);
    const selectors = [...here, ...anywhere];
    for (const selector of [...selectors.map((each) => `${each},${ofTree}`), ...selectors]) {
      if (isSettled()) return;
      const sample = await listWorkloads(this.client, { labelSelector: selector, first: 5 }, this.target);
      for (const workload of sample) if (!this.requests.has(keyOf(workload.ref))) this.snapshot.put(workload);
      if (sample.some(({ isManaged }) => isManaged)) return;
    }
  }

  private async readObjectsNamed({ namespace, name }: ObjectRef): Promise<void> {
    const types = baseKinds(this.target, this.options).flatMap(({ type }) =>
      rowOf(type)?.wrap || rowOf(type)?.patcher ? type : [],
    );
    await Promise.all(types.map((type) => this.get({ type, namespace, name })));
  }

  private async readMembers(bundle: Bundle): Promise<void> {
    await this.get(inventoryRef(this.target));
    const selector = labelSelector(identityLabels(this.target, bundle));
    // In edition 2, an HPA, a PDB or a Service may have any name.
    const patched = this.target.edition === 2 ? KINDS.flatMap(({ type, patcher }) => (patcher ? type : [])) : [];
    const own = [...appliedKinds([bundle]), ...patched];
    // Manifests are deleted only by a pass over the whole tree, so the kinds of other services' are of no concern.
    const kinds = memberKinds(own, this.snapshot, this.target).filter(
      (kind) => rowOf(kind) || own.some((each) => groupKind(each) === groupKind(kind)),
    );
    await this.forEachKind(kinds, async (kind) => {
      const { type, query } = await memberList(kind, this.discovery, patched);
      await this.list({ type, query: { ...query, labelSelector: selector } });
    });
    // A stranger may have the name of a member that is still to be created.
    const members = locateMembers(bundle, { snapshot: this.snapshot, target: this.target });
    await Promise.all(members.filter(({ live }) => !live).map(({ ref }) => this.get(ref)));
  }

  private async forEachKind(kinds: readonly KindName[], read: (kind: KindName) => Promise<void>): Promise<void> {
    await Promise.all(
      kinds.map((kind) =>
        read(kind).catch((error: unknown) => this.snapshot.setListing(kind, failedListing(kind, error))),
      ),
    );
  }

  private once(key: string, request: () => Promise<void>): Promise<void> {
    const started = this.requests.get(key) ?? request();
    this.requests.set(key, started);
    // The caller may fail on the tree, and never get to wait for this.
    started.catch(() => {});
    return started;
  }
}

/** The signatures that rendering will ask for, which this finds by rendering once without them. */
export function signaturesNeededBy(service: Service): ObjectRef[] {
  return signatureRefs(renderService(service, EMPTY_CLUSTER));
}
