import { describe, expect, it } from 'vitest';
import type * as z from 'zod';
import { NEW_KEYS, NEW_SETTINGS } from '../../src/config/edition2/new-keys.js';
import { edition2SettingKeys } from '../../src/config/edition2/settings.js';
import { INERT_KEYS, instanceKeys } from '../../src/config/paasta/keys/instance.js';
import { keysAt } from '../../src/config/schema/explain.js';
import { settingKeys } from '../../src/config/schema/setting-keys.js';
import { readTree } from '../../src/config/tree.js';
import { edition2Keys } from '../../src/format/edition2/keys.js';
import { ACCEPTED_BY_SERVER, ACCEPTED_MANIFESTS, REFUSED_BY_SERVER } from '../support/edition2-mistakes.js';
import { edition2Tree, findings, SETTINGS, webTree } from '../support/edition2-tree.js';
import { TestTree } from '../support/tree.js';

const HTTP = 'ports: {http: 8080}, readiness: tcp';

/** There is one finding, on the line of the keys, with one of these severities. */
async function expectOne(keys: string, severities: string, says: string) {
  const found = await findings(webTree(keys));
  expect(found).toEqual([expect.stringContaining(says)]);
  expect(found[0]).toMatch(new RegExp(`^(${severities}) shop/kubernetes.yaml:2 `));
}

const beyondWarnings = async (tree: TestTree) => (await findings(tree)).filter((each) => !each.startsWith('warning '));

it.each(ACCEPTED_BY_SERVER)('at most warns of what an API server accepts: %s', async (keys) =>
  expect(await beyondWarnings(webTree(keys))).toEqual([]),
);

it.each(ACCEPTED_MANIFESTS)('at most warns of the manifest %s', async (manifest) =>
  expect(await beyondWarnings(webTree('', { 'shop/manifests/a.yaml': manifest }))).toEqual([]),
);

it.each(REFUSED_BY_SERVER)('finds what the API server would refuse: %s', (keys, says) =>
  expectOne(keys, 'error|unknown-key', says),
);

