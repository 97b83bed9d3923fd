// The Prometheus programs that the tests check against. conda-forge has neither, so they come from apt, without root.
import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync } from 'node:fs';
import path from 'node:path';
import { messageOf, UserError } from '../src/errors.js';
import { cacheFolder } from './cluster/conda.js';
import { findOnPath, isExecutable, run } from './cluster/programs.js';

export async function findPromtool(env = process.env): Promise<string> {
  // Newer releases have split it from the server's package.
  return findOnPath('promtool', env) ?? unpackDebian('promtool', ['promtool', 'prometheus'], env);
}

export async function findPushgateway(env = process.env): Promise<string> {
  const name = 'prometheus-pushgateway';
  return findOnPath('pushgateway', env) ?? findOnPath(name, env) ?? unpackDebian(name, [name], env);
}

/** Takes one program out of the first of these packages that apt has, which is not installed. */
async function unpackDebian(program: string, packages: readonly string[], env: NodeJS.ProcessEnv): Promise<string> {
  const cached = path.join(cacheFolder(env), `${program}-${process.platform}-${process.arch}`);
  if (isExecutable(cached)) return cached;
  mkdirSync(path.dirname(cached), { recursive: true });
  const folder = mkdtempSync(`${cached}.`);
  try {
    if (!findOnPath('apt-get', env)) throw new Error('there is no apt-get');
    console.error(`Unpacking ${program} from its Debian package into ${path.dirname(cached)}. This happens once.`);
    // Lists of its own: the system's may be missing or stale, and only root can update them.
    mkdirSync(path.join(folder, 'lists/partial'), { recursive: true });
    const own = ['-o', `Dir::State::Lists=${folder}/lists`, '-o', `Dir::Cache=${folder}`];
    await run('apt-get', [...own, 'update'], env);
    const offered = await run('apt-cache', [...own, 'madison', ...packages], env);
    const name = packages.find((each) => new RegExp(`^ *${each} \\|`, 'm').test(offered));
    if (name === undefined) throw new Error(`apt has no package ${packages.join(' or ')}`);
    await run('apt-get', [...own, 'download', name], env, folder);
    const archives = readdirSync(folder).filter((file) => file.endsWith('.deb'));
    await run('dpkg-deb', ['--extract', ...archives, 'root'], env, folder);
    renameSync(path.join(folder, 'root/usr/bin', program), cached);
    return cached;
  } catch (error) {
    throw new UserError(
      `Could not get ${program}: ${messageOf(error)}`,
      'Put it on your PATH; https://prometheus.io/download/ has it.',
    );
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
