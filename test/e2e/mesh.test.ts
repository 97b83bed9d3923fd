import { readFileSync } from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { jsonLines, ROOT } from '../support/cli.js';
import { eventually } from '../support/cluster.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { startKubelet } from '../support/kubelet.js';
import { envoyClusters, serve, startHaproxy } from '../support/mesh.js';

const world = useDeployer('paasta');
const { cluster } = world;
const SHOP = 'paastasvc-shop';
const SAMPLE = readFileSync(path.join(ROOT, 'test/cases/other/mesh/envoy-clusters.json'), 'utf8');
const IN_EAST = { deploy_whitelist: ['region', ['east']] };

beforeAll(async () => {
  const nodes = [
    ['east', '127.0.0.1'],
    ['west', 'w1'],
    ['west', 'w2'],
    ['north', 'n1'],
  ];
  for (const [index, [region, hostname]] of nodes.entries()) {
    const labels = { 'yelp.com/region': region, 'yelp.com/hostname': hostname };
    await cluster.api('POST', '/api/v1/nodes', { metadata: { name: `node-${index}`, labels } });
  }
});

// A kind cluster outlives this file.
afterAll(() => cluster.api('DELETE', '/api/v1/nodes?labelSelector=yelp.com/region'));

/** Every host's proxies are the one server on `port`, which finds the host in the path. */
function meshOn(port: number, settings = {}) {
  world.tree.write('shop/smartstack.yaml', { web: { proxy_port: 20001 } }).system({
    hacheck_sidecar_image_url: 'hacheck:1',
    mesh_reverse_dns: false,
    mesh_timeout_seconds: 30,
    envoy_admin_port: port,
    synapse_port: port,
    envoy_admin_endpoint_format: 'http://127.0.0.1:{port:d}/{host:s}/{endpoint:s}',
    ...settings,
  });
}

async function addPod(
  name,
  podIP,
  { labels = {}, annotation = '["shop.web"]', nodeName = 'node-0', phase = 'Running' } = {},
) {
  await world.ensureNamespace(SHOP);
  const metadata = {
    name,
    labels: { 'paasta.yelp.com/service': 'shop', 'paasta.yelp.com/instance': 'web', ...labels },
    annotations: { smartstack_registrations: annotation },
  };
  const containers = Object.entries({ hacheck: 6666, main: 8888 }).map(([name, containerPort]) => ({
    name,
    image: 'x',
    ports: [{ containerPort }],
  }));
  await eventually(() =>
    cluster.api('POST', collectionPath('pods', SHOP), { metadata, spec: { nodeName, containers } }),
  );
  await cluster.api('PATCH', `${collectionPath('pods', SHOP)}/${name}/status`, { status: { phase, podIP } });
}

