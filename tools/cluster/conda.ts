import { createHash } from 'node:crypto';
import { mkdirSync, mkdtempSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import path from 'node:path';
import { onExit } from 'signal-exit';
import { messageOf, UserError } from '../../src/errors.js';
import { findOnPath, isExecutable, run } from './programs.js';

export interface CondaPackages {
  readonly name: string;
  /** Match specs, such as `etcd` or `kubernetes-server=1.34`. */
  readonly packages: readonly string[];
  /** What they put in `bin`. */
  readonly programs: readonly string[];
}

const INSTALLERS = ['micromamba', 'mamba', 'conda'];

export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return path.resolve(env.XDG_CACHE_HOME || path.join(homedir(), '.cache'), 'aldente');
}

/**
 * The `bin` folder of these conda-forge packages, which are installed on first use. Undefined if they aren't cached and
 * there is nothing to install them with.
 */
export async function findOrInstall(wanted: CondaPackages, env = process.env): Promise<string | undefined> {
  const cache = cacheFolder(env);
  const digest = createHash('sha256').update(wanted.packages.join(' ')).digest('hex').slice(0, 8);
  const link = path.join(cache, `${wanted.name}-${process.platform}-${process.arch}-${digest}`);
  if (hasPrograms(link, wanted)) return path.join(link, 'bin');

  const installer = INSTALLERS.map((name) => findOnPath(name, env)).find(Boolean);
  if (installer === undefined) return undefined;
  mkdirSync(cache, { recursive: true });
  await install(installer, wanted, link, env);
  return path.join(link, 'bin');
}

// An environment can't be moved once made. So each install gets a folder of its own, and only a finished one is
// linked to: two at once need no lock, and a killed one is never seen.
async function install(installer: string, wanted: CondaPackages, link: string, env: NodeJS.ProcessEnv): Promise<void> {
  const folder = mkdtempSync(`${link}.`);
  const prefix = path.join(folder, 'env');
  const discard = (): void => rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  const forget = onExit(discard);
  const names = wanted.packages.join(', ');
  console.error(`Installing ${names} from conda-forge into ${path.dirname(link)}. This happens once.`);
  try {
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await run(installer, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...wanted.packages], env);
    if (!hasPrograms(prefix, wanted)) throw new Error(`they don't provide all of ${wanted.programs.join(', ')}`);
    if (hasPrograms(link, wanted)) return discard();
    symlinkSync(prefix, path.join(folder, 'link'));
    renameSync(path.join(folder, 'link'), link);
  } catch (error) {
    discard();
    throw new UserError(
      `Could not install ${names}: ${messageOf(error)}`,
      'Check that conda-forge is reachable and has them for this platform.',
    );
  } finally {
    forget();
  }
}

function hasPrograms(prefix: string, { programs }: CondaPackages): boolean {
  return programs.every((program) => isExecutable(path.join(prefix, 'bin', program)));
}
