import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { collectProblems } from '../config/problem.js';
import { chooseProfile } from '../config/settings.js';
import { clustersOf, openRoot } from '../config/tree.js';
import { messageOf, UserError } from '../errors.js';
import { slug } from '../format/edition2/types.js';
import type { TreeOptions } from '../options.js';
import { DNS_LABEL } from '../values.js';
import { assertClusterName } from './clusters.js';
import { edition1Starter, edition2Starter } from './starter-files.js';

export interface StarterOptions extends TreeOptions {
  readonly edition?: 1 | 2 | undefined;
  readonly tree?: string | undefined;
}

export interface Starter {
  readonly edition: 1 | 2;
  /** Why it is not edition 2, although no edition was asked for. */
  readonly reason: string | undefined;
  readonly written: readonly string[];
  readonly inTheWay: readonly string[];
}

function whyNotEdition2(dir: string, options: TreeOptions): string | undefined {
  if (chooseProfile(options).profile.name === 'paasta') return 'the paasta profile does not read edition 2';
  if (options.eks) return 'edition 2 has no eks files';
  const root = existsSync(dir) ? collectProblems([], () => openRoot({ ...options, soaDir: dir })) : undefined;
  const hasServices = root && [...clustersOf(root, 'kubernetes'), ...clustersOf(root, 'eks')].length > 0;
  return hasServices ? `${dir} has services already, and edition 2 would deploy them differently` : undefined;
}

/** A tree in `shop/services` is named `shop`. */
function nameAfterFolder(dir: string): string {
  const path = resolve(dir);
  const name = slug(basename(basename(path) === 'services' ? dirname(path) : path));
  return DNS_LABEL.test(name) ? name : 'services';
}

/** Writes all of the files, or none if any is there already. */
export function writeStarter(dir: string, options: StarterOptions): Starter {
  const { cluster = 'prod', tree = nameAfterFolder(dir) } = options;
  assertClusterName(cluster);
  if (!DNS_LABEL.test(tree))
    throw new UserError(
      `${JSON.stringify(tree)} cannot name a tree`,
      'Use at most 63 lower-case letters, digits and -.',
    );
  const reason = options.edition ? undefined : whyNotEdition2(dir, options);
  const edition = options.edition ?? (reason ? 1 : 2);
  const texts = edition === 2 ? edition2Starter(cluster, tree) : edition1Starter(cluster, options.tree);
  const files = Object.entries(texts).map(([name, text]) => ({ path: join(dir, name), text }));
  const paths = files.map(({ path }) => path);
  const inTheWay = paths.filter(existsSync);
  if (inTheWay.length > 0) return { edition, reason, written: [], inTheWay };
  for (const { path, text } of files) {
    try {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
    } catch (error) {
      throw new UserError(`Could not write ${path} (${messageOf(error)})`, 'Name another folder.');
    }
  }
  return { edition, reason, written: paths, inTheWay };
}
