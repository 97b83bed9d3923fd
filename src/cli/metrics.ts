import type { RequestEvent } from '../kube/connect.js';
import type { Report } from '../results.js';
import type { Invocation } from './define.js';
import { log } from './log.js';
import { parseFlags, text, toggle } from './options.js';

export type OnRequest = (event: RequestEvent) => void;

/** Runs a pass, and reports it to `--metrics-file` and `--pushgateway` however it ends. */
export async function measured(
  invocation: Invocation,
  command: string,
  pass: (onRequest?: OnRequest) => Promise<Report>,
): Promise<Report> {
  const destinations = parseFlags(invocation, { metricsFile: text, pushgateway: text });
  if (!destinations.metricsFile && !destinations.pushgateway) return pass();

  const { OneShotMetrics } = await import('../metrics/one-shot.js');
  const metrics = new OneShotMetrics(destinations, { command, ...scopeLabels(invocation) });
  const started = performance.now();
  let report: Report | undefined;
  try {
    report = await pass((event) => metrics.request(event));
    return report;
  } finally {
    for (const warning of await metrics.publish((performance.now() - started) / 1000, report)) log.warn({}, warning);
  }
}

/** The labels come from the flags alone, so that a run that can't read its settings reports to the same series. */
function scopeLabels(invocation: Invocation): Record<string, string> {
  const { cluster, eks } = parseFlags(invocation, { cluster: text, eks: toggle });
  const { shard } = invocation.flags;
  return {
    ...(cluster && { cluster }),
    ...(eks && { instance_type: 'eks' }),
    ...(typeof shard === 'string' && { shard }),
  };
}
