import { cpSync, existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Folder } from '../../config/folder.js';
import { SHARED_FOLDER } from '../../config/loaded.js';
import { readService } from '../../config/service.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { Run } from '../../config/target.js';
import { clustersOf, readRun, serviceNames } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import type { RenderedService } from '../../format/render.js';
import { renderService } from '../../format/render.js';
import { assertClusterName } from '../../offline/clusters.js';
import type { Fields } from '../../values.js';
import { defined } from '../objects.js';
import type { FileChanges } from './write.js';
import { changeFiles } from './write.js';
import { configText } from './yaml.js';

export interface DestinationOptions {
  readonly dir: string;
  readonly cluster: string | undefined;
  readonly tree: string | undefined;
  readonly context: string | undefined;
}

export interface Destination {
  readonly run: Run;
  /** What `aldente.yaml` will say. `undefined` if the tree has that file already. */
  readonly settings: Fields | undefined;
  /** The root is `undefined` if there is no such folder yet. */
  readonly root: Folder | undefined;
  readonly services: readonly RenderedService[];
}

/** A tree's own settings, or `undefined` if there is no tree there yet. */
export function existingRun({ dir, cluster, tree }: DestinationOptions): Run | undefined {
  const root = openIfThere(dir);
  if (!root || (!root.has(SETTINGS_FILE) && clustersOf(root, 'kubernetes').length === 0)) return undefined;
  const { run } = readRun(root, { soaDir: dir, cluster, profile: 'standalone' });
  if (run.edition !== 2)
    throw new UserError(
      `${dir} is not a tree of edition 2, which is what an import writes`,
      'Name another folder with -d.',
    );
  if (tree !== undefined && tree !== run.tree)
    throw new UserError(
      `The tree in ${dir} is named ${run.tree}, and not ${tree}`,
      'Leave out --tree, or name another folder with -d.',
    );
  return run;
}

export function openDestination(options: DestinationOptions, existing: Run | undefined, tree: string): Destination {
  const root = openIfThere(options.dir);
  if (existing && root)
    return { run: existing, settings: undefined, root, services: renderTreeServices(root, existing) };
  const { cluster = 'prod', context } = options;
  assertClusterName(cluster);
  const settings = { edition: 2, tree, clusters: { [cluster]: defined({ context }) } };
  const files = new Map([[SETTINGS_FILE, configText(settings, 1)]]);
  const run = withStagedTree({ files, removed: [] }, undefined, [], (staged) => runIn(staged, cluster));
  return { run, settings, root, services: [] };
}

function openIfThere(dir: string): Folder | undefined {
  return existsSync(dir) ? Folder.open(dir, 'as-typed') : undefined;
}

function renderTreeServices(root: Folder, run: Run, names = serviceNames(root)): RenderedService[] {
  return names.flatMap((name) => {
    const service = root.has(name) ? readService(root, name, run) : undefined;
    return service ? renderService(service, EMPTY_CLUSTER) : [];
  });
}

export function renderServicesIn(root: Folder, cluster: string, names: string[]): RenderedService[] {
  return renderTreeServices(root, runIn(root, cluster), names);
}

function runIn(root: Folder, cluster: string): Run {
  return readRun(root, { soaDir: root.path, cluster, profile: 'standalone', isLenient: true }).run;
}

/** Reads the tree as it will be after the changes, from a temporary folder. Of its services, that has only `services`. */
export function withStagedTree<T>(
  changes: FileChanges,
  existing: Folder | undefined,
  services: readonly string[],
  read: (root: Folder) => T,
): T {
  const dir = mkdtempSync(join(tmpdir(), 'aldente-import-'));
  try {
    for (const name of [SETTINGS_FILE, SHARED_FOLDER, ...services])
      if (existing?.has(name)) cpSync(existing.pathOf(name), join(dir, name), { recursive: true, dereference: true });
    changeFiles(dir, changes);
    return read(Folder.open(dir, 'as-typed'));
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
