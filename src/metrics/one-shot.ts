// The metrics of a run that is gone before anything can scrape it.
import { codeOf, messageOf, UserError } from '../errors.js';
import type { RequestEvent } from '../kube/connect.js';
import type { Report } from '../results.js';
import { isChangeAction, Metrics } from './metrics.js';
import { push } from './pushgateway.js';
import { lastSuccessIn, writeTextfile } from './textfile.js';

export interface Destinations {
  readonly metricsFile?: string | undefined;
  readonly pushgateway?: string | undefined;
}

export class OneShotMetrics {
  private readonly metrics: Metrics;

  constructor(
    private readonly destinations: Destinations,
    private readonly labels: Readonly<Record<string, string>>,
  ) {
    this.metrics = new Metrics({ labels });
  }

  request(event: RequestEvent): void {
    this.metrics.request(event);
  }

  /** With no report, the pass could not run. It gives a warning for each destination that failed. */
  async publish(seconds: number, report: Report | undefined): Promise<string[]> {
    const { metricsFile, pushgateway } = this.destinations;
    const ok = report?.ok ?? false;
    this.metrics.pass(seconds, ok ? 'ok' : report ? 'failed' : 'error');
    if (report) this.record(report);

    const warnings: string[] = [];
    const warn = (error: unknown): void => void warnings.push(messageOf(error));
    if (metricsFile) await this.toFile(metricsFile, ok).catch(warn);
    if (pushgateway) await this.toGateway(pushgateway, ok).catch(warn);
    return warnings;
  }

  private record({ summary, budget, rollouts, instances, secrets, resources }: Report): void {
    const stillDrifted = instances.filter(({ drift, writes }) => drift.length > 0 && writes.length === 0);
    this.metrics.fleet({
      summary,
      budget,
      rollouts,
      drifted: stillDrifted.length,
      secrets: secrets?.summary,
      resources: resources?.summary,
    });
    for (const { action, planned, rollout, writes } of instances) {
      // A change whose rollout failed was still written.
      const written = rollout && planned ? planned : writes.length > 0 ? action : undefined;
      if (written && isChangeAction(written)) this.metrics.deploy(written);
    }
  }

  private async toFile(file: string, ok: boolean): Promise<void> {
    try {
      if (!ok) this.metrics.inheritLastSuccess(await lastSuccessIn(file));
      await writeTextfile(file, await this.metrics.text());
    } catch (error) {
      throw new UserError(
        `Could not write the metrics to ${file}: ${codeOf(error) ?? messageOf(error)}`,
        'Give --metrics-file a file in a folder that exists and is writable.',
      );
    }
  }

  private async toGateway(address: string, ok: boolean): Promise<void> {
    if (!ok) this.metrics.inheritLastSuccess(undefined);
    await push(address, this.labels, await this.metrics.text());
  }
}
