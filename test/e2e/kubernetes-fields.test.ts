import { expect, it } from 'vitest';
import { useShop } from '../support/edition2-world.js';
import { web } from '../support/shop.js';

const world = useShop();

it("merges expose.spec.ports into the Service's ports", async () => {
  const keys = { ports: { http: 8080, metrics: 9090 } };
  const ports = { http: 80, metrics: 9090 };
  await world.converge(web({ ...keys, expose: { ports } }));
  await world.converge(web({ ...keys, expose: { ports, spec: { ports: [{ port: 80, appProtocol: 'h2c' }] } } }));
  expect((await world.read('services')).spec.ports).toEqual([
    { name: 'http', port: 80, protocol: 'TCP', targetPort: 'http', appProtocol: 'h2c' },
    { name: 'metrics', port: 9090, protocol: 'TCP', targetPort: 'metrics' },
  ]);
  expect((await world.read('deployments')).metadata.generation).toBe(1);
});

it('deploys a Secret with no data, and neither changes nor prints what is filled in', async () => {
  const secret = (labels: object) => ({
    'shop/manifests/a.yaml': { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'token', labels } },
  });
  const data = { token: btoa('hunter2') };
  // The deployer's own role has no rights to Secrets.
  const admin = { kubeconfig: world.cluster.kubeconfig };
  await world.converge({ ...web(), ...secret({ a: 'b' }) }, admin);
  await world.edit('secrets', { data }, 'token');
  await world.expectIdle(admin);

  world.write(secret({ a: 'c' }));
  for (const flags of [[], ['--server-dry-run'], ['-o', 'json']]) {
    const { status, stdout } = await world.cli(['diff', ...flags], admin);
    expect(status).toBe(1);
    expect(stdout).not.toContain(data.token);
  }
  await world.converge({}, admin);
  expect(await world.read('secrets', 'token')).toMatchObject({ metadata: { labels: { a: 'c' } }, data });
});
