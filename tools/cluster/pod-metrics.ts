// The metrics that pods would serve, if they ran.
import { once } from 'node:events';
import http from 'node:http';
import { freePorts } from './local.js';
import type { Pod } from './pods.js';

const BUCKETS = ['0.1', '0.25', '1', '+Inf'];

/**
 * Real servers for Prometheus to scrape, over which the pods are spread. They are there before the pods are, since
 * Prometheus takes up to five seconds to notice a new target.
 */
export class PodMetrics {
  /** Each as `host:port`. */
  readonly targets: string[] = [];
  private readonly servers: http.Server[] = [];
  /** By the pod's uid, and then by series. */
  private readonly counters = new Map<string, Map<string, number>>();

  async listen(servers = 2): Promise<this> {
    for (const [index, port] of (await freePorts(servers)).entries()) {
      const server = http.createServer((_request, response) => {
        const own = [...this.counters.values()].filter((_series, place) => place % servers === index);
        const lines = own.flatMap((series) => Array.from(series, ([name, value]) => `${name} ${value}\n`));
        response.setHeader('content-type', 'text/plain; version=0.0.4').end(lines.join(''));
      });
      await once(server.listen(port, '127.0.0.1'), 'listening');
      this.servers.push(server);
      this.targets.push(`127.0.0.1:${port}`);
    }
    return this;
  }

  /** Counts requests that the pod has answered with this status. */
  count({ metadata: { uid, namespace, name } }: Pod, code: number, seconds = 0.05, requests = 1): void {
    const series = this.counters.get(uid) ?? new Map<string, number>();
    this.counters.set(uid, series);
    const add = (metric: string, label: string, amount: number): void => {
      const key = `${metric}{namespace="${namespace}",pod="${name}",${label}}`;
      series.set(key, (series.get(key) ?? 0) + amount);
    };
    add('http_requests_total', `code="${code}"`, requests);
    for (const bound of BUCKETS)
      add('http_request_duration_seconds_bucket', `le="${bound}"`, seconds > Number(bound) ? 0 : requests);
  }

  stop(): void {
    for (const server of this.servers) server.close().closeAllConnections();
  }
}
