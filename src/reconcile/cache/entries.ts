import { hash } from 'node:crypto';
import { resolve } from 'node:path';
import stableStringify from 'fast-json-stable-stringify';
import { contentAt } from '../../config/disk.js';
import type { ReadLog } from '../../config/read-log.js';
import { hasNoErrors } from '../../config/service.js';
import { chooseProfile } from '../../config/settings.js';
import { soaDirOf } from '../../config/tree.js';
import type { KubeClient } from '../../kube/client.js';
import { keyOf, refTo } from '../../kube/resources.js';
import { groupBy } from '../../values.js';
import { refsOf } from '../../wrappers/secret.js';
import type { ServicePlan } from '../memo.js';
import type { PlanInput } from '../plan/context.js';
import { holdOn } from '../plan/hold.js';
import type { Step } from '../plan/step.js';
import { inventoryRef, signatureRefs } from '../read/controls.js';
import type { Reading, ReadOptions } from '../read/reading.js';
import type { ServiceSources } from '../read/sources.js';
import type { CacheEntry, IdleStep } from './file.js';
import { CacheFile, parseIdleStep } from './file.js';

// What makes "this service was unchanged" still true: the same settings, files, controls and live objects.

type Result = Pick<CacheEntry, 'name' | 'problems' | 'steps'>;

/** The file is `undefined` if the run has no cache, or has flags under which an idle service still takes work. */
export function openCache(client: KubeClient, options: ReadOptions): CacheFile | undefined {
  const { cacheDir, cluster, eks, shard, switchProfile, syncSecrets, prune, onlyDeletes } = options;
  if (cacheDir === undefined || options.wait || options.repairDrift || options.serverDryRun || !isOfWholeTree(options))
    return undefined;
  const tree = [resolve(soaDirOf(options)), soaDirOf(options), chooseProfile(options)];
  const flags = [eks, switchProfile, syncSecrets, prune === false, onlyDeletes].map(Boolean);
  return new CacheFile(cacheDir, [client.server, cluster, tree, shard, flags]);
}

export function isOfWholeTree({ selectors = [], only, adopt, readsAll }: ReadOptions): boolean {
  return selectors.length === 0 && !only && !adopt && !readsAll;
}

function digest(parts: readonly unknown[]): string {
  return hash('sha256', JSON.stringify(parts), 'base64url');
}

export function settingsDigest(settings: ReadLog): string {
  return digest([...settings.contents]);
}

function filesDigest(
  { name, problems, steps }: Result,
  settings: string,
  contents: Iterable<readonly [string, string | undefined]>,
): string {
  return digest([stableStringify([name, problems, steps]), settings, ...contents]);
}

function objectsDigest(
  { steps, objects }: Pick<CacheEntry, 'steps' | 'objects'>,
  { snapshot, controls, target }: Cluster,
): string {
  const ofInstances = steps.map(({ id }) => [
    controls.override(id),
    controls.scale(id),
    controls.hold(id),
    controls.earlierHold(id),
  ]);
  const versions = [keyOf(inventoryRef(target)), ...objects].map((key) => `${key} ${snapshot.versionOf(key)}`);
  return digest([controls.isAutoscalingPaused(), ofInstances, versions.join()]);
}

type Cluster = Pick<PlanInput, 'snapshot' | 'controls' | 'target'>;

export function hasSameFiles(entry: CacheEntry, settings: string): boolean {
  return (
    entry.filesDigest ===
    filesDigest(
      entry,
      settings,
      entry.files.map((path) => [path, contentAt(path)]),
    )
  );
}

export function hasSameObjects(entry: CacheEntry, cluster: Cluster): boolean {
  return entry.objectsDigest === objectsDigest(entry, cluster);
}

/** The entries for the services that were just planned, and have nothing to do. */
export function idleServices(
  { sources, input, unchanged }: Reading,
  services: ReadonlyMap<string, ServicePlan>,
): CacheEntry[] {
  const settings = settingsDigest(sources.logs.settings);
  const secrets = groupBy(input.secrets ?? [], ({ id }) => id);
  return sources.folders
    .filter(({ name }) => input.selection.mayInclude(name) && !unchanged?.has(name))
    .flatMap((folder) => {
      // A folder with no instances, such as `_shared`, stays idle for as long as nothing in the cluster is labelled for it.
      const { steps, ...read } = services.get(folder.name) ?? {
        steps: [],
        service: undefined,
        reads: input.snapshot.record(() => input.snapshot.instancesOf(folder.name)).reads,
      };
      const ofSecrets = folder.secrets?.secrets.flatMap(({ id }) => secrets.get(id) ?? []) ?? [];
      return entryFor(folder, { ...read, steps: [...steps, ...ofSecrets] }, settings, input) ?? [];
    });
}

/** `undefined` unless there is nothing to do or to say about the service, beyond the warnings about its files. */
function entryFor(
  folder: ServiceSources,
  planned: Pick<ServicePlan, 'steps' | 'reads' | 'service'>,
  settings: string,
  input: PlanInput,
): CacheEntry | undefined {
  const { name, log, service, secrets } = folder;
  const all = planned.steps;
  const steps = all.flatMap((step) => (holdOn(step.id, input) ? [] : (asIdle(step) ?? [])));
  if (steps.length < all.length || secrets?.failures.length || (service && !hasNoErrors(service))) return undefined;

  const ofSecrets = secrets?.secrets.flatMap((secret) => Object.values(refsOf(secret))) ?? [];
  const objects = [...new Set([...planned.reads, ...[...signatureRefs(planned.service), ...ofSecrets].map(keyOf)])];
  const result = { name, problems: service && [...service.problems], steps };
  return {
    ...result,
    files: [...log.contents.keys()],
    objects,
    filesDigest: filesDigest(result, settings, log.contents),
    objectsDigest: objectsDigest({ steps, objects }, input),
  };
}

function asIdle(step: Step): IdleStep | undefined {
  const { subject, id, target, problems, drift, warnings, questions } = step;
  if (
    step.progress ||
    step.type === 'change' ||
    step.type === 'invalid' ||
    drift?.length ||
    warnings?.length ||
    questions?.length
  )
    return undefined;
  return parseIdleStep({
    subject,
    id,
    target: target && [target.type.kind, target.namespace, target.name],
    skipped: step.type === 'withheld' ? [step.cause, step.reason] : undefined,
    problems: problems?.length ? problems : undefined,
  });
}

export function stepsOf({ steps }: CacheEntry): Step[] {
  return steps.map(({ subject, id, target, skipped, problems }): Step => {
    const about = { subject, id, target: target && refTo(...target), problems };
    return skipped
      ? { type: 'withheld', ...about, cause: skipped[0], reason: skipped[1] }
      : { type: 'unchanged', ...about };
  });
}
