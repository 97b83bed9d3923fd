// The Prometheus programs that the tests check against. conda-forge has none, so they come from apt, without root.
import { renameSync } from 'node:fs';
import path from 'node:path';
import { findOnPath, isExecutable } from './cluster/programs.js';
import { cachePathOf, unpackDebian } from './debian.js';

export async function findPrometheus(env = process.env): Promise<string> {
  return findOnPath('prometheus', env) ?? fromDebian('prometheus', ['prometheus'], env);
}

export async function findPromtool(env = process.env): Promise<string> {
  // Newer releases have split it from the server's package.
  return findOnPath('promtool', env) ?? fromDebian('promtool', ['promtool', 'prometheus'], env);
}

export async function findPushgateway(env = process.env): Promise<string> {
  const name = 'prometheus-pushgateway';
  return findOnPath('pushgateway', env) ?? findOnPath(name, env) ?? fromDebian(name, [name], env);
}

/** Takes one program out of the first of these packages that apt has. */
async function fromDebian(program: string, packages: readonly string[], env: NodeJS.ProcessEnv): Promise<string> {
  const cached = cachePathOf(program, env);
  if (isExecutable(cached)) return cached;
  const wanted = { program, packages, site: 'https://prometheus.io/download/' };
  await unpackDebian(wanted, env, (root) => renameSync(path.join(root, 'usr/bin', program), cached));
  return cached;
}
