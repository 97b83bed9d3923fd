// Finds the HAProxy that the tests read statistics from. conda-forge has none.
import { findOnPath } from './cluster/programs.js';
import { type Runnable, unpackedWithLibraries } from './debian.js';

const HAPROXY = { program: 'haproxy', packages: ['haproxy'], site: 'https://www.haproxy.org/' };

export async function findHaproxy(env = process.env): Promise<Runnable> {
  const installed = findOnPath('haproxy', env);
  return installed ? { program: installed, env: {} } : unpackedWithLibraries(HAPROXY, 'usr/sbin/haproxy', env);
}
