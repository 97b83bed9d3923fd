import { setImmediate } from 'node:timers/promises';
import { ReadLog } from '../../config/read-log.js';
import { Selection } from '../../config/selector.js';
import type { Target } from '../../config/target.js';
import { readConsistently, readRun, serviceNames } from '../../config/tree.js';
import { bundlesIn } from '../../format/render.js';
import { ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { SYSTEM_CLOCK } from '../../timing.js';
import { refsOf } from '../../wrappers/secret.js';
import { hasSameFiles, hasSameObjects, settingsDigest } from '../cache/entries.js';
import type { CacheEntry, CacheFile } from '../cache/file.js';
import { inputFrom } from '../input.js';
import { ClusterReader, signaturesNeededBy } from './cluster.js';
import { Controls, stateRefs } from './controls.js';
import { baseLists, metadataLists, recordList, SECRET_LIST } from './lists.js';
import type { InProgress, PauseReader, Reading, ReadOptions } from './reading.js';
import { hasSecrets, readSecretsBy, seesNamedTree } from './reading.js';
import { assertSameScope } from './scope.js';
import type { ServiceSources } from './sources.js';
import { joinSources, partsOf, readServiceSources } from './sources.js';

// Reads for a pass that plans only some services: those of its shard, less those that the cache knows to be unchanged.

/** `undefined` if reading everything is as quick, or is needed. */
export function readNarrowly(
  client: KubeClient,
  options: ReadOptions,
  cache: CacheFile | undefined,
  readPause: PauseReader,
): Promise<Reading | undefined> {
  return readConsistently(options, async (root) => {
    const { run, problems, log } = readRun(root, options);
    assertSameScope(client, run);
    // Custom resources may collide with those of any service.
    if (partsOf(options, run).resources) return undefined;
    const zooKeeper = readPause(run);
    const reader = new ClusterReader(client, run, options);
    // The bounce budget needs the status of every workload.
    const lists = options.maxBouncing === undefined ? metadataLists(run, options) : baseLists(run, options);
    const listed = Promise.all(
      [...lists, recordList(run, 'active')].map((list) => reader.list(list, { complete: false })),
    );
    const inCluster = listed.then(() => readStateAndMembers(reader, run));
    inCluster.catch(() => undefined);

    const selection = new Selection([], options.shard);
    const names = serviceNames(root).filter((name) => selection.mayInclude(name));
    const isWorthIt = (known: readonly unknown[]): boolean =>
      options.shard !== undefined || known.length * 2 >= names.length;
    const candidates = await withSameFiles(names, cache, settingsDigest(log));
    if (!isWorthIt(candidates)) return undefined;
    const usesSecrets = candidates.some(({ steps }) => steps.some(({ subject }) => subject === 'secret'));
    await Promise.all([inCluster, usesSecrets && reader.list(SECRET_LIST).catch(ignoreForbidden)]);

    const { snapshot } = reader;
    if (!run.hasSettings && seesNamedTree(snapshot)) return undefined;
    const cluster = {
      snapshot,
      target: run,
      controls: new Controls(snapshot, run, (options.clock ?? SYSTEM_CLOCK).now(), await zooKeeper),
    };
    const confirmed = candidates.filter((entry) => hasSameObjects(entry, cluster));
    if (!isWorthIt(confirmed)) return undefined;

    const unchanged = new Map(confirmed.map((entry) => [entry.name, entry]));
    const folders = names.map((name) => asFolder(unchanged.get(name)) ?? readServiceSources(root, name, run, options));
    const hasInstances = confirmed.some(({ steps }) => steps.length > 0);
    const sources = joinSources({ root, run, problems, whole: false }, log, folders, options, hasInstances);
    const reading = { sources, selection, options, reader, zooKeeper };
    await completeServices(reading, unchanged);
    const input = await inputFrom(reading, snapshot, cluster.controls.now);
    await reader.listMembers(bundlesIn(input.services ?? []), []);
    return { sources, input, reader, unchanged };
  });
}

/** Services are checked in batches, which lets the cluster's lists arrive meanwhile. */
const BATCH = 50;

async function withSameFiles(
  names: readonly string[],
  cache: CacheFile | undefined,
  settings: string,
): Promise<CacheEntry[]> {
  const entries: CacheEntry[] = [];
  for (const [index, name] of cache?.entries.size ? names.entries() : []) {
    if (index % BATCH === 0) await setImmediate();
    const entry = cache?.entries.get(name);
    if (entry && hasSameFiles(entry, settings)) entries.push(entry);
  }
  return entries;
}

async function readStateAndMembers(reader: ClusterReader, target: Target): Promise<void> {
  const names = new Set(stateRefs(target).map(({ name }) => name));
  await reader.complete([...names].flatMap((name) => reader.snapshot.stateNamed(name)));
  await reader.listMembers([], []);
}

/** An unchanged service takes part only with the warnings about its files. */
function asFolder(entry: CacheEntry | undefined): ServiceSources | undefined {
  if (!entry) return undefined;
  const { name, problems } = entry;
  return {
    name,
    log: new ReadLog(),
    service: problems && { name, instances: [], problems, strayKeys: new Set() },
    secrets: undefined,
    resources: [],
  };
}

/** Reads in full the objects of the services that will be planned, also of those that have left the tree. */
async function completeServices(reading: InProgress, unchanged: ReadonlyMap<string, CacheEntry>): Promise<void> {
  const { sources, selection, reader } = reading;
  const { snapshot } = reader;
  const ids = snapshot
    .services()
    .filter((name) => selection.mayInclude(name) && !unchanged.has(name))
    .flatMap((name) => snapshot.instancesOf(name));
  const signatures = [
    ...sources.services.flatMap(signaturesNeededBy),
    ...(sources.secrets?.secrets.map((secret) => refsOf(secret).signature) ?? []),
  ];
  const completed = reader.complete([
    ...ids.flatMap((id) => [...snapshot.copiesOf(id).map(({ live }) => live), ...snapshot.membersOf(id)]),
    ...new Set(signatures.flatMap((ref) => snapshot.get(ref) ?? [])),
  ]);
  await Promise.all([
    completed,
    hasSecrets(sources) && readSecretsBy(() => reader.list(SECRET_LIST), reading, completed),
  ]);
}
