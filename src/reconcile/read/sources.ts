import { setImmediate } from 'node:timers/promises';
import type { Folder } from '../../config/folder.js';
import { keyError } from '../../config/key-problem.js';
import type { ResourceService } from '../../config/paasta/resources.js';
import { readResourceService } from '../../config/paasta/resources.js';
import { ReadLog } from '../../config/read-log.js';
import type { Selection } from '../../config/selector.js';
import type { Service } from '../../config/service.js';
import { readService } from '../../config/service.js';
import type { Run } from '../../config/target.js';
import type { Tree } from '../../config/tree.js';
import { assertHasCluster, assertMentionsCluster, readConsistently, readRun, serviceNames } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import type { KindResources, ResourceKind } from '../../format/resources.js';
import { renderResources, resourceKinds } from '../../format/resources.js';
import type { PassOptions } from '../../options.js';
import { environmentOf, hasEnvironment } from '../../secrets/environments.js';
import type { TreeSecrets } from '../../secrets/wanted.js';
import { mergeSecrets } from '../../secrets/wanted.js';
import { Checkout } from './checkout.js';
import type { SecretSyncFlags } from './secret-uses.js';
import { readServiceSecrets } from './secret-uses.js';

// What a pass reads from the tree: instances, secrets and custom resources.

export interface SourceOptions extends PassOptions, SecretSyncFlags {
  /** `secrets sync` and `resources sync` are passes over this part alone. */
  readonly only?: 'secrets' | 'resources' | undefined;
  /** Secrets and custom resources are read where the settings provide for them, and it is no error if they don't. */
  readonly isLenient?: boolean | undefined;
  /** Every service is read, even if the selectors name only a few. */
  readonly readsAll?: boolean | undefined;
}

export interface TreeParts {
  readonly instances: boolean;
  readonly secrets: boolean;
  readonly resources: boolean;
}

export function partsOf(
  { only, syncSecrets = false, syncResources = false, onlyDeletes }: SourceOptions,
  run: Run,
): TreeParts {
  if (only) return { instances: false, secrets: only === 'secrets', resources: only === 'resources' };
  const hasKinds = run.settings.keys.kubernetes_custom_resources.length > 0;
  return {
    instances: true,
    secrets: (syncSecrets || run.edition === 2) && !onlyDeletes,
    resources: syncResources || (run.edition === 2 && hasKinds),
  };
}

/** One version of the tree. A part that is `undefined` is not in this run. */
export interface Sources extends Tree {
  readonly parts: TreeParts;
  readonly checkout: Checkout;
  /** The files that the settings and each service were read from. */
  readonly logs: { readonly settings: ReadLog; readonly services: ReadonlyMap<string, ReadLog> };
  readonly folders: readonly ServiceSources[];
  readonly secrets: TreeSecrets | undefined;
  readonly resources: readonly KindResources[] | undefined;
}

export interface ServiceSources {
  readonly name: string;
  readonly log: ReadLog;
  readonly service: Service | undefined;
  readonly secrets: TreeSecrets | undefined;
  /** There is one for each of `resourceKinds`. */
  readonly resources: readonly ResourceService[];
}

export function readServiceSources(root: Folder, name: string, run: Run, options: SourceOptions): ServiceSources {
  const parts = partsOf(options, run);
  const { value, log } = ReadLog.of(() => {
    const service = parts.instances ? readService(root, name, run) : undefined;
    return {
      service,
      secrets: parts.secrets && hasEnvironment(run) ? readServiceSecrets(root, name, run, options, service) : undefined,
      resources: parts.resources
        ? resourceKinds(run).map(({ settings }) => readResourceService(root, name, run, settings))
        : [],
    };
  });
  return { name, log, ...value };
}

/** Whether the files that a step was planned from still have the content that was read. */
export function areFilesCurrent({ root, logs }: Sources, service: string): boolean {
  return logs.settings.isCurrent() && (logs.services.get(service)?.isCurrent() ?? !root.hasNow(service));
}

/** Throws if the tree has nothing for this run, which is far more often a mistake than a wish to delete everything. */
export function joinSources(
  head: Omit<Tree, 'services'>,
  settings: ReadLog,
  folders: readonly ServiceSources[],
  options: SourceOptions,
  hasOtherInstances = false,
): Sources {
  const { root, run } = head;
  const parts = partsOf(options, run);
  const services = folders.flatMap(({ service }) => service ?? []);
  if (!parts.instances) assertMentionsCluster(root, run);
  else if (!hasOtherInstances) assertHasCluster(root, run, services);
  if (parts.secrets && !options.isLenient) environmentOf(run);
  if (options.only === 'resources' && !options.isLenient) assertListsKinds(run);
  const ofKind = (kind: ResourceKind, index: number): KindResources =>
    renderResources(
      kind,
      folders.flatMap(({ resources }) => resources[index] ?? []),
    );
  return {
    ...head,
    parts,
    checkout: new Checkout(root.realPath),
    folders,
    logs: { settings, services: new Map(folders.map(({ name, log }) => [name, log])) },
    services,
    secrets: parts.secrets ? mergeSecrets(folders.flatMap(({ secrets }) => secrets ?? [])) : undefined,
    resources: parts.resources ? resourceKinds(run).map(ofKind) : undefined,
  };
}

export function assertListsKinds({ settings }: Run): void {
  if (settings.keys.kubernetes_custom_resources.length > 0) return;
  throw keyError(settings, ['kubernetes_custom_resources'], 'no kind is listed', 'Add one to the settings.');
}

/** Reads as much of the tree as the selection needs. `onRun` is told the settings before any service is read. */
export function readSources(
  options: SourceOptions,
  selection: Selection,
  onRun?: (run: Run) => void,
): Promise<Sources> {
  return readConsistently(options, async (root) => {
    const { run, problems, log } = readRun(root, options);
    onRun?.(run);
    if (options.adopt && run.edition === 1)
      throw new UserError('--adopt needs edition 2', 'Make the tree with "aldente import", which writes that edition.');
    // Custom resources and shared secrets may collide with those of any service.
    const parts = partsOf(options, run);
    const named = parts.instances && !parts.resources && !options.readsAll ? selection.services : undefined;
    const folders: ServiceSources[] = [];
    for (const name of named ?? serviceNames(root)) {
      folders.push(readServiceSources(root, name, run, options));
      // Lets the cluster's lists arrive while files are parsed.
      await setImmediate();
    }
    return joinSources({ root, run, problems, whole: named === undefined }, log, folders, options);
  });
}
