import { expect, it } from 'vitest';
import { fillQuery, literally } from '../../src/format/query.js';
import { anyPodOf, patternOf } from '../../src/reconcile/revisions/pod-names.js';
import type { Json } from '../support/api.js';
import { findings, rendered, SETTINGS, webTree } from '../support/edition2-tree.js';

const withPrometheus = (keys: string, setting = '{url: "http://prometheus:9090"}') =>
  webTree(keys, { 'aldente.yaml': `${SETTINGS}prometheus: ${setting}\n` });

it.each([
  ['canary: [50%, 10%]', 'canary[1]: 10% follows 50%, and the steps must rise'],
  ['canary: [2, manual, 2]', 'canary[2]: 2 follows 2'],
  ['canary: [10%, 100%]', 'a share from 1% to 99%'],
  ['canary: [0.1]', 'a share from 1% to 99%'],
  ['canary: 10%', 'wanted a list'],
  ['canary: [1], kind: StatefulSet', "a StatefulSet can't have a canary"],
  ['canary: [1], schedule: "0 * * * *"', "a CronJob can't have a canary"],
  ['canary: [1], bounce_method: downthenup', 'must never run side by side'],
  ['canary: [1], workload: {spec: {strategy: {type: Recreate}}}', 'must never run side by side'],
  ['checks: {a: {query: up}}', 'checks.a: this check has no bound'],
  ['checks: {a: {query: up, min: 2, max: 1}}', 'could never pass'],
  ['checks: {a: {query: "up{pod=~\'$pod\'}", min: 1}}', 'there is no variable $pod. Did you mean $pods?'],
  ['checks: {a: {query: "rate(x[$__rate_interval])", min: 1}}', 'Did you mean $window?'],
  ['checks: {a: {query: "x{s=\'$service\'}", min: 1}}', 'the instance has no Service'],
  ['after_deploy: []', 'the command is empty'],
])('locates the error in %s', async (keys, says) => {
  const found = await findings(withPrometheus(keys));
  expect(found).toEqual([expect.stringContaining(says)]);
  expect(found[0]).toMatch(/^error shop\/kubernetes.yaml:2 /);
});

it('refuses checks in a cluster with no prometheus', async () =>
  expect(await findings(webTree('checks: {a: {query: up, min: 1}}'))).toEqual([
    expect.stringMatching(/^error shop\/kubernetes.yaml:2 .*the cluster test has no prometheus/),
  ]));

it.each([
  '{url: "prometheus:9090"}',
  '{url: "http://ada:hunter2@prometheus"}',
  '{url: "http://p", token_env: hunter2-x}',
])('refuses the setting %s, and does not repeat it', async (setting) => {
  const found = await findings(withPrometheus('', setting));
  expect(found).toEqual([expect.stringMatching(/^error aldente.yaml:4 /)]);
  expect(found[0]).not.toContain('hunter2');
});

it('restarts no pod when the keys are added', async () => {
  const tree = withPrometheus(
    'canary: [1, 20%, manual], observe: 1m, checks: {a: {query: "x{c=~\'5..$\'}", max: 1}}, after_deploy: smoke',
  );
  expect(await findings(tree)).toEqual([]);
  expect((await rendered(tree)).sha).toBe((await rendered(webTree(''))).sha);
});

it("fills in our variables once, and leaves PromQL's own", () => {
  const values = { pods: '$window', namespace: 'n', service: 's', window: '5s' };
  expect(fillQuery(`"$pods" "\${namespace}_$service" [$window] "$1" "a$"`, values)).toBe(
    '"$window" "n_s" [5s] "$1" "a$"',
  );
  expect(literally('a.b"} or x{')).toBe('a[.]b...or.x.');
});

it.each([10, 47, 60])('tells the pods of a workload from those of its canary, with a name of %d letters', (length) => {
  const workload = (name: string): Json => ({ ref: { name, type: { kind: 'Deployment' } } });
  const pod = (name: string, hash: string, end: string): Json => ({
    name: `${`${name}-${hash}-`.slice(0, 58)}${end}`,
    labels: { 'pod-template-hash': hash },
  });
  const name = 'w'.repeat(length);
  const [old, tried] = [pod(name, '5d8f7c9b64', 'xxxxx'), pod(`${name}-canary`, '6b4c8d7f95', 'zzzzz')];
  const matched = (pattern: string) => [old, tried].map((each) => new RegExp(`^(?:${pattern})$`).test(each.name));
  expect(matched(patternOf(workload(`${name}-canary`), [tried]))).toEqual([false, true]);
  expect(matched(anyPodOf(workload(name)))[0]).toBe(true);
});
