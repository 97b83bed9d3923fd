// The earlier version of a tree, which a diff with no cluster compares with.

import { readdirSync } from 'node:fs';
import { ConfigError, collectProblems } from '../config/problem.js';
import type { Selection } from '../config/selector.js';
import { chooseProfile, readSettings } from '../config/settings.js';
import { EmptyTree, openRoot } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { CompareOptions, TreeOptions } from '../options.js';
import type { SourceOptions, Sources } from '../reconcile/read/sources.js';
import { readSources } from '../reconcile/read/sources.js';
import { clustersIn } from './clusters.js';
import { withCheckout } from './git-checkout.js';

/** `use` the options that read the earlier tree. A commit's files last only until it returns. */
export async function withBase<T>(options: CompareOptions, use: (base: TreeOptions) => Promise<T>): Promise<T> {
  const { profile, systemConfig } = chooseProfile(options);
  const at = (soaDir: string | undefined, itsSystemConfig?: string): Promise<T> =>
    use({ soaDir, profile: profile.name, systemConfig: options.baseSystemConfig ?? itsSystemConfig ?? systemConfig });
  if (options.base !== undefined) return at(options.base);
  if (options.baseRef === undefined) throw new UserError('There is nothing to compare with', 'Give base or baseRef.');
  const { path } = openRoot(options);
  const systemFolders = profile.name === 'paasta' ? [systemConfig] : [];
  const { baseRef } = options;
  return withCheckout(baseRef, [path, ...systemFolders], (inCopy) =>
    at(
      inCopy(path),
      systemFolders.map(inCopy).find((folder) => folder && readdirSync(folder).length > 0),
    ).catch((error: unknown) => {
      if (!(error instanceof ConfigError)) throw error;
      // The copy is gone by the time that anyone reads the message.
      throw new ConfigError(
        error.problems.map((problem) => ({
          ...problem,
          file: problem.file.replace(inCopy(path) ?? path, () => `${baseRef}:${path}`),
        })),
      );
    }),
  );
}

/** `undefined` if that version of the tree has nothing for the cluster that the options name. */
export async function readIfPresent(options: SourceOptions, selection: Selection): Promise<Sources | undefined> {
  const root = openRoot(options);
  const isListed = clustersIn(root, { ...options, eks: false }).some(
    ({ cluster, eks }) => cluster === options.cluster && eks === (options.eks === true),
  );
  // Settings that can't be read list no cluster, and reading the tree then says why.
  if (!isListed && collectProblems([], () => readSettings(root, options))) return undefined;
  try {
    return await readSources(options, selection);
  } catch (error) {
    if (error instanceof EmptyTree) return undefined;
    throw error;
  }
}
