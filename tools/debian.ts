// Programs that conda-forge lacks come out of Debian's packages, which are unpacked without root and not installed.
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { messageOf, UserError } from '../src/errors.js';
import { cacheFolder } from './cluster/conda.js';
import { findOnPath, isExecutable, run } from './cluster/programs.js';

export interface DebianProgram {
  readonly program: string;
  /** The first of these that apt has is taken. */
  readonly packages: readonly string[];
  /** Also unpack the packages that it needs and this system lacks. */
  readonly withDependencies?: boolean;
  /** Where else it can be had. */
  readonly site: string;
}

export function cachePathOf(program: string, env: NodeJS.ProcessEnv): string {
  return path.join(cacheFolder(env), `${program}-${process.platform}-${process.arch}`);
}

/** `keep` moves what is wanted out of the unpacked `root`, which is then removed. */
export async function unpackDebian(
  { program, packages, withDependencies, site }: DebianProgram,
  env: NodeJS.ProcessEnv,
  keep: (root: string) => void,
): Promise<void> {
  mkdirSync(cacheFolder(env), { recursive: true });
  const folder = mkdtempSync(`${cachePathOf(program, env)}.`);
  try {
    if (!findOnPath('apt-get', env)) throw new Error('there is no apt-get');
    console.error(`Unpacking ${program} from its Debian package into ${cacheFolder(env)}. This happens once.`);
    // Lists of its own: the system's may be missing or stale, and only root can update them.
    mkdirSync(path.join(folder, 'lists/partial'), { recursive: true });
    const own = ['-o', `Dir::State::Lists=${folder}/lists`, '-o', `Dir::Cache=${folder}`];
    await run('apt-get', [...own, 'update'], env);
    const offered = await run('apt-cache', [...own, 'madison', ...packages], env);
    const name = packages.find((each) => new RegExp(`^ *${each} \\|`, 'm').test(offered));
    if (name === undefined) throw new Error(`apt has no package ${packages.join(' or ')}`);
    const plan = withDependencies
      ? await run('apt-get', [...own, '--simulate', '--no-install-recommends', 'install', name], env)
      : '';
    await run(
      'apt-get',
      [...own, 'download', ...new Set([name, ...(plan.match(/(?<=^Inst )\S+/gm) ?? [])])],
      env,
      folder,
    );
    for (const archive of readdirSync(folder).filter((file) => file.endsWith('.deb'))) {
      await run('dpkg-deb', ['--extract', archive, 'root'], env, folder);
    }
    keep(path.join(folder, 'root'));
  } catch (error) {
    throw new UserError(`Could not get ${program}: ${messageOf(error)}`, `Put it on your PATH; ${site} has it.`);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

/** A program, and the variables that it needs. */
export interface Runnable {
  readonly program: string;
  readonly env: Readonly<Record<string, string>>;
}

/** `file` is the program's path within its package. */
export async function unpackedWithLibraries(
  wanted: DebianProgram,
  file: string,
  env: NodeJS.ProcessEnv,
): Promise<Runnable> {
  const cached = cachePathOf(wanted.program, env);
  const program = path.join(cached, file);
  if (!isExecutable(program)) {
    await unpackDebian({ ...wanted, withDependencies: true }, env, (root) => {
      // Another run may have finished first.
      if (!isExecutable(program)) renameSync(root, cached);
    });
  }
  return { program, env: { LD_LIBRARY_PATH: libraryFolders(cached).join(path.delimiter) } };
}

function libraryFolders(root: string): string[] {
  const parents = ['usr/lib', 'lib'].map((name) => path.join(root, name)).filter((folder) => existsSync(folder));
  return parents.flatMap((parent) => [
    parent,
    ...readdirSync(parent).flatMap((name) => (name.includes('-linux-') ? path.join(parent, name) : [])),
  ]);
}
