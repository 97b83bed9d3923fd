// This file has the tree that an import makes, or adds to.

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
import { writeNewFiles } from './write.js';
import { configText } from './yaml.js';

export interface DestinationOptions {
  readonly dir: string;
  readonly cluster: string | undefined;
  readonly tree: string | undefined;
  readonly context: string | undefined;
}

export interface Destination {
  readonly run: Run;
  /** This is what `aldente.yaml` will say. `undefined` if the tree has that file already. */
  readonly settings: Fields | undefined;
  /** The root is `undefined` if there is no such folder yet. */
  readonly root: Folder | undefined;
  readonly services: readonly RenderedService[];
}

/** This gives a tree's own settings, or `undefined` if there is no tree there yet. */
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
  const run = withStagedTree(
    new Map([[SETTINGS_FILE, configText(settings, 1)]]),
    undefined,
    cluster,
    (_, staged) => staged,
  );
  return { run, settings, root, services: [] };
}

function openIfThere(dir: string): Folder | undefined {
  return existsSync(dir) ? Folder.open(dir, 'as-typed') : undefined;
}

export function renderTreeServices(root: Folder, run: Run): RenderedService[] {
  return serviceNames(root).flatMap((name) => {
    const service = readService(root, name, run);
    return service ? renderService(service, EMPTY_CLUSTER) : [];
  });
}

/**
 * This reads the tree as it will be once `files` are in it, from a temporary folder. That has only the services that
 * gain a file.
 */
export function withStagedTree<T>(
  files: ReadonlyMap<string, string>,
  existing: Folder | undefined,
  cluster: string,
  read: (root: Folder, run: Run) => T,
): T {
  const dir = mkdtempSync(join(tmpdir(), 'aldente-import-'));
  try {
    for (const name of new Set([
      SETTINGS_FILE,
      SHARED_FOLDER,
      ...Array.from(files.keys(), (path) => path.replace(/\/.*/, '')),
    ]))
      if (existing?.has(name)) cpSync(existing.pathOf(name), join(dir, name), { recursive: true, dereference: true });
    writeNewFiles(dir, files);
    const root = Folder.open(dir, 'as-typed');
    return read(root, readRun(root, { soaDir: dir, cluster, profile: 'standalone', isLenient: true }).run);
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