describe('mesh status', () => {
  it('reports every allowed location, and expects the instances of both types', async () => {
    const envoy = await serve(({ url, socket }, response) => {
      if (url?.startsWith('/w1/')) socket.destroy();
      else response.end(url?.startsWith('/w2/') ? envoyClusters({}) : SAMPLE.replaceAll('storefront.main', 'shop.web'));
    });
    meshOn(envoy.port);
    const registrations = ['shop.other', 'shop.web'];
    world.tree.service('shop', {
      web: { instances: 3, deploy_blacklist: [['region', 'north']] },
      apart: { instances: 50 },
    });
    world.tree
      .write('shop/eks-test.yaml', { twin: { max_instances: 4, registrations } })
      .deploy('shop', ['web', 'apart', 'twin']);
    await addPod('shop-web-a', '192.0.2.22');
    await addPod('shop-web-b', '192.0.2.21');

    const { status, json } = await world.cli(['mesh', 'status', 'shop.web', '-o', 'json']);
    expect(status).toBe(0);
    const backends = ['22', '21', '12', '99'].map((n, index) => ({
      address: `192.0.2.${n}`,
      has_associated_task: index < 2,
    }));
    expect(json).toMatchObject({ service: 'shop', instance: 'web', envoy: { expected_backends_per_location: 3 } });
    expect(json.envoy.locations).toMatchObject([
      { name: 'east', running_backends_count: 3, is_proxied_through_casper: true, backends },
      { name: 'west', running_backends_count: 0, is_proxied_through_casper: false, backends: [] },
    ]);
    expect(envoy.paths.toSorted()).toEqual(['127.0.0.1', 'w1', 'w2'].map((host) => `/${host}/clusters?format=json`));

    const { stdout } = await world.cli(['mesh', 'status', 'shop.web']);
    expect(stdout).toMatch(
      /east: Healthy, 3 up of 3 expected.*UNHEALTHY +weight 10 +shop-web-a.*west: Critical, 0 up/s,
    );

    const { output } = world.start(['ui', '--no-open', '--no-auth']);
    await eventually(async () => {
      const answer = await fetch(`${output.stdout.trim()}v1/services/shop/web/mesh_status?include_envoy=True`);
      expect(await answer.json()).toEqual(json);
    });
  });

  it('reads a real HAProxy', async () => {
    const app = await serve(({ url }, response) => response.writeHead(url === '/up' ? 200 : 503).end());
    const at = `127.0.0.1:${app.port}`;
    // Longer than the 20 characters that HAProxy takes of a scope.
    const namespace = 'web_with_a_long_name';
    const port = await startHaproxy(`
      backend shop.${namespace}
        option httpchk GET /up
        server plain ${at} disabled
        server 192.0.2.99:8888_node-2 ${at} check inter 100 fall 1000
        server node-1_192.0.2.21:8888 ${at} check inter 100 fall 1000
      backend shop.${namespace}_canary
        server node-1_192.0.2.31:8888 ${at}`);
    meshOn(port);
    world.tree.service('shop', { web: { ...IN_EAST, instances: 2, registrations: [`shop.${namespace}`] } });
    world.tree.write('shop/smartstack.yaml', { [namespace]: { proxy_port: 20001 } });
    await addPod('shop-web-a', '192.0.2.21');

    const up = { port: 8888, status: 'UP', check_status: 'L7OK', check_code: '200' };
    await eventually(async () => {
      const { json } = await world.cli(['mesh', 'status', 'shop.web', '--proxy', 'haproxy', '-o', 'json']);
      const backends = [
        { ...up, hostname: 'node-1:192.0.2.21', has_associated_task: true },
        { ...up, hostname: 'node-2', has_associated_task: false },
        { hostname: 'plain', port: null, status: 'MAINT' },
      ];
      expect(json.smartstack.locations).toMatchObject([{ name: 'east', running_backends_count: 2, backends }]);
    });
    meshOn(port, { mesh_proxy: 'haproxy' });
    world.tree.write('shop/smartstack.yaml', { [namespace]: { proxy_port: 20001 } });
    const { stdout } = await world.cli(['mesh', 'status', 'shop.web']);
    expect(stdout).toMatch(/in HAProxy\n +east: Healthy, 2 up of 2 expected\n +192\.0\.2\.21:8888 +node-1 +UP/);
  });

  it.each([
    ['shop.web', 1, 'its registration shop.web has no proxy_port'],
    ['shop.wbe', 2, 'Did you mean shop.web?'],
    ['shop', 2, 'selects 2 instances'],
  ])('of %s exits %i', async (selector, status, message) => {
    world.tree.service('shop', { web: {}, worker: {} });
    expect(await world.cli(['mesh', 'status', selector])).toMatchObject({
      status,
      stderr: expect.stringContaining(message),
    });
  });
});

it('status has the mesh, and a proxy that fails leaves the rest standing', async () => {
  let [health, northFails] = ['UNHEALTHY', false];
  const envoy = await serve(({ url }, response) => {
    if (northFails && url?.startsWith('/n1/')) response.writeHead(503).end();
    else
      response.end(
        envoyClusters({
          'shop.web': [
            ['127.0.0.1', health],
            ['192.0.2.9', '\x1b[2J'],
          ],
        }),
      );
  });
  meshOn(envoy.port);
  world.tree.service('shop', { web: { min_instances: 1, max_instances: 9 } });
  startKubelet(cluster);
  await world.deploy();
  await world.patch('deployments', 'shop.web', { spec: { replicas: 3 } });
  await eventually(async () => expect((await world.deployment('shop.web')).status.readyReplicas).toBe(3));
  const read = async (...flags) => {
    const { status, json } = await world.cli(['status', 'shop.web', '-o', 'json', ...flags]);
    return { status, ready: json.kubernetes_v2.versions[0].pods[0].mesh_ready, ...json.kubernetes_v2 };
  };
  expect(await read()).toMatchObject({ status: 0, ready: false, envoy: { expected_backends_per_location: 1 } });
  const summary = (await world.cli(['status', 'shop.web', '--document', 'summary'])).json.kubernetes;
  expect(summary.envoy.locations.map(({ backends }) => backends)).toEqual([[], [], []]);

  northFails = true;
  const error_message = expect.stringMatching(/Envoy in north about shop\.web: .*HTTP 503/);
  const locations = [0, null, 0].map((running_backends_count) => ({ running_backends_count }));
  expect(await read()).toMatchObject({ status: 1, ready: null, error_message, envoy: { locations } });
  health = 'HEALTHY';
  const { stdout } = await world.cli(['status', 'shop.web', '-v']);
  expect(stdout).toMatch(/3 Healthy.*east: Healthy, 1 up of 1 expected.*north: Unknown.*west: Healthy/s);
  expect(stdout).not.toContain('\x1b');

  envoy.paths.length = 0;
  expect(await read('--no-mesh')).toMatchObject({ status: 0, ready: null });
  world.tree.write('shop/smartstack.yaml', { web: { proxy_port: 20001, discover: 'habitat' } });
  expect(await read()).toMatchObject({
    status: 1,
    ready: null,
    error_message: expect.stringContaining('yelp.com/habitat'),
  });
  expect(envoy.paths).toEqual([]);
});

