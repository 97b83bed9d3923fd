import { once } from 'node:events';
import http from 'node:http';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import { PodMetrics } from '../../tools/cluster/pod-metrics.js';
import { type Prometheus, startPrometheus } from '../../tools/prometheus-server.js';
import { portOf } from './proxy.js';

/** A real Prometheus for the file, which scrapes `pods`. Call it first, so that it starts beside the control plane. */
export function usePrometheus() {
  const pods = new PodMetrics();
  let starting: Promise<Prometheus>;
  beforeAll(async () => {
    starting = startPrometheus((await pods.listen()).targets, '250ms');
  });
  afterAll(async () => {
    pods.stop();
    await (await starting).stop();
  });
  return { pods, url: async () => (await starting).url };
}

/** Lets only this token through to `target`, until the test ends. It quotes any other, as a careless proxy would. */
export async function startTokenProxy(target: string, token: string): Promise<string> {
  const server = http.createServer((request, response) => {
    const { method, url, headers } = request;
    if (headers.authorization !== `Bearer ${token}`)
      return void response.writeHead(401).end(`Unknown: ${headers.authorization}`);
    request.pipe(
      http.request(target + url, { method, headers }, (answer) => {
        answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
      }),
    );
  });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${portOf(server.address())}`;
}
