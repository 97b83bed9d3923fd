import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { lstatSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { Metrics } from '../../src/metrics/metrics.js';
import { run } from '../../tools/cluster/programs.js';
import { findPromtool, findPushgateway } from '../../tools/prometheus.js';
import { ROOT } from '../support/cli.js';
import { useDeployer } from '../support/deploy.js';
import { MANIFESTS } from '../support/manifests.js';
import { tempDir } from '../support/tree.js';

const world = useDeployer();
const SUCCESS = 'last_success_timestamp_seconds';
const RULES = `${MANIFESTS}/alerts/rules.yaml`;
let promtool: string;
beforeAll(async () => {
  promtool = await findPromtool();
});

function expectLintFree(input: string): void {
  const { status, stderr } = spawnSync(promtool, ['check', 'metrics'], { input, encoding: 'utf8' });
  expect([status, stderr]).toEqual([0, '']);
}

/** Of the first series that has all these labels. */
function sample(text: string, name: string, ...labels: string[]): number | undefined {
  const line = text
    .split('\n')
    .find((each) => each.startsWith(`aldente_${name}{`) && labels.every((label) => each.includes(label)));
  return line === undefined ? undefined : Number(line.split(' ').at(-1));
}

/** A good run, one with a failed instance, and one that can't run. */
async function expectThreeRuns(flags: string[], read: () => string | Promise<string>): Promise<void> {
  world.tree.service('shop', { web: {}, worker: {} });
  expect((await world.cli(['reconcile', ...flags])).status).toBe(0);
  const good = await read();
  expect(sample(good, 'deploys_total', 'change="create"', 'command="reconcile"', 'cluster="test"')).toBe(2);
  expect(sample(good, 'api_requests_total', 'method="GET"', 'code="2xx"')).toBeGreaterThan(0);
  expect(sample(good, SUCCESS)).toBeGreaterThan(1e9);

  world.tree.service('shop', { web: { cpus: 'many' }, worker: {} });
  expect((await world.cli(['reconcile', ...flags])).status).toBe(1);
  const failed = await read();
  expect(sample(failed, 'instances', 'outcome="failed"')).toBe(1);
  expect(sample(failed, 'last_pass_result', 'result="failed"')).toBe(1);

  expect((await world.cli(['reconcile', ...flags], { kubeconfig: '/nonexistent' })).status).toBe(2);
  const broken = await read();
  expect(sample(broken, 'last_pass_result', 'result="error"')).toBe(1);
  expect(sample(broken, 'last_pass_timestamp_seconds')).toBeGreaterThan(Number(sample(good, SUCCESS)));
  expect([failed, broken].map((text) => sample(text, SUCCESS))).toEqual([sample(good, SUCCESS), sample(good, SUCCESS)]);
}

describe('promtool', () => {
  it("accepts the daemon's metrics", async () => {
    const text = await new Metrics({ process: true }).text();
    expect(text).toContain('process_resident_memory_bytes');
    expectLintFree(text);
  });

  it('accepts the alert rules, which fire when they should', async () => {
    expect(await run(promtool, ['check', 'rules', RULES])).toContain('SUCCESS');
    expect(await run(promtool, ['test', 'rules', `${MANIFESTS}/alerts/rules.test.yaml`])).toContain('SUCCESS');
  });
});

it('has alerts only on metrics that exist, and a manual that names each of both', async () => {
  const rules = readFileSync(RULES, 'utf8');
  const names = (await new Metrics().text()).match(/(?<=# TYPE )\w+/g) ?? [];
  expect(names).toEqual(expect.arrayContaining(rules.match(/aldente_\w+/g) ?? ['none']));
  const manual = readFileSync(`${ROOT}/docs/operations.md`, 'utf8');
  const documented = [...names.map((name) => name.replace('aldente_', '')), ...(rules.match(/Aldente\w+/g) ?? [])];
  expect(documented.filter((name) => !manual.includes(`\`${name}\``))).toEqual([]);
});

describe('--metrics-file', () => {
  it('tells how each run ended, and keeps the time of the last success', async () => {
    const dir = tempDir();
    const read = () => readFileSync(`${dir}/aldente.prom`, 'utf8');
    await expectThreeRuns(['--metrics-file', `${dir}/aldente.prom`], read);
    expectLintFree(read());
    expect(readdirSync(dir)).toEqual(['aldente.prom']);
  });

  it.each([
    ['apply', 'aldente', ['apply', 'shop.web']],
    ['setup_kubernetes_job', 'setup_kubernetes_job', ['shop.web']],
    ['cleanup_kubernetes_jobs', 'cleanup_kubernetes_jobs', []],
  ])('gives %s series of its own', async (command, program, args) => {
    const file = `${tempDir()}/aldente.prom`;
    world.tree.service('shop', { web: {} });
    await world.cli(args, { program, env: { ALDENTE_METRICS_FILE: file } });
    expect(sample(readFileSync(file, 'utf8'), 'passes_total', 'result="ok"', `command="${command}"`)).toBe(1);
  });

  it('only warns when it cannot write, and replaces no link', async () => {
    const dir = tempDir();
    symlinkSync('elsewhere', `${dir}/link.prom`);
    world.tree.service('shop', { web: {} });
    for (const file of [`${dir}/missing/aldente.prom`, `${dir}/link.prom`]) {
      const { status, stderr } = await world.cli(['reconcile', '--metrics-file', file]);
      expect([status, stderr]).toEqual([0, expect.stringContaining(`Could not write the metrics to ${file}`)]);
    }
    expect(lstatSync(`${dir}/link.prom`).isSymbolicLink()).toBe(true);
  });
});

describe('--pushgateway', () => {
  let program: string;
  beforeAll(async () => {
    program = await findPushgateway();
  });

  it('tells a real one how each run ended, and keeps the time of the last success', async () => {
    const gateway = spawn(program, ['--web.listen-address=127.0.0.1:0', '--persistence.file=']);
    onTestFinished(() => void gateway.kill('SIGKILL'));
    let log = '';
    gateway.stderr.on('data', (text) => {
      log += text;
    });
    const address = () => /127\.0\.0\.1:[1-9]\d*/.exec(log)?.[0];
    await expect.poll(address).toBeDefined();
    const url = `http://${address()}`;
    const read = async () => (await fetch(`${url}/metrics`)).text();
    await expectThreeRuns(['--pushgateway', `${url}/`], read);

    await world.cli(['reconcile', '--shard', '1/2', '--pushgateway', url], { kubeconfig: '/nonexistent' });
    expect(sample(await read(), 'last_pass_result', 'result="error"', 'shard="1/2"')).toBe(1);
  });

  it('sends a password, never prints it, and only warns when the push fails', async () => {
    const logins: string[] = [];
    const server = createServer(({ headers }, response) => {
      logins.push(atob(headers.authorization?.replace('Basic ', '') ?? ''));
      response.writeHead(401).end();
    }).listen(0, '127.0.0.1');
    onTestFinished(() => void server.close());
    await once(server, 'listening');
    const host = `127.0.0.1:${Object(server.address()).port}`;
    world.tree.service('shop', { web: {} });

    for (const [url, warning] of [
      [`http://ci:hunter%2F2@${host}`, `${host}: it answered 401`],
      [`http://ci:hunter/2@${host}`, 'percent-encode a password'],
    ]) {
      const { status, stdout, stderr } = await world.cli(['reconcile', '-vv', '--pushgateway', url]);
      expect([status, stderr]).toEqual([0, expect.stringContaining(warning)]);
      expect(stdout + stderr).not.toContain('hunter');
    }
    expect(logins).toEqual(['ci:hunter/2']);
  });
});