it.each([
  ['cpus: 1Gi', 'cpus: found "1Gi", wanted a number of cores'],
  ['mem: 512m', 'Write 512, which is 512m in MiB'],
  ['namespace: {service}', 'namespace: found a mapping, wanted text. Put it in quotes.'],
  ['namespace: "{instance}"', '"{instance}" cannot name a namespace'],
  ['disruption_budget: {max_unavailable: 1, min_available: 1}', 'a PDB takes only one'],
  ['kind: DaemonSet', "Write a DaemonSet in the service's manifests/ folder."],
  ['kind: StatefulSet, schedule: "@daily"', 'kind: an instance with a schedule is a CronJob'],
  ['kind: Deployment, persistent_volumes: [{container_path: /a, size: 1}]', 'a Deployment has no claims of its own'],
  [
    `persistent_volumes: [{container_path: /a, size: 1, name: ${'a'.repeat(64)}}]`,
    'cannot name a volume. Use at most 63',
  ],
  [
    'persistent_volumes: [{container_path: /a, size: 1}], workload: {volumeClaimTemplates: []}',
    'the pod has no volume a',
  ],
  [
    'persistent_volumes: [{container_path: /a, size: 1}], mounts: {/b: {secret: s, name: a}}',
    'the pod has another volume named a',
  ],
  ['before_deploy: false', 'To turn it off, write null'],
  ['security: false', 'To turn it off, write null'],
  ['security: restricted, run_as: 0', 'a restricted pod cannot run as root'],
  ['readiness: healthz', 'wanted a path such as /healthz, tcp, grpc, or a mapping'],
  ['readiness: /healthz', 'readiness: this probe has no TCP port'],
  ['ports: {http: 80}, readiness: {http: /, port: htp}', 'Did you mean http?'],
  ['readiness: {http: /, tcp: 1}', 'a probe needs exactly one of'],
  ['readiness: {tcp: 1, port: 2}', 'the port is given twice'],
  ['ports: {a: 1}, container_port: 2', 'this and ports say the same thing'],
  ['env: {A: {key: b}}', 'env.A: a reference needs exactly one of'],
  ['mounts: {/a: {secret: a, mode: 440}}', 'wanted an octal mode with a leading 0'],
  ['mounts: {/a: {secret: SECRET(a)}}', 'Use secret_volumes.'],
  [
    'ports: {a: 1, b: 2}, readiness: tcp, expose: {ports: {a: 80, c: 81}}',
    "it is not clear which of the pod's ports 81 leads to",
  ],
  [`${HTTP}, expose: [{}, {}]`, 'two Services would be named shop-web'],
  [`${HTTP}, expose: {host: []}`, 'wanted text, or a list of at least one'],
  ['max_instances: 3', 'the instance has no cpus. Set cpus.'],
  ['cpus: 0, max_instances: 3', 'the instance has no cpus. Set cpus.'],
  ['disruption_budget: {max_unavailable: 101%}', 'a percentage up to 100%'],
  ['service_account: a, service_account_name: b', 'this is for an existing account'],
  ['node_selectors: {a: []}', 'this list has no values'],
  ['object_labels: {app.kubernetes.io/managed-by: Helm}', 'this label is set by aldente'],
  ['pod: {hostNetwork: "yes"}', 'pod.hostNetwork: found "yes", wanted true or false'],
  ['pod: {securityContext: {$patch: remove}}', 'wanted delete or replace'],
  ['pod: {containers: [{name: wbe, tty: true}]}', 'the container wbe has no image. Give it one, or name one of web.'],
  ['pod: {metadata: {labels: {app.kubernetes.io/name: x}}}', "the pods must keep the selector's labels"],
  ['pod: {metadata: {annotations: {aldente.dev/restart-digest: x}}}', 'set by aldente'],
  ['workload: {replicas: 3}', "spec.replicas can't be changed here. Use the key instances."],
  ['workload: {metadata: {name: x}}', 'Use the key name.'],
  ['workload: {metadata: {labels: {aldente.dev/tree: x}}}', 'is set by aldente. Remove it.'],
  ['workload: {metadata: {annotations: {aldente.dev/kep: "true"}}}', 'Did you mean aldente.dev/keep?'],
  [`${HTTP}, expose: {port: 80}, host: a.example.com`, 'It belongs under expose'],
  ['readiness: {tcp: 80}, timeout: 5', 'It belongs under readiness'],
  ['healthcheck_uri: /status', 'healthcheck_uri is not a key of edition 2. Write readiness: /path.'],
  ['init: {a: {host_port: 1}}', 'init.a.host_port is not a key of edition 2. Write container: {ports'],
  ['bounce_health_params: {check_haproxy: true}', 'is not a key of edition 2. Write readiness'],
  ['expose: ', 'expose: this has no value'],
  ['readines: null', 'this null has no effect'],
  ['min_instances: 2', 'no effect, since there is no max_instances'],
])('refuses %s', (keys, says) => expectOne(keys, 'error', says));

it.each([
  ['replicas: 3', 'unknown key replicas. Did you mean instances?'],
  ['readiness: {tcp: 1, timout: 2}', 'unknown key readiness.timout. Did you mean timeout?'],
  [`${HTTP}, expose: [{hots: a.io}]`, 'unknown key expose[0].hots. Did you mean host?'],
  ['hostAliases: []', 'Write pod: {hostAliases: …}.'],
  ['termination_message_path: /a', 'Write container: {terminationMessagePath: …}.'],
  ['resources: {}', 'Write cpus, cpu_limit, mem and mem_limit.'],
  ['pod: {hostnetwork: true}', 'unknown field pod.hostnetwork. Did you mean hostNetwork?'],
])('does not know %s', (keys, says) => expectOne(keys, 'error', says));

it('leaves a field that resembles no known one to the API server', () =>
  expectOne('pod: {quantumScheduling: true}', 'warning', 'unknown field pod.quantumScheduling'));

