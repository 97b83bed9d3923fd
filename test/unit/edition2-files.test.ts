import { symlinkSync } from 'node:fs';
import { load } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { list } from '../../src/index.js';
import { findings, rendered, SETTINGS, webTree } from '../support/edition2-tree.js';

const TWO_CLUSTERS = 'edition: 2\ntree: acme\nclusters: {test: {}, prod: {}}\n';
const HTTP = 'ports: {http: 80}, readiness: /ok';

const configMap = (name: string, more = '') => `{apiVersion: v1, kind: ConfigMap, metadata: {name: ${name}}${more}}\n`;

describe('layers', () => {
  it('go from the defaults to the file of the cluster', async () => {
    const from = (layer: string, names: string) => `env: {${[...names].map((name) => `${name}: ${layer}`)}}`;
    const tree = webTree(from('common', 'DE'), {
      'aldente.yaml': `edition: 2\ntree: acme\ndefaults: {${from('tree', 'ABCDE')}}\nclusters: {test: {defaults: {${from('cluster', 'BCDE')}}}}`,
      'shop/service.yaml': from('service', 'CDE'),
      'shop/kubernetes-test.yaml': `web: {${from('own', 'E')}}`,
    });
    const { container } = await rendered(tree);
    expect(container.env.map(({ value }) => value)).toEqual(['tree', 'cluster', 'service', 'common', 'own']);
  });

  it.each([
    ['args: [a, b]', 'args: [c]', 'container.args', '[c]'],
    ['cpus: 1', 'cpus: null', 'container.resources', undefined],
    ['env: {A: a, B: b}', 'env: {A: null}', 'container.env', '[{name: B, value: b}]'],
    ['env: {A: a, B: $(A)}', 'env: {A: c}', 'container.env', '[{name: A, value: c}, {name: B, value: $(A)}]'],
    [
      'env: {URL: a}',
      'env: {PASS: b, URL: $(PASS)}',
      'container.env',
      '[{name: PASS, value: b}, {name: URL, value: $(PASS)}]',
    ],
    [
      'env: {A: {secret: s, key: k}}',
      'env: {A: {field: spec.nodeName}}',
      'container.env.0.valueFrom',
      '{fieldRef: {fieldPath: spec.nodeName}}',
    ],
    ['mem: 64, mem_limit: 128', 'mem_limit: null', 'container.resources', '{requests: {memory: 64Mi}}'],
    ['disruption_budget: null', 'disruption_budget: {min_available: 1}', 'PodDisruptionBudget.spec.minAvailable', '1'],
    [
      'disruption_budget: {max_unavailable: 2}',
      'disruption_budget: {min_available: 1}',
      'PodDisruptionBudget.spec.maxUnavailable',
      undefined,
    ],
    [
      'cpus: 1, min_instances: 3, max_instances: 9, autoscaling: {setpoint: 0.5}',
      'instances: 1',
      'kinds',
      '[Deployment, PodDisruptionBudget]',
    ],
    ['ports: {http: 80}', 'container_port: 81', 'container.ports', '[{containerPort: 81}]'],
    [
      HTTP,
      'readiness: {timeout: 5}',
      'container.readinessProbe',
      '{httpGet: {path: /ok, port: http}, timeoutSeconds: 5}',
    ],
    [HTTP, 'readiness: {tcp: true}', 'container.readinessProbe', '{tcpSocket: {port: http}}'],
    [
      'container_port: 1, liveness: grpc',
      'liveness: {period: 5}',
      'container.livenessProbe',
      '{grpc: {port: 1}, periodSeconds: 5}',
    ],
    [`${HTTP}, expose: 81`, 'expose: {host: a.io}', 'Service.spec.ports.0.port', '81'],
    [`${HTTP}, expose: {host: a.io, tls: true}`, 'expose: {host: null}', 'Ingress', undefined],
    ['service_account: app', 'service_account: {annotations: {a: b}}', 'ServiceAccount.metadata.name', 'app'],
    ['before_deploy: [m]', 'before_deploy: {timeout: 9}', 'Job.spec.template.spec.containers.0.command', '[m]'],
    ['sidecars: {a: {}, b: {}}', 'sidecars: {a: null}', 'pod.containers.length', '2'],
    ['pod: {hostPID: true, hostIPC: true}', 'pod: {hostPID: null}', 'pod.hostPID', undefined],
    ['pod: {tolerations: [{key: a}]}', 'pod: {tolerations: [{key: b}]}', 'pod.tolerations', '[{key: b}]'],
  ])('merge %s with %s', async (common, own, path, expected) => {
    const tree = webTree(common, { 'shop/kubernetes-test.yaml': `web: {${own}}` });
    expect(path.split('.').reduce((value, step) => value?.[step], await rendered(tree))).toEqual(
      expected && load(expected),
    );
    expect(await findings(tree)).toEqual([]);
  });

  it('add an instance to one cluster, and leave one out of it', async () => {
    const tree = webTree('', {
      'aldente.yaml': TWO_CLUSTERS,
      'shop/kubernetes-prod.yaml': 'web: null\ncanary: {image: "a:1"}',
    });
    expect((await list(tree.options)).instances).toEqual(['shop.web']);
    expect((await list({ ...tree.options, cluster: 'prod' })).instances).toEqual(['shop.canary']);
  });

  it('report a key of service.yaml only if it has no effect for any instance', async () => {
    const tree = webTree('', {
      'shop/service.yaml': 'time_zone: UTC',
      'aldente.yaml': `${SETTINGS}defaults: {min_instances: 2}`,
    });
    expect(await findings(tree)).toEqual([
      expect.stringMatching(/^warning shop.service.yaml:1 time_zone: this has no effect/),
    ]);
    tree.write('shop/kubernetes-test.yaml', 'nightly: {image: "a:1", schedule: "@daily"}');
    expect(await findings(tree)).toEqual([]);
  });

  it("take a null for meant if it removes another cluster's default", async () => {
    const settings = 'edition: 2\ntree: acme\nclusters: {test: {}, prod: {defaults: {cpu_limit: 1}}}';
    expect(await findings(webTree('cpu_limit: null', { 'aldente.yaml': settings }))).toEqual([]);
  });
});