describe('mesh registrations', () => {
  const run = (...flags) => world.cli(['mesh', 'registrations', '-o', 'json', ...flags]);

  it("lists a node's pods from the API server or a kubelet, and skips only the bad ones", async () => {
    const copied = {
      proxy_port: 20001,
      timeout_server_ms: 1.5,
      advertise: ['region'],
      extra_healthcheck_headers: { Host: 'shop' },
    };
    const web = {
      ...copied,
      routes: [{ source: 'a', destinations: ['b', 'c'] }],
      extra_advertise: { d: ['e'] },
      other: 1,
    };
    world.tree.system({ register_k8s_pods: true }).write('shop/smartstack.yaml', { web, portless: {} });
    world.tree.write('broken/smartstack.yaml', '[');
    const annotation = JSON.stringify(['dotless', 'broken.main', 'shop.portless', 'gone.main', 'shop.web']);
    await addPod('a', '192.0.2.1', { annotation, labels: { 'paasta.yelp.com/weight': '3' } });
    await addPod('bad-json', '192.0.2.2', { annotation: '[' });
    await addPod('elsewhere', '192.0.2.3', { nodeName: 'node-1' });
    await addPod('job', '192.0.2.4', { labels: { 'paasta.yelp.com/job_type': 'run' } });
    await addPod('no-ip', undefined);
    await addPod('pending', '192.0.2.5', { phase: 'Pending' });
    await addPod('terminating', '192.0.2.6');
    await cluster.api('DELETE', `${collectionPath('pods', SHOP)}/terminating`, { gracePeriodSeconds: 600 });

    const { status, json, stderr } = await run('--node', 'node-0');
    const routes = [
      ['a', 'b'],
      ['a', 'c'],
    ];
    const settings = { ...copied, mode: 'http', routes, extra_advertise: [['d', 'e']], port: 8888 };
    expect(status).toBe(0);
    expect(json).toEqual([
      ['shop.web', { ...settings, weight: 3, service_ip: '192.0.2.1', hacheck_ip: '192.0.2.1' }],
      ['shop.web', { ...settings, weight: 10, service_ip: '192.0.2.6', hacheck_ip: '192.0.2.6' }],
    ]);
    expect(jsonLines(stderr).map(({ msg }) => msg)).toEqual(
      ['"dotless"', '"broken.main"', 'bad-json', 'no-ip'].map((name) => expect.stringContaining(name)),
    );
    const { stdout } = await world.cli(['mesh', 'registrations', '--node', 'node-0']);
    expect(stdout).toMatch(/shop\.web +192\.0\.2\.1:8888 +3 +http +20001/);

    const list = await cluster.get('/api/v1/pods?fieldSelector=spec.nodeName=node-0');
    const kubelet = await serve((_, response) => response.end(JSON.stringify(list)));
    world.tree.system({
      register_k8s_pods: true,
      nerve_register_k8s_terminating: false,
      kubernetes_use_hacheck_sidecar: false,
    });
    const extra_healthcheck_headers = { Host: 'shop', 'X-Nerve-Check-IP': '192.0.2.1' };
    expect((await run('--kubelet-url', `http://127.0.0.1:${kubelet.port}/pods`)).json).toEqual([
      ['shop.web', { ...settings, weight: 3, service_ip: '192.0.2.1', extra_healthcheck_headers }],
    ]);
  });

  it('is empty only when the setting says so, and never for a failure', async () => {
    const kubelet = await serve((_, response) => response.end('{}'));
    const fromKubelet = () => run('--kubelet-url', `http://127.0.0.1:${kubelet.port}/pods`);
    expect(await fromKubelet()).toMatchObject({
      status: 0,
      json: [],
      stderr: expect.stringContaining('register_k8s_pods'),
    });
    world.tree.system({ register_k8s_pods: true });
    expect(await fromKubelet()).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('PodList') });
    expect(await run('--node', 'node-9')).toMatchObject({ status: 1, stdout: '' });
    expect(await run()).toMatchObject({ status: 2, stderr: expect.stringContaining('--node or --kubelet-url') });
  });
});