it.each([
  ['ports: {http: 80}, expose: 80', 'the instance has no readiness'],
  ['sidecars: {a: {image: "a:latest"}}', 'a:latest names no version'],
  ['cpus: 100', 'Did you mean 100m?'],
  ['cpus: 0.5m', 'Did you mean 0.5?'],
  ['mem: 2', 'Did you mean 2Gi?'],
  ['mem: 536870912', 'and not bytes'],
  ['env: {A: $(B), B: b}', '$(B) is not expanded'],
  ['env: {A: "x SECRET(b)"}', 'is sent as plain text'],
  ['cmd: shop\u00a0work', 'this has a no-break space'],
  ['args: [SECRET(b)]', 'is sent as plain text'],
  ['env: {A: }', 'env.A: this has no value, which counts as null. Write "" for empty text'],
  ['security: restricted, pod: {hostNetwork: true}', "the pod won't pass this level, because of hostNetwork"],
  ['security: restricted, pod: {containers: [{name: a, image: "a:1"}]}', 'allowPrivilegeEscalation in the container a'],
  ['cpus: 1, max_instances: 3, sidecars: {proxy: {}}', "it won't scale while proxy has none"],
  ['cpus: 1, instances: 2, max_instances: 3', 'instances: this has no effect'],
  [
    'sidecars: {a: {container: {restartPolicy: Always}}}',
    'sidecars.a.container.restartPolicy: this needs Kubernetes 1.35',
  ],
  [`${HTTP}, expose: {name: 3d}`, 'only on Kubernetes 1.36'],
  ['time_zone: UTC', 'no effect, since there is no schedule'],
  ['schedule: "@daily", expose: 80', 'expose: this has no effect'],
  ['schedule: "@daily", bounce_method: brutal', 'a CronJob has no rollout'],
  ['kind: StatefulSet, bounce_method: brutal', 'a StatefulSet replaces its pods one at a time'],
  [`${HTTP}, expose: {tls: true}`, 'no effect, since there is no host'],
  ['rollout_timeout: 10', 'Write 10m for minutes'],
  ['anti_affinity: {}', 'no effect, since it names no pods'],
  ['deploy_group: prod', 'no effect, since the instance has an image'],
])('warns of %s', (keys, says) => expectOne(keys, 'warning', says));

it('reports the keys of an instance that has no image, or that is not yet deployed', async () => {
  const tree = edition2Tree({ 'shop/kubernetes.yaml': 'web:\n  imag: a:1\n' });
  expect(await findings(tree)).toEqual([
    expect.stringContaining('has no image'),
    expect.stringContaining('Did you mean image?'),
  ]);
  tree.write('shop/deployments.json', '{}');
  expect(await findings(tree)).toEqual([expect.stringContaining('Did you mean image?')]);
  tree.write('shop/kubernetes.yaml', 'web: {}');
  expect(await findings(tree)).toEqual([expect.stringContaining('will be skipped')]);
});

it.each([
  [
    'mounts: {/a: {name: dta}}, persistent_volumes: [{container_path: /data, size: 1}]',
    'would be a scratch folder. Did you mean data?',
  ],
  [`${HTTP}, expose: {selector: {a: b}}`, 'expose.selector: this matches no pod of the service'],
  [`${HTTP}, expose: {spec: {selector: {a: b}}}`, 'expose.spec.selector: this matches no pod of the service'],
])('refuses to lose data or traffic to %s', (keys, says) => expectOne(keys, 'error', says));

const POD =
  '{apiVersion: v1, kind: Pod, metadata: {name: a, labels: {a: b}}, spec: {containers: [{name: a, image: "a:1"}]}}';

it.each([
  ['a sibling', 'warning', 'green: {labels: {a: b}}', {}],
  ['a sibling in another namespace', 'error', 'green: {labels: {a: b}, namespace: other}', {}],
  ['a manifest', 'warning', '', { 'shop/manifests/a.yaml': POD }],
])('judges a Service for the pods of %s: %s', async (_, severity, sibling, more) => {
  const files = {
    'shop/service.yaml': '{image: "a:1", namespace: store}',
    'shop/kubernetes.yaml': `web: {${HTTP}, namespace: store, expose: {selector: {a: b}}}\n${sibling}`,
  };
  expect(await findings(edition2Tree({ ...files, ...more }))).toEqual([
    expect.stringMatching(`^${severity} .*expose.selector`),
  ]);
});

it.each([
  ['error', '{image: "a:1", selector: {app: shop}}', '{web: {}, worker: {}}'],
  ['warning', '{image: "a:1"}', '{web: {selector: {app: shop}}, worker: {selector: {app: shop}}}'],
])('gives the severity %s to two instances with one selector', async (severity, defaults, instances) => {
  const tree = edition2Tree({ 'shop/service.yaml': defaults, 'shop/kubernetes.yaml': instances });
  expect(await findings(tree)).toContainEqual(expect.stringMatching(`^${severity} .*worker has the same selector`));
});