it.each([
  [
    'shop/kubernetes-test.yaml',
    'web:\n',
    "error shop/kubernetes-test.yaml:1 web: found no value, wanted an instance's keys",
  ],
  ['shop/kubernetes-test.yaml', 'wbe: null', 'warning shop/kubernetes-test.yaml:1 wbe is not in kubernetes.yaml'],
  [
    'shop/kubernetes-test.yaml',
    'web: {imag: null}',
    'error shop/kubernetes-test.yaml:1 imag: this null has no effect, since no earlier file sets the key. Did you mean image?',
  ],
  [
    'shop/kubernetes-test.yaml',
    'manifests: {}',
    'error shop/kubernetes-test.yaml:1 the name manifests stands for the folder',
  ],
  [
    'shop/kubernetes-test.yaml',
    'a.b: {}',
    'error shop/kubernetes-test.yaml:1 "a.b" cannot name a service or an instance',
  ],
  ['shop/kubernetes-test.yaml', '\n', 'error shop/kubernetes-test.yaml:1 the file is empty'],
  [
    'shop/kubernetes-test.yml',
    '{}',
    'error shop/kubernetes-test.yml this file is not read. Rename it to kubernetes-test.yaml.',
  ],
  ['shop/service.yaml', '', 'error shop/service.yaml:1 the file is empty'],
  [
    'shop/kubernetes-tset.yaml',
    '{}',
    'error shop/kubernetes-tset.yaml this file is not read. Rename it to kubernetes-test.yaml, or remove it.',
  ],
  ['shop/kubernetes_test.yaml', '{}', 'error shop/kubernetes_test.yaml this file is not read'],
  ['shop/kubernetes-test.ymal', '{}', 'error shop/kubernetes-test.ymal this file is not read'],
  ['shop/services.yaml', '{}', 'error shop/services.yaml this file is not read. Rename it to service.yaml'],
  ['shop/kubernets.yaml', '{}', 'warning shop/kubernets.yaml this file is not read. Did you mean kubernetes.yaml?'],
  ['shop/kubernetes-dev.yaml', '{}', 'error shop/kubernetes-dev.yaml this file is not read'],
  ['shop/kubernetes-test.yaml', '---\n', 'error shop/kubernetes-test.yaml:1 the file is empty'],
  ['shop/kubernetes-test.yaml', 'null\n', 'error shop/kubernetes-test.yaml:1 the file is empty'],
  ['shop/service.yaml', '---\n', 'error shop/service.yaml:1 the file is empty'],
  ['shop/manifets/a.json', '{}', 'error shop/manifets this folder is not read. Rename it to manifests.'],
  ['shop/manifests/a.ymal', '{}', 'error shop/manifests/a.ymal this file is not read'],
  ['shop/manifests/tset/a.yaml', '{}', 'error shop/manifests/tset this folder is not read. Rename it to test.'],
  ['shop/blog/kubernetes.yaml', 'web: {image: a}', 'if blog is one, move that folder beside aldente.yaml'],
  ['shop/ingress.yaml', '{}', 'warning shop/ingress.yaml this file is not read. Move it to manifests/'],
  ['shop/k8s/ingress.yaml', '{}', 'warning shop/k8s/ingress.yaml this file is not read'],
  ['shop/Manifests/a.json', '{}', 'error shop/Manifests this folder is not read. Rename it to manifests.'],
  ['shop/manifests/test', 'a', 'error shop/manifests/test this is a file, and not a folder'],
  ['shop/manifests', 'a', 'error shop/manifests this is a file, and not a folder'],
  ['shop/manifests/a.yaml.txt', '{}', 'error shop/manifests/a.yaml.txt this file is not read'],
  ['shop/manifests/a.yaml.off', '{}', 'error shop/manifests/a.yaml.off this is not read, and there is no a.yaml'],
  ['shop/manifests/Test/a.yaml', '{}', 'error shop/manifests/Test this folder is not read. Rename it to test.'],
  [
    'shop/manifests/tests2/a.yaml',
    '{}',
    'error shop/manifests/tests2 this folder is not read, since it is not named after a cluster or a group. Did you mean test?',
  ],
  ['_shared/manifests/a.yaml', configMap('a'), 'error _shared "_shared" cannot name a service'],
])('reports %s with %j', async (file, content, says) => {
  expect(await findings(webTree('', { [file]: content }))).toEqual([expect.stringContaining(says)]);
});

