import { describe, expect, it, onTestFinished } from 'vitest';
import { UserError } from '../../src/errors.js';
import { Metrics } from '../../src/metrics/metrics.js';
import { serve } from '../../src/metrics/server.js';

const seriesIn = (text: string) => text.match(/^aldente_\S+/gm);

describe('the metrics', () => {
  it('have every series from the start', async () => {
    const metrics = new Metrics();
    const before = seriesIn(await metrics.text());
    for (const status of [200, 201, 403, 418, 503, undefined])
      metrics.request({ method: 'PATCH', resource: 'deployments', status, retry: status === 503, ms: 1 });
    metrics.pass(2, 'ok');
    metrics.deploy('new-code', 0.2);

    const text = await metrics.text();
    expect(seriesIn(text)).toEqual(before);
    expect(text).toContain('aldente_api_requests_total{method="PATCH",code="2xx"} 2\n');
    expect(text).toContain('aldente_api_retries_total 1\n');
    expect(text).toContain('aldente_change_to_write_seconds_count 1\n');
  });

  it('forget the fleet with the leadership', async () => {
    const metrics = new Metrics();
    metrics.leader(true);
    metrics.fleet({ summary: { failed: 2 }, drifted: 1, budget: { limit: 3, holders: ['shop.web'] } });
    expect(await metrics.text()).toContain('aldente_instances{outcome="failed"} 2\n');
    metrics.leader(false);
    expect(await metrics.text()).toBe(await new Metrics().text());
  });
});

describe('the server', () => {
  const endpoints = { metrics: new Metrics(), healthy: () => true as const, ready: () => 'No tree yet' };
  async function started(): Promise<string> {
    const server = await serve('127.0.0.1:0', endpoints);
    onTestFinished(() => server.close());
    return server.address;
  }

  it.each([
    ['/metrics?from=test', 200, 'aldente_leader 0'],
    ['/healthz', 200, 'ok'],
    ['/readyz', 503, 'No tree yet'],
    ['/', 404, '/metrics'],
  ])('answers %s with %i', async (path, status, body) => {
    const response = await fetch(`http://${await started()}${path}`);
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(body)]);
  });

  it('says when the port is taken', async () => {
    const failure = await serve(await started(), endpoints).catch((error) => error);
    expect(failure).toBeInstanceOf(UserError);
    expect(failure.message).toContain('the port is taken');
  });

  it.each(['9464', 'localhost', '::1:9464', '127.0.0.1:70000'])('refuses the address %s', async (address) => {
    await expect(serve(address, endpoints)).rejects.toThrow('wanted HOST:PORT');
  });
});
