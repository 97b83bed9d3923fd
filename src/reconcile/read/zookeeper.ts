// Reads PaaSTA's own autoscaling pause from ZooKeeper. Only commands that talk to a cluster read it.

import { keyProblem } from '../../config/key-problem.js';
import { child, isSet, textOf } from '../../config/node.js';
import type { Settings } from '../../config/settings.js';
import { codeOf, messageOf } from '../../errors.js';
import type { Problem } from '../../results.js';
import { describeSpan } from '../../values.js';
import type { Server } from './zookeeper-node.js';

const PAUSE_NODE = '/autoscaling/paused';
const DEFAULT_PORT = 2181;
const PATIENCE_MS = 3000;
const LATEST_DATE_MS = 8.64e15;

export interface ZooKeeperPause {
  /** When it ends or ended, in milliseconds since 1970. */
  readonly until?: number | undefined;
  readonly warning?: Problem | undefined;
}

/** The connection string in PaaSTA's system config. */
export function zooKeeperOf({ profile, source }: Settings): string | undefined {
  const node = profile.name === 'paasta' ? child(source, 'zookeeper') : undefined;
  return node && isSet(node) ? textOf(node) : undefined;
}

/** Never rejects, and takes at most 3 s. With no ZooKeeper in the settings it does nothing. */
export async function readZooKeeperPause(settings: Settings, signal?: AbortSignal): Promise<ZooKeeperPause> {
  const connectionString = zooKeeperOf(settings);
  if (connectionString === undefined) return {};
  const failed = (cause: string, fix: string): ZooKeeperPause => ({
    warning: keyProblem('warning', settings, ['zookeeper'], `the autoscaling pause was not read: ${cause}`, fix),
  });
  const ensemble = parseConnectionString(connectionString);
  if (!ensemble) return failed('this is not a connection string', 'Write host:port,host:port/chroot.');

  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(), PATIENCE_MS);
  try {
    const { readNode } = await import('./zookeeper-node.js');
    const end = AbortSignal.any([deadline.signal, ...(signal ? [signal] : [])]);
    return { until: parseTime((await readNode(ensemble.servers, ensemble.chroot + PAUSE_NODE, end))?.toString()) };
  } catch (error) {
    const cause = deadline.signal.aborted
      ? `no answer in ${describeSpan(PATIENCE_MS)}`
      : (codeOf(error) ?? messageOf(error));
    return failed(`${connectionString} (${cause})`, 'Check ZooKeeper, or use "aldente autoscaling pause".');
  } finally {
    clearTimeout(timer);
  }
}

/** The address is `[zk://]host[:port][,host[:port]…][/chroot]`. */
export function parseConnectionString(text: string): { servers: Server[]; chroot: string } | undefined {
  const [hosts = '', ...folders] = text
    .trim()
    .replace(/^zk:\/\//, '')
    .split('/');
  const servers: Server[] = [];
  for (const written of hosts.split(',').filter((host) => host.trim() !== '')) {
    const [, address, name, port = DEFAULT_PORT] =
      /^(?:\[([\da-f:.]+)\]|([\w.-]+))(?::(\d+))?$/i.exec(written.trim()) ?? [];
    const host = address ?? name;
    if (host === undefined || Number(port) < 1 || Number(port) > 65_535) return undefined;
    servers.push({ host, port: Number(port) });
  }
  const chroot = folders.map((folder) => folder && `/${folder}`).join('');
  return servers.length > 0 && !/\/\.\.?(\/|$)/.test(chroot) ? { servers, chroot } : undefined;
}

/** A Unix time as text, with or without a fraction. Anything else is no pause. */
export function parseTime(text = ''): number | undefined {
  if (!/^\s*\+?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?\s*$/i.test(text)) return undefined;
  return Math.min(Math.ceil(Number(text) * 1000), LATEST_DATE_MS);
}
