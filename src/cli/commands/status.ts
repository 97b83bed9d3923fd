import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import type { SessionOptions } from '../../kube/session.js';
import { withClient } from '../../kube/session.js';
import { summarize } from '../../reconcile/report/report.js';
import type { Report } from '../../results.js';
import { readClustersStatus } from '../../status/clusters/status.js';
import type { StatusReading } from '../../status/status.js';
import { readStatus, statusAsJson } from '../../status/status.js';
import { LONGEST_TIMER_MS } from '../../timing.js';
import type { Handler, Invocation } from '../define.js';
import {
  duration,
  outputOf,
  parseFlags,
  passOptions,
  sessionOptions,
  toggle,
  treeOptions,
  wantsAllClusters,
} from '../options.js';
import { clustersAsText } from '../print/clusters.js';
import { logProblems } from '../print/log-lines.js';
import { fleetAsText } from '../print/status-fleet.js';
import { instanceAsText } from '../print/status-instance.js';
import { manifestsAsText } from '../print/status-manifests.js';
import { exitOneIfFailed, type Frame, printFrame, Screen } from '../print/status-output.js';
import { partsAsText } from '../print/text.js';
import { endOfWatch } from '../signals.js';

const SHORTEST_INTERVAL_MS = 100;

export const status: Handler = exitOneIfFailed(async (invocation) => {
  const { watch, interval = 2000 } = parseFlags(invocation, { watch: toggle, interval: duration.optional() });
  const { onRequest, ...connection } = sessionOptions(invocation);
  // Here -vv asks for events and logs, which a line for each request would bury.
  const session = outputOf(invocation).verbose > 2 ? { ...connection, onRequest } : connection;
  const isOfAll = wantsAllClusters(invocation);
  if (!watch && isOfAll) return printFrame(await readFrameOfAll(session, invocation));
  if (!watch) return withClient(session, async (client) => printFrame(await readFrame(client, invocation)));

  const stop = endOfWatch(session.timeoutMs);
  const pause = Math.min(Math.max(interval, SHORTEST_INTERVAL_MS), LONGEST_TIMER_MS);
  if (isOfAll) return follow(() => readFrameOfAll({ ...session, timeoutMs: undefined }, invocation), pause, stop);
  return withClient({ ...session, timeoutMs: 0 }, (client) => follow(() => readFrame(client, invocation), pause, stop));
});

async function readFrameOfAll(session: SessionOptions, invocation: Invocation): Promise<Frame> {
  const flags = parseFlags(invocation, { allNamespaces: toggle, syncSecrets: toggle, syncResources: toggle });
  const options = { ...treeOptions(invocation), ...session, ...flags, selectors: invocation.args };
  const report = await readClustersStatus(options);
  const failed = !report.ok;
  return outputOf(invocation).output === 'json' ? { failed, json: report } : { failed, lines: clustersAsText(report) };
}

/** The tree is read each time, so that a watch sees a new config. */
async function readFrame(client: KubeClient, invocation: Invocation): Promise<Frame> {
  const { output, verbose } = outputOf(invocation);
  const {
    document,
    allNamespaces,
    mesh: withMesh,
    proxy,
  } = parseFlags(invocation, {
    document: z.enum(['status', 'summary', 'bounce']).optional(),
    allNamespaces: toggle,
    mesh: toggle,
    proxy: z.enum(['envoy', 'haproxy']).optional(),
  });
  const options = passOptions(invocation);
  const deadline = options.timeoutMs ? Date.now() + options.timeoutMs : undefined;
  const mesh = withMesh === false ? undefined : { proxy, deadline };
  const reading = await readStatus(client, { ...options, document, allNamespaces, verbose, mesh });
  if (reading.warning) logProblems([reading.warning]);
  const failed = reading.error !== undefined;
  if (output === 'json' || document) return { failed, json: statusAsJson(reading, document) };
  const { secrets, resources } = reading.parts;
  const parts = partsAsText({ secrets: newsIn(secrets), resources: newsIn(resources) }, verbose > 0).slice(0, -1);
  return {
    failed,
    lines: [...linesOf(reading, verbose), ...(parts.length > 0 ? ['', 'What the next pass would do:', ...parts] : [])],
  };
}

function linesOf(reading: StatusReading, verbose: number): string[] {
  if (reading.type === 'fleet') return fleetAsText(reading.fleet);
  if (reading.type === 'instance') return instanceAsText(reading.seen, verbose);
  return manifestsAsText(reading.manifests, reading.cluster, reading.error);
}

function newsIn(report: Report | undefined): Report | undefined {
  const instances = report?.instances.filter(({ action }) => action !== 'unchanged') ?? [];
  return report && { ...report, instances, summary: summarize(instances.map(({ action }) => action)) };
}

/** Only the first reading's failure ends it: a later one is shown, and the next may succeed. */
async function follow(read: () => Promise<Frame>, pauseMs: number, stop: AbortSignal): Promise<number> {
  const screen = new Screen();
  const loop = async (): Promise<void> => {
    screen.show(await read());
    for (;;) {
      await sleep(pauseMs, undefined, { signal: stop });
      const next = await read().catch((error: unknown) => {
        if (error instanceof UserError) return error;
        throw error;
      });
      stop.throwIfAborted();
      screen.show(next);
    }
  };
  await new Promise<unknown>((resolve, reject) => {
    if (stop.aborted) resolve(undefined);
    stop.addEventListener('abort', resolve);
    loop().catch(reject);
  });
  return screen.failed ? 1 : 0;
}
