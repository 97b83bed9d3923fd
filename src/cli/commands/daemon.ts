import * as z from 'zod';
import { Daemon } from '../../daemon/daemon.js';
import type { DaemonLog } from '../../daemon/reporter.js';
import { connect, type RequestEvent } from '../../kube/connect.js';
import { Metrics } from '../../metrics/metrics.js';
import { serve } from '../../metrics/server.js';
import type { Handler } from '../define.js';
import { log, startLog } from '../log.js';
import { duration, parseFlags, passOptions, text } from '../options.js';
import { logInstanceWarnings, logOutcome, logProblems, logRevision } from '../print/log-lines.js';
import { stopSignal } from '../signals.js';

const DAY_MS = 86_400_000;
const period = (least: number, wanted: string): z.ZodType<number> =>
  duration.refine((ms) => ms >= least && ms <= 20 * DAY_MS, wanted);

export const daemon: Handler = async (invocation) => {
  const flags = parseFlags(invocation, {
    resync: period(100, 'a duration from 100ms to 20d'),
    listen: z.string(),
    ui: text,
    leaderElection: z.boolean(),
    leaseNamespace: text,
    leaseDuration: period(1000, 'a duration from 1s to 20d'),
  });
  // Its log is all that it shows, on a terminal too.
  await startLog(invocation, true);
  const metrics = new Metrics({ process: true });
  const common = passOptions(invocation);
  // The flag has never stopped a daemon, and ALDENTE_TIMEOUT may be meant for other commands, so it must not start to.
  if (common.timeoutMs) {
    daemonLog.warn(
      '--timeout has no effect on the daemon, which runs until a signal. --request-timeout limits each request.',
    );
  }
  const onRequest = (event: RequestEvent): void => {
    metrics.request(event);
    common.onRequest?.(event);
  };
  const { leaderElection, leaseNamespace } = flags;
  const options = {
    ...common,
    onRequest,
    // The daemon makes several clients, and only the first checks.
    checkVersion: false,
    leaderElection,
    leaseNamespace,
    leaseMs: flags.leaseDuration,
    resyncMs: flags.resync,
    signal: stopSignal(),
  };

  const client = await connect({ ...options, checkKubeconfig: true, checkVersion: true });

  const page =
    flags.ui === undefined ? undefined : await (await import('./ui.js')).startForDaemon(invocation, flags.ui, options);
  const running = new Daemon(client, { ...options, onlooker: page?.onlooker }, metrics, daemonLog);
  const server = await serve(flags.listen, {
    metrics: {
      text: () => {
        running.updateGauges();
        return metrics.text();
      },
    },
    healthy: () => running.healthy(),
    ready: () => running.ready(),
  });
  log.info({ address: server.address }, `Listening on http://${server.address}`);
  await running.run().finally(() => Promise.all([server.close(), page?.close()]));
  return 0;
};

const daemonLog: DaemonLog = {
  outcome: (instance) => logOutcome(instance, 'nothing'),
  warnings: logInstanceWarnings,
  revision: (service, revision) => logRevision(service, revision, 'nothing'),
  problems: (problems) => logProblems(problems),
  info: (message) => log.info({}, message),
  warn: (message) => log.warn({}, message),
  error: (message) => log.error({}, message),
};
