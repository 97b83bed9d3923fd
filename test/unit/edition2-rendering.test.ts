import { expect, it } from 'vitest';
import { edition2Tree, rendered, SETTINGS, secretFile, webTree } from '../support/edition2-tree.js';

const SELECTOR = { 'app.kubernetes.io/name': 'shop', 'app.kubernetes.io/instance': 'shop-web' };
const HTTP = 'ports: {http: 8080}, readiness: tcp';

it('gives a pod nothing that the config did not ask for', async () => {
  const { Deployment, PodDisruptionBudget, kinds } = await rendered(webTree(''));
  expect(kinds).toEqual(['Deployment', 'PodDisruptionBudget']);
  expect(Deployment.spec).toEqual({
    replicas: 1,
    selector: { matchLabels: SELECTOR },
    template: { metadata: { labels: SELECTOR }, spec: { containers: [{ name: 'web', image: 'shop:1' }] } },
  });
  expect(PodDisruptionBudget.spec).toEqual({
    selector: { matchLabels: SELECTOR },
    maxUnavailable: 1,
    unhealthyPodEvictionPolicy: 'AlwaysAllow',
  });
  for (const { metadata } of [Deployment, PodDisruptionBudget]) {
    expect(metadata).toEqual({
      name: 'shop-web',
      namespace: 'shop',
      labels: {
        'aldente.dev/tree': 'acme',
        'aldente.dev/cluster': 'test',
        'aldente.dev/service': 'shop',
        'aldente.dev/instance': 'web',
        'aldente.dev/config-sha': expect.stringMatching(/^config[0-9a-f]{12}$/),
        'app.kubernetes.io/managed-by': 'aldente',
      },
    });
  }
});

it('keeps a secret in its place among the variables, and restarts for its signature', async () => {
  const signed = (signature: string) =>
    rendered(
      webTree('env: {USER: a, PASS: SECRET(db_pass), URL: "$(USER):$(PASS)"}', {
        'shop/secrets/db_pass.json': secretFile(signature, 'test'),
      }),
    );
  const { container, template, sha } = await signed('one');
  expect(container.env.map(({ name }) => name)).toEqual(['USER', 'PASS', 'URL']);
  expect(container.env[1].valueFrom).toEqual({ secretKeyRef: { name: 'shop-secret-shop-db--pass', key: 'db_pass' } });
  expect(template.metadata.annotations).toEqual({ 'aldente.dev/restart-digest': expect.any(String) });
  expect((await signed('two')).sha).not.toBe(sha);
});

it("serves a host as the tree's, the cluster's and then the Service's own ingress say", async () => {
  const settings = `${SETTINGS.replace('{}', '{ingress: {class: b, annotations: {y: "2"}}}')}ingress: {class: a, annotations: {x: "1", y: "1"}}`;
  const tree = webTree(`${HTTP}, expose: {host: a.io, ingress: {annotations: {z: "3"}}}`, { 'aldente.yaml': settings });
  const { Ingress } = await rendered(tree);
  expect([Ingress.spec.ingressClassName, Ingress.metadata.annotations]).toEqual(['b', { x: '1', y: '2', z: '3' }]);
});

it('names the Job of before_deploy by its image and its command alone', async () => {
  const nameFor = async (keys: string, image = 'shop:1') =>
    (await rendered(edition2Tree({ 'shop/kubernetes.yaml': `web: {image: "${image}", ${keys}}` }))).Job.metadata.name;
  const name = await nameFor('before_deploy: m');
  expect(await nameFor('before_deploy: {cmd: [sh, -c, m], timeout: 9}, env: {A: b}')).toBe(name);
  expect(await nameFor('before_deploy: n')).not.toBe(name);
  expect(await nameFor('before_deploy: m', 'shop:2')).not.toBe(name);
});

it.each([
  ['a workload', 'web: {image: "a:1", selector: {app: shop}}', {}],
  ['a workload that lacks a file', 'web: {image: "a:1", selector: {app: shop}, mounts: {/a: {file: gone}}}', {}],
  ['a Service', 'web: {image: "a:1", labels: {app: shop}, expose: {port: 80, selector: {app: shop}}}', {}],
  [
    'a manifest',
    '',
    { 'shop/manifests/a.yaml': '{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {app: shop}}}' },
  ],
])("keeps a CronJob's pods from matching the selector of %s", async (_, sibling, files) => {
  const nightly =
    'nightly: {image: "a:1", schedule: "@daily", labels: {tier: batch}, pod: {metadata: {labels: {app: shop}}}}';
  const { template } = await rendered(
    edition2Tree({ 'shop/kubernetes.yaml': `${sibling}\n${nightly}`, ...files }),
    'shop.nightly',
  );
  expect(template.metadata.labels).toEqual({
    ...SELECTOR,
    'app.kubernetes.io/instance': 'shop-nightly',
    tier: 'batch',
  });
});
