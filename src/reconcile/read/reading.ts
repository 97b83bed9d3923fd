import type { LoadedInstance } from '../../config/instance.js';
import { MANIFESTS } from '../../config/loaded.js';
import { Selection } from '../../config/selector.js';
import { hasNoErrors } from '../../config/service.js';
import type { Run } from '../../config/target.js';
import { NO_NEEDS } from '../../format/bundle.js';
import { bundlesIn } from '../../format/render.js';
import { ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { KindName } from '../../kube/resources.js';
import { RESOURCES } from '../../kube/resources.js';
import type { WantedSecret } from '../../secrets/wanted.js';
import type { Clock } from '../../timing.js';
import { emptySecret, refsOf } from '../../wrappers/secret.js';
import type { CacheEntry } from '../cache/file.js';
import { inputFrom } from '../input.js';
import type { PlanInput } from '../plan/context.js';
import { recordIn } from '../plan/deploy.js';
import { kinOf } from '../plan/family.js';
import { whyInactive } from '../plan/resources.js';
import { isActive } from '../revisions/history.js';
import { ClusterReader } from './cluster.js';
import { controlsRef } from './controls.js';
import { baseLists, failedListing, listsForSecrets, recordList, SECRET_LIST } from './lists.js';
import { assertSameScope } from './scope.js';
import type { Snapshot } from './snapshot.js';
import { entryOf } from './snapshot.js';
import type { SourceOptions, Sources } from './sources.js';
import { readSources } from './sources.js';
import { assertMatched } from './tree.js';
import type { ZooKeeperPause } from './zookeeper.js';
import { readZooKeeperPause } from './zookeeper.js';

// Reads the tree and the cluster for one pass, in the way that takes the fewest requests.

/** Up to this many named instances and their secrets are read one by one. For more, lists take fewer requests. */
const FEW = { instances: 10, secrets: 30 };

export interface ReadOptions extends SourceOptions {
  /** Nothing will be written, so the run can do without the right to list Secrets. */
  readonly dryRun?: boolean | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly wait?: boolean | undefined;
  readonly clock?: Clock | undefined;
  readonly isOutOfTime?: boolean | undefined;
  readonly onlyGoesBack?: boolean | undefined;
}

export interface Reading {
  readonly sources: Sources;
  readonly input: PlanInput;
  readonly reader: ClusterReader;
  /** The services that are left out because nothing has changed, if the reading is of only some. */
  readonly unchanged?: ReadonlyMap<string, CacheEntry> | undefined;
}

/** Reads ZooKeeper's pause once, however often a pass reads the tree. */
export type PauseReader = (run: Run) => Promise<ZooKeeperPause> | undefined;

export function pauseReader({ only, onlyDeletes, signal }: ReadOptions): PauseReader {
  let pause: Promise<ZooKeeperPause> | undefined;
  return ({ settings }) => {
    if (!only && !onlyDeletes) pause ??= readZooKeeperPause(settings, signal);
    return pause;
  };
}

export async function readForPass(
  client: KubeClient,
  options: ReadOptions,
  readPause: PauseReader = pauseReader(options),
): Promise<Reading> {
  const selection = new Selection(options.selectors ?? [], options.shard);
  // A budget is counted over the whole fleet.
  const mayBeFew = selection.services !== undefined && options.maxBouncing === undefined && !options.readsAll;
  let early: ClusterReader | undefined;

  const sources = await readSources(options, selection, (run) => {
    assertSameScope(client, run);
    early = new ClusterReader(client, run, options);
    // The lists are on their way while the files are parsed.
    if (!mayBeFew && !options.only) for (const list of baseLists(run, options)) void early.list(list);
    void readPause(run);
  });
  assertMatched(sources, selection, options);
  const reader = early ?? new ClusterReader(client, sources.run, options);
  const selected = sources.services
    .flatMap(({ instances }) => instances)
    .filter((instance) => selection.includes(instance));
  const isFew = mayBeFew && selected.length <= FEW.instances && (sources.secrets?.secrets.length ?? 0) <= FEW.secrets;
  const reading = { sources, selection, options, reader, zooKeeper: readPause(sources.run) };
  const read = options.only ? readOnePart(reading) : isFew ? readNamed(reading, selected) : readFleet(reading);
  const [input] = await Promise.all([read, readResources(reading, isFew || options.only !== undefined)]);
  // Only the whole tree and the whole fleet can tell whether this is a named tree that has lost its settings.
  if (!sources.whole && !sources.run.hasSettings && seesNamedTree(reader.snapshot))
    return readForPass(client, { ...options, readsAll: true }, readPause);
  return { sources, input, reader };
}

export interface InProgress {
  readonly sources: Sources;
  readonly selection: Selection;
  readonly options: ReadOptions;
  readonly reader: ClusterReader;
  readonly zooKeeper: Promise<ZooKeeperPause> | undefined;
}

async function readFleet(reading: InProgress): Promise<PlanInput> {
  const { sources, options, reader } = reading;
  const lists = baseLists(sources.run, options);
  const complete = Promise.all([...lists, recordList(sources.run, 'active')].map((list) => reader.list(list)));
  // Rendering needs only the ConfigMaps, so it goes on while the rest arrives. Planning secrets needs more.
  const configMaps = lists.filter(({ type }) => type.kind === 'ConfigMap').map((list) => reader.list(list));
  await (hasSecrets(sources)
    ? Promise.all([complete, readSecretsBy(() => reader.list(SECRET_LIST), reading, complete)])
    : Promise.race([complete, ...configMaps]));
  const input = await inputFrom(reading, reader.snapshot);
  await Promise.all([complete, reader.listMembers(bundlesIn(input.services ?? []), resourceTypes(sources))]);
  return input;
}

async function readNamed(reading: InProgress, selected: readonly LoadedInstance[]): Promise<PlanInput> {
  const { sources, selection, options, reader } = reading;
  const secrets = sources.secrets?.secrets ?? [];
  const signatures = Promise.all(secrets.map((secret) => reader.get(refsOf(secret).signature)));
  await Promise.all([
    reader.readState(),
    reader.readRecords(sources.services.map(({ name }) => name)),
    reader.readSignatures(selected),
    signatures,
    readSecretsBy(() => Promise.all(secrets.map((secret) => reader.readSecret(secret))), reading, signatures),
    ...secrets.map(({ namespace }) => reader.readPrerequisites({ namespace, needs: NO_NEEDS })),
  ]);
  // A deploy that is under way is of the whole service, and any of its instances may have to go back.
  const busy = sources.services.filter(({ name }) =>
    isActive(recordIn({ snapshot: reader.snapshot, target: sources.run }, name).history),
  );
  const withManifests = sources.services.filter(({ instances }) =>
    instances.some(({ instance }) => instance === MANIFESTS),
  );
  await reader.readSignatures([...busy, ...withManifests].flatMap(({ instances }) => instances));
  const input = await inputFrom(reading, reader.snapshot);
  const bundles = (input.services ?? []).flatMap((service) => {
    const named = bundlesIn([service]).filter(
      (bundle) => selection.includes(bundle) || busy.some(({ name }) => name === service.name),
    );
    return [...new Set([...named, ...named.flatMap((bundle) => kinOf(bundle, service))])];
  });
  await Promise.all([
    ...bundles.map((bundle) => reader.readInstance(bundle)),
    // An instance whose config has errors may have a migration that its siblings must wait for.
    ...[...busy, ...(input.services ?? []).filter((service) => !hasNoErrors(service))].map(({ name }) =>
      reader.readWorkloadsOf(name),
    ),
    reader.findMisplacedState(sources.services.map(({ name }) => name)),
  ]);
  if (!options.sharedCluster) await reader.readSample();
  return input;
}

/** Reads for `secrets sync` and `resources sync`, whose accounts may have no other rights. */
async function readOnePart(reading: InProgress): Promise<PlanInput> {
  const { sources, options, reader } = reading;
  if (hasSecrets(sources)) {
    const others = Promise.all(listsForSecrets(sources.run, options).map((list) => reader.list(list)));
    await Promise.all([others, readSecretsBy(() => reader.list(SECRET_LIST), reading, others)]);
  }
  if (sources.resources) await reader.get(controlsRef(sources.run)).catch(ignoreForbidden);
  return inputFrom(reading, reader.snapshot);
}

async function readResources({ sources, reader }: InProgress, withNamespaces: boolean): Promise<void> {
  await Promise.all(
    (sources.resources ?? []).map(async ({ kind, services }) => {
      await reader.listResources(kind);
      const isActive = whyInactive(kind, reader.snapshot) === undefined;
      const ofBundles = services.flatMap(({ instances }) =>
        instances.flatMap((instance) => (instance.status === 'ok' ? instance.bundle.namespace : [])),
      );
      const namespaces = isActive && withNamespaces ? new Set(ofBundles) : [];
      await Promise.all(
        Array.from(namespaces, (namespace) => reader.readPrerequisites({ namespace, needs: NO_NEEDS })),
      );
    }),
  );
}

/** A dry run that may not list Secrets goes by the signatures, once `signatures` has read them. */
export async function readSecretsBy(
  read: () => Promise<unknown>,
  { sources, options, reader }: InProgress,
  signatures: Promise<unknown>,
): Promise<void> {
  try {
    await read();
  } catch (error) {
    // Edition 2 syncs secrets unasked, so an account that may not do that fails only the secrets and their users.
    if (!options.dryRun && (sources.run.edition === 1 || options.only)) throw error;
    ignoreForbidden(error);
    if (!options.dryRun) return reader.snapshot.setListing(RESOURCES.Secret, failedListing(RESOURCES.Secret, error));
    await signatures;
    assumeSecrets(sources.secrets?.secrets ?? [], reader.snapshot);
  }
}

/** Takes each Secret to be there if its signature is. */
export function assumeSecrets(secrets: readonly WantedSecret[], snapshot: Snapshot): void {
  snapshot.setListing(RESOURCES.Secret, { type: RESOURCES.Secret });
  for (const secret of secrets) {
    if (snapshot.get(refsOf(secret).signature)) snapshot.put(entryOf(RESOURCES.Secret, emptySecret(secret)));
  }
}

export function hasSecrets({ secrets }: Sources): boolean {
  return (secrets?.secrets.length ?? 0) > 0;
}

export function resourceTypes({ resources = [] }: Sources): KindName[] {
  return resources.map(({ kind }) => kind.type);
}

export function seesNamedTree(snapshot: Snapshot): boolean {
  return snapshot.managedWorkloads().some(({ identity }) => identity?.tree !== undefined);
}
