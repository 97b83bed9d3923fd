import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { figure, median, repeat } from './results.js';
import type { Sample } from './stand.js';
import { isWorkloadWrite, type Stand } from './stand.js';

const IDLE_SECONDS = 20;
const PATIENCE_MS = 120_000;

interface Running {
  readonly child: ChildProcess;
  metric(name: string): Promise<number>;
}

async function until<T>(look: () => Promise<T | undefined | false>, pauseMs = 100): Promise<T> {
  for (const started = Date.now(); Date.now() - started < PATIENCE_MS; await sleep(pauseMs)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error('The daemon never did what was waited for');
}

async function withDaemon<T>(stand: Stand, use: (daemon: Running) => Promise<T>, program?: string): Promise<T> {
  const child = stand.start(
    process.execPath,
    stand.measuring(stand.aldenteArgs(['daemon', '--listen', '127.0.0.1:0'], program)),
    'pipe',
  );
  const ended = once(child, 'exit');
  let url: string | undefined;
  if (child.stderr) {
    createInterface(child.stderr).on('line', (line) => {
      url ??= /Listening on (http:[^"]+)/.exec(line)?.[1];
    });
  }
  const metric = async (name: string): Promise<number> => {
    const text = await (await fetch(`${url}/metrics`)).text();
    return Number(
      text
        .split('\n')
        .find((line) => line.startsWith(`${name} `))
        ?.split(' ')[1],
    );
  };
  try {
    // While a daemon plans a large fleet for the first time, a kept connection may time out.
    await until(async () => url !== undefined && (await fetch(`${url}/readyz`).catch(() => undefined))?.ok);
    return await use({ child, metric });
  } finally {
    child.kill();
    await ended;
  }
}

/** The milliseconds from the end of `act` until the server receives a write to a workload. */
async function untilWrite(stand: Stand, act: () => unknown): Promise<number> {
  await stand.newRequests();
  await act();
  const acted = Date.now();
  const write = await until(async () => (await stand.newRequests()).find(isWorkloadWrite));
  await sleep(350);
  await stand.closeRevisions();
  await sleep(350);
  return write.at - acted;
}

export function startAndStop(stand: Stand, program?: string): Promise<Sample> {
  return stand.sample(() => withDaemon(stand, () => sleep(1000), program));
}

export function daemonAtScale(stand: Stand): Promise<void> {
  const { fleet, cluster } = stand;
  return withDaemon(stand, async ({ metric }) => {
    const cpu = (): Promise<number> => metric('process_cpu_seconds_total');
    await sleep(5000);
    const started = await cpu();
    await sleep(IDLE_SECONDS * 1000);
    figure(
      'Daemon, 10,000: idle CPU, between resyncs',
      (((await cpu()) - started) / IDLE_SECONDS) * 100,
      '% of a core',
    );
    figure('Daemon, 10,000: CPU to start', started, ' s');

    const saves = await repeat(11, (run) =>
      untilWrite(stand, () => fleet.configure(fleet.services[run * 7] ?? '', 'saved')),
    );
    figure('Daemon, 10,000: a saved file becomes a write in', median(saves), ' ms');
    const remove = (service: string | undefined) => async () => {
      const args = ['delete', '--raw', `/apis/apps/v1/namespaces/paastasvc-${service}/deployments/${service}-main`];
      await once(stand.start(cluster.kubectl, args), 'exit');
    };
    const returns = await repeat(5, (run) => untilWrite(stand, remove(fleet.services[run + 1])));
    figure('Daemon, 10,000: a workload deleted by hand is back in', median(returns), ' ms');
    figure('Daemon, 10,000: resident memory', (await metric('process_resident_memory_bytes')) / 2 ** 20, ' MiB');
  });
}

export async function failover(stand: Stand): Promise<void> {
  const takeover = (signal: NodeJS.Signals): Promise<number> =>
    withDaemon(stand, async (leader) => {
      await until(async () => (await leader.metric('aldente_leader')) === 1);
      return withDaemon(stand, async (standby) => {
        await sleep(4000);
        const ended = performance.now();
        leader.child.kill(signal);
        await until(async () => (await standby.metric('aldente_leader')) === 1, 20);
        return (performance.now() - ended) / 1000;
      });
    });
  figure('The standby leads after SIGTERM in', await takeover('SIGTERM'), ' s');
  figure('The standby leads after `kill -9` in', await takeover('SIGKILL'), ' s');
}
