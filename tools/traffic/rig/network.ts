// The API server refuses loopback addresses in an EndpointSlice. In a network namespace, `lo` can have any others.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, renameSync } from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { onExit } from 'signal-exit';
import { messageOf, UserError } from '../../../src/errors.js';
import { findOnPath, isExecutable, run } from '../../cluster/programs.js';
import { cachePathOf, unpackDebian } from '../../debian.js';

const UNSHARE = ['--user', '--map-root-user', '--net'];
const SET_UP = '"$0" link set lo up && "$0" address add 10.244.0.1/16 dev lo && exec "$@"';

export function podAddress(index: number): string {
  return `10.244.${1 + Math.floor(index / 250)}.${1 + (index % 250)}`;
}

/** Runs a script where only `lo` exists, with every `podAddress` on it. Gives its exit status. Needs no root. */
export async function runInOwnNetwork(script: URL): Promise<number> {
  await run('unshare', [...UNSHARE, 'true']).catch((error: unknown) => {
    throw new UserError(
      `Could not make a network namespace: ${messageOf(error)}`,
      "It takes Linux, util-linux's unshare, and either root or unprivileged user namespaces.",
    );
  });
  const node = [process.execPath, ...process.execArgv, fileURLToPath(script)];
  const child = spawn('unshare', [...UNSHARE, 'sh', '-c', SET_UP, await findIp(), ...node], { stdio: 'inherit' });
  onExit(() => void child.kill());
  await once(child, 'exit');
  return child.exitCode ?? 1;
}

/** BusyBox is `ip` when it is called so, and needs no libraries. */
async function findIp(env = process.env): Promise<string> {
  const cached = path.join(cachePathOf('ip', env), 'ip');
  const found = findOnPath('ip', env) ?? (isExecutable(cached) ? cached : undefined);
  if (found !== undefined) return found;
  await unpackDebian({ program: 'ip', packages: ['busybox-static'], site: 'the package iproute2' }, env, (root) => {
    const busybox = findOnPath('busybox', { PATH: `${root}/bin:${root}/usr/bin` });
    if (busybox === undefined) throw new Error('the package has no busybox');
    mkdirSync(path.dirname(cached), { recursive: true });
    renameSync(busybox, cached);
  });
  return cached;
}