describe('config files', () => {
  it('become an immutable ConfigMap, byte for byte, whose name follows the content', async () => {
    const text = '\uFEFFa: 1\r\n\tb  \n\n';
    const tree = webTree('mounts: {/etc/app.yaml: {file: conf/app.yaml}}', { 'shop/conf/app.yaml': text });
    const { ConfigMap, pod, container, sha } = await rendered(tree);
    expect(ConfigMap).toMatchObject({ immutable: true, data: { 'app.yaml': text } });
    expect(pod.volumes).toEqual([{ name: 'etc-app-yaml', configMap: { name: ConfigMap.metadata.name } }]);
    expect(container.volumeMounts).toEqual([{ name: 'etc-app-yaml', mountPath: '/etc/app.yaml', subPath: 'app.yaml' }]);
    expect(await findings(tree)).toEqual([]);
    expect((await rendered(tree.write('shop/conf/app.yaml', `${text} `))).sha).not.toBe(sha);
  });

  it('may be a folder, with folders and binary files in it', async () => {
    const files = {
      'shop/www/a b/c.yaml': 'c',
      'shop/www/d.bin': Buffer.from([255, 0]),
      'shop/www/e~': '',
      'shop/www/.htaccess': '',
    };
    const tree = webTree('mounts: {/www: {file: ./www/}}', files);
    const { ConfigMap, pod } = await rendered(tree);
    const content = { ...ConfigMap.data, ...ConfigMap.binaryData };
    expect(pod.volumes[0].configMap.items.map(({ key, path }) => [path, content[key]])).toEqual([
      ['.htaccess', ''],
      ['a b/c.yaml', 'c'],
      ['d.bin', '/wA='],
    ]);
    expect(await findings(tree)).toEqual([]);
  });

  it('are no strays if only another cluster mounts them', async () => {
    const own = '# file: b.yaml\nweb: {init: {a: {mounts: {/a: {file: "a 1.yaml"}}}}}';
    const tree = webTree('', {
      'aldente.yaml': TWO_CLUSTERS,
      'shop/kubernetes-prod.yaml': own,
      'shop/a 1.yaml': 'a',
      'shop/b.yaml': '',
    });
    expect(await findings(tree)).toEqual([expect.stringContaining('shop/b.yaml this file is not read')]);
  });

  it.each([
    ['/a: {file: ngnix.conf}', 'ngnix.conf is missing from shop. Did you mean nginx.conf?'],
    ['/a: {file: ../aldente.yaml}', '../aldente.yaml is outside the folder shop'],
    ['/a: {file: /aldente.yaml}', '/aldente.yaml is outside the folder shop'],
    ['/a: {file: link}', 'link is outside the folder shop'],
    ['/a: {file: .}', ". is the service's whole folder"],
    ['/a: {file: nginx.conf/a}', 'nginx.conf is not a folder'],
    ['/a: {file: empty}', 'empty has no files'],
    ['/a: {file: big}', 'big is over the 1 MiB that a ConfigMap holds'],
    ['/a: {file: conf, sub_path: b.con}', 'conf has no such file. Did you mean b.conf?'],
    ['/a/: {file: nginx.conf}', 'Write /a/nginx.conf.'],
  ])('refuse %s', async (mount, says) => {
    const half = Buffer.alloc(mount.includes('big') ? 2 ** 19 + 1 : 1);
    const files = {
      'shop/nginx.conf': 'a',
      'shop/conf/b.conf': '',
      'shop/empty/.gitkeep': '',
      'shop/big/a': half,
      'shop/big/b': half,
    };
    const tree = webTree(`mounts: {${mount}}`, files);
    symlinkSync('../aldente.yaml', tree.path('shop/link'));
    const found = await findings(tree);
    expect(found).toEqual([expect.stringContaining(says)]);
    expect(found[0]).toMatch(/^error shop.kubernetes.yaml:2 /);
  });
});