it.each([
  ['edition: 2\nclusters: {test: {}}', 'error aldente.yaml:1 tree is missing'],
  ['edition: 2\ntree: acme', 'error aldente.yaml:1 clusters is missing'],
  [
    'edition: 2\ntree: acme\nclusters: {"arn:aws:eks": {}}',
    'error aldente.yaml:3 clusters.arn:aws:eks: this cannot name a cluster',
  ],
  [
    `${SETTINGS}pod_defaults: {}`,
    'error aldente.yaml:4 pod_defaults is not a setting of edition 2. Write defaults: {pod: …}.',
  ],
  [`${SETTINGS}default: {}`, 'error aldente.yaml:4 unknown key default. Did you mean defaults?'],
  [`${SETTINGS}defaults: {cpu: 1}`, 'error aldente.yaml:4 unknown key cpu. Did you mean cpus?'],
  [
    `${SETTINGS}namespace: {service}`,
    'error aldente.yaml:4 namespace: found a mapping, wanted text. Put it in quotes.',
  ],
  [`${SETTINGS}namespace: a\ndefaults: {namespace: b}`, 'warning aldente.yaml:4 namespace: this has no effect'],
  [`${SETTINGS}ingress: {class: a, gateway: {name: b}}`, 'warning aldente.yaml:4 ingress.class: this has no effect'],
])('checks the settings %j', async (settings, says) => {
  expect(await findings(webTree('', { 'aldente.yaml': settings }))).toEqual([expect.stringContaining(says)]);
});

describe('the two editions', () => {
  /** The keys of `schema` that `other` lacks, under the keys that both have. */
  function onlyIn(schema: z.core.$ZodType, other: z.core.$ZodType, inner: Record<string, PropertyKey[]>): string[] {
    const lacking = (path: PropertyKey[]) => keysAt(schema, path).filter((key) => !keysAt(other, path).includes(key));
    // The keys of `env` are the user's own.
    const shared = keysAt(other, []).filter((key) => key !== 'env' && keysAt(schema, []).includes(key));
    const nested = shared.flatMap((key) => lacking([key, ...(inner[key] ?? [])]).map((name) => `${key}.${name}`));
    return [...new Set([...lacking([]), ...nested])].sort();
  }
  const LISTS = { persistent_volumes: [0], secret_volumes: [0], topology_spread_constraints: [0], clusters: ['any'] };
  const [first, second] = [instanceKeys('strict').schema, edition2Keys('strict').schema];

  it('agree on which keys are new', () => {
    expect(NEW_KEYS.toSorted()).toEqual(onlyIn(second, first, LISTS));
    expect(NEW_SETTINGS.toSorted()).toEqual(
      onlyIn(edition2SettingKeys('strict').schema, settingKeys('strict').schema, LISTS),
    );
  });

  it('refuse each old key in edition 2', async () => {
    const old = [...onlyIn(first, second, LISTS).filter((key) => !key.includes('.')), ...INERT_KEYS];
    const found = await findings(webTree(old.map((key) => `${key}: 1`).join(', ')));
    expect(found.map((line) => /^error \S+ (\w+) is not a key of edition 2/.exec(line)?.[1])).toEqual(old);
  });

  it('are told apart by the edition alone, and a missing one is named', async () => {
    expect(await findings(webTree('', { 'aldente.yaml': SETTINGS.replace('2', '2.0') }))).toEqual([]);
    await expect(findings(webTree('', { 'aldente.yaml': 'tree: acme' }))).rejects.toThrow('needs "edition: 2"');
  });

  it('are named as the fix when the settings of edition 2 are lost, and with them the cluster', async () => {
    const { options } = webTree('').remove('aldente.yaml');
    await expect(readTree({ ...options, cluster: undefined })).rejects.toThrow('has no aldente.yaml');
  });

  it('point from edition 1 to edition 2 for each new key', async () => {
    const keys = {
      readiness: '/',
      expose: { port: 8888, host: 'a.io' },
      persistent_volumes: [{ container_path: '/a', size: 1, name: 'a' }],
    };
    const tree = new TestTree()
      .settings({ defaults: {}, clusters: { test: { ingress: {} } } })
      .service('shop', { web: keys });
    expect(await findings(tree)).toEqual(Array(5).fill(expect.stringMatching(/^unknown-key .* It needs edition 2/)));
  });
});
