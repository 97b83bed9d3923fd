import { cpSync, rmSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { beforeEach, expect, onTestFinished, test } from 'vitest';
import { runReconcile } from '../../src/reconcile/reconcile.js';
import { actions, instanceIn, ROOT } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { CONFIG_SHA, useDeployer } from '../support/deploy.js';
import { installAccount, MANIFESTS } from '../support/manifests.js';
import { IDENTITY, readJson, seal, WITH_KEY } from '../support/secrets.js';
import { tempDir } from '../support/tree.js';
import { startSilentVault, startVault } from '../support/vault.js';

const world = useDeployer();
const { cluster } = world;
const CASES = path.join(ROOT, 'test/cases/other');
const SECRETS = '/api/v1/namespaces/paastasvc-shop/secrets';
const DB = `${SECRETS}/paastasvc-shop-secret-shop-db`;
const DB_ID = 'shop.db@paastasvc-shop';
const USES_DB = { env: { DB: 'SECRET(db)' } };

const sync = (options = {}) =>
  runReconcile({ ...world.tree.options, kubeconfig: cluster.kubeconfig, only: 'secrets', ...WITH_KEY, ...options });

const valueAt = async (where = DB) => atob(String(Object.values((await cluster.get(where))?.data ?? { none: '' })[0]));
const shaOf = async (id) => (await world.deployment(id))?.metadata.labels[CONFIG_SHA];
const reasonIn = (report, id = DB_ID) => instanceIn(report, id).reason;

async function shopWithDb(value = 'first-value') {
  await seal(world.tree.service('shop', { web: USES_DB, other: {} }), 'shop', 'db', value);
}

beforeEach(async () => {
  for (const { metadata } of (await cluster.api('GET', '/api/v1/secrets')).items) {
    if (metadata.namespace !== 'kube-system')
      await cluster.api('DELETE', `/api/v1/namespaces/${metadata.namespace}/secrets/${metadata.name}`);
  }
});

test("makes PaaSTA's recorded objects, and reports the secret that it passed over", async () => {
  const soaDir = tempDir();
  cpSync(`${CASES}/soa`, soaDir, { recursive: true });
  const options = { soaDir, systemConfig: `${CASES}/system`, cluster: 'demo', profile: 'paasta' } as const;
  const owners = {
    storefront: ['DB_password', 'tls_key', 'unused'],
    order_feed: ['broker_token'],
    _shared: ['tracing-key'],
  };
  for (const [service, names] of Object.entries(owners)) {
    for (const name of names) {
      const { file } = await seal({ options }, service, name, `plain:${service}/${name}`);
      const sealed = readJson(file);
      sealed.environments.dev.signature = readJson(
        `${CASES}/soa/${service}/secrets/${name}.json`,
      ).environments.dev.signature;
      writeFileSync(file, JSON.stringify(sealed));
    }
  }
  const stored = async () => {
    const found = [];
    for (const kind of ['Secret', 'ConfigMap']) {
      const { items } = await cluster.api(
        'GET',
        `/api/v1/${kind.toLowerCase()}s?labelSelector=paasta.yelp.com/service`,
      );
      for (const { metadata, ...rest } of items) {
        const {
          uid: _uid,
          resourceVersion: _version,
          creationTimestamp: _time,
          managedFields: _fields,
          ...ours
        } = metadata;
        found.push({ apiVersion: 'v1', kind, metadata: ours, ...rest });
      }
    }
    return found;
  };
  const expected = readJson(`${CASES}/secrets/expected.json`);

  const report = await sync({ ...options, selectors: Object.keys(owners) });
  expect(await stored()).toEqual(expected['sync storefront order_feed _shared']);
  expect(report.summary).toMatchObject({ create: 7, failed: 1 });
  expect(reasonIn(report, 'storefront.prod_only@paastasvc-storefront')).toMatch(/no value for the environment dev/);

  await sync({ ...options, selectors: ['storefront'], onlyExtraNamespaces: true });
  const extra = (await stored()).filter(({ metadata }) => metadata.namespace === 'airflow');
  expect(extra).toEqual(expected['then sync storefront, extra namespaces only']);

  const again = await cluster.audit(() => sync({ ...options, env: {}, selectors: ['_shared'] }));
  expect(again.result.summary).toMatchObject({ unchanged: 3, failed: 0 });
  expect(new Set(again.requests.map(({ verb }) => verb))).toEqual(new Set(['list']));
});

test('a rotation bounces only its users, after the value is in place, and shows no value', async () => {
  await shopWithDb();
  expect((await world.cli(['reconcile', '--sync-secrets'], WITH_KEY)).status).toBe(0);
  await seal(world.tree, 'shop', 'db', 'second-value');
  await world.expectIdle();

  const dry = await cluster.audit(() => world.cli(['reconcile', '--sync-secrets', '--dry-run', '-o', 'json']));
  expect([dry.result.status, actions(dry.result.json.secrets), dry.writes]).toEqual([1, { [DB_ID]: 'related' }, []]);

  const { result, writes } = await cluster.audit(() =>
    world.cli(['reconcile', '--sync-secrets', '-o', 'json', '-vv'], WITH_KEY),
  );
  expect(actions(result.json)).toEqual({ 'shop.web': 'config-bounce', 'shop.other': 'unchanged' });
  const order = writes.map(({ resource }) => resource).filter((resource) => resource !== 'events');
  expect(order).toEqual(['secrets', 'configmaps', 'deployments']);
  expect(await valueAt()).toBe('second-value');
  for (const hidden of ['second-value', btoa('second-value'), IDENTITY])
    expect(result.stdout + result.stderr).not.toContain(hidden);
});

test('a deleted Secret comes back with no bounce, and so does the value after a half-made rotation', async () => {
  await shopWithDb();
  const first = readJson(world.tree.path('shop/secrets/db.json'));
  await sync();
  await world.deploy();
  await cluster.api('DELETE', DB);
  expect(actions(await sync())).toEqual({ [DB_ID]: 'create' });
  expect(await valueAt()).toBe('first-value');
  await world.expectIdle();

  await seal(world.tree, 'shop', 'db', 'second-value');
  await sync();
  const data = { signature: first.environments.test.signature };
  await cluster.api('PATCH', `${DB.replace('/secrets/', '/configmaps/')}-signature`, { data });
  world.tree.write('shop/secrets/db.json', first);
  await sync();
  expect(await valueAt()).toBe('first-value');
});

test('syncs that run at once both succeed', async () => {
  await shopWithDb();
  for (const value of ['one', 'two']) {
    await seal(world.tree, 'shop', 'db', value);
    expect((await Promise.all([sync(), sync(), sync()])).map(({ ok }) => ok)).toEqual([true, true, true]);
    expect(await valueAt()).toBe(value);
  }
});

test('each bad secret fails alone, with its cause, and the pass goes on', async () => {
  const names = ['db', 'yelp', 'copied', 'plain', 'absent', 'taken'];
  const env = Object.fromEntries(names.map((name) => [name, `SECRET(${name})`]));
  const { tree } = world;
  tree.service('shop', { web: { env } }).service('bank', { web: {} });
  for (const name of ['db', 'taken']) await seal(tree, 'shop', name, 'good');
  tree.write('shop/secrets/copied.json', readJson((await seal(tree, 'bank', 'copied', 'not-yours')).file));
  tree.write('shop/secrets/yelp.json', { environments: { test: { ciphertext: 'opaque', signature: 'a' } } });
  tree.write('shop/secrets/plain.json', 'hunter2');
  await world.ensureNamespace('paastasvc-shop');
  await cluster.api('POST', SECRETS, {
    metadata: { name: 'paastasvc-shop-secret-shop-taken' },
    data: { k: btoa('theirs') },
  });

  const { status, json, stdout, stderr } = await world.cli(['reconcile', '--sync-secrets', '-o', 'json'], WITH_KEY);
  expect([status, json.ok, actions(json)]).toEqual([1, false, { 'bank.web': 'create', 'shop.web': 'deferred' }]);
  expect(reasonIn(json, 'shop.web')).toMatch(/^It waits for the secret shop\./);
  expect(await world.names('deployments')).toEqual(['bank-web']);
  expect(names.map((name) => reasonIn(json.secrets, `shop.${name}@paastasvc-shop`))).toEqual([
    undefined,
    expect.stringContaining("Yelp's own format is private"),
    expect.stringContaining('not encrypted for shop'),
    expect.stringContaining('wanted JSON'),
    expect.stringContaining('shop.web uses this secret, but there is no such file'),
    expect.stringContaining('was not made by a secret sync'),
  ]);
  expect(stdout + stderr).not.toMatch(/hunter2|not-yours/);
  expect([await valueAt(), await valueAt(DB.replace(/db$/, 'taken'))]).toEqual(['good', 'theirs']);
});

test('two secrets with one name never overwrite each other', async () => {
  const { tree } = world;
  await seal(tree.service('a', { web: { namespace: 'both', env: { X: 'SECRET(b-c)' } } }), 'a', 'b-c', 'of a');
  await seal(tree.service('a-b', { web: { namespace: 'both', env: { X: 'SECRET(c)' } } }), 'a-b', 'c', 'of a-b');
  expect(actions(await sync())).toEqual({ 'a.b-c@both': 'failed', 'a-b.c@both': 'failed' });
  await sync({ selectors: ['a'] });
  expect(actions(await sync({ selectors: ['a-b'] }))).toEqual({ 'a-b.c@both': 'blocked' });
  expect(actions(await sync())).toEqual({ 'a.b-c@both': 'unchanged', 'a-b.c@both': 'failed' });
  expect(await valueAt('/api/v1/namespaces/both/secrets/both-secret-a-b-c')).toBe('of a');
});

test("writes nothing to another cluster's API server, or for a mistyped name", async () => {
  await shopWithDb();
  await world.deploy();
  world.tree.write('shop/kubernetes-prod.yaml', { web: { image: 'app:1', ...USES_DB } });
  await seal({ options: { ...world.tree.options, cluster: 'prod' } }, 'shop', 'db', 'of prod');
  await expect(sync({ cluster: 'prod' })).rejects.toThrow(/labelled for test, and none for prod/);
  await expect(sync({ cluster: 'tset' })).rejects.toThrow(/has a file for cluster tset/);
  await expect(sync({ selectors: ['shopp'] })).rejects.toThrow(/Did you mean shop/);
  expect(await cluster.get(DB)).toBeUndefined();
});

test('a refusal that quotes the Secret does not show its value, and leaves the signature alone', async ({ skip }) => {
  skip(await cluster.isOlderThan(30), 'Admission policies need Kubernetes 1.30.');
  const policies = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolic';
  const resourceRules = [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['secrets'] }];
  const validations = [
    { expression: "!('loud' in object.data)", messageExpression: "'no: ' + string(object.data.loud)" },
  ];
  const metadata = { name: 'echo' };
  await cluster.api('POST', `${policies}ies`, { metadata, spec: { matchConstraints: { resourceRules }, validations } });
  await cluster.api('POST', `${policies}ybindings`, {
    metadata,
    spec: { policyName: 'echo', validationActions: ['Deny'] },
  });
  onTestFinished(async () => void (await cluster.api('DELETE', `${policies}ybindings/echo`)));
  const probe = { metadata, data: { loud: btoa('probe') } };
  const refusal = () => cluster.api('POST', '/api/v1/namespaces/default/secrets?dryRun=All', probe).catch(String);
  await expect.poll(refusal).toMatch(/no: (probe|cHJvYmU=)/);

  await seal(world.tree.service('shop', { web: { env: { X: 'SECRET(loud)' } } }), 'shop', 'loud', 'hunter2');
  const { result, writes } = await cluster.audit(sync);
  expect(reasonIn(result, 'shop.loud@paastasvc-shop')).toContain("ValidatingAdmissionPolicy 'echo'");
  expect(JSON.stringify(result)).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}`));
  expect(writes.map(({ resource }) => resource)).not.toContain('configmaps');
});

test('a refused update keeps the old signature, so that nothing restarts onto the old value', async () => {
  await shopWithDb();
  await sync();
  await world.deploy();
  await cluster.api('PATCH', DB, { immutable: true });
  await seal(world.tree, 'shop', 'db', 'second-value');
  expect(reasonIn(await sync())).toMatch(/answer is withheld.*not immutable/);
  await world.expectIdle();
});

test("Vault's transit engine, with the service's key and its name as context", async () => {
  const vault = await startVault();
  await vault.post('transit/keys/shop-key', { derived: true });
  const { tree } = world;
  tree.service('shop', { web: USES_DB }).service('bank', { web: USES_DB });
  for (const service of ['shop', 'bank']) tree.write(`${service}/service.yaml`, { encryption_key: 'shop-key' });
  const env = { VAULT_ADDR: vault.address, VAULT_TOKEN: vault.token };
  expect((await world.cli(['secrets', 'set', '--provider', 'vault', 'shop', 'db'], { env, input: 'v\n' })).status).toBe(
    0,
  );
  tree.write('bank/secrets/db.json', readJson(tree.path('shop/secrets/db.json')));

  expect(reasonIn(await sync({ env: {} }))).toContain('VAULT_ADDR is not set');
  expect(reasonIn(await sync({ env: { ...env, VAULT_TOKEN: 'wrong' } }))).toContain('403 to transit/decrypt/shop-key');
  const hanging = { env: { ...env, VAULT_ADDR: (await startSilentVault()).address }, requestTimeoutMs: 2000 };
  expect(reasonIn(await sync(hanging))).toContain('no answer in');

  tree.write('../token', `${vault.token}\n`);
  const args = ['secrets', 'sync', '--vault-token-file', tree.path('../token')];
  const { status, stdout } = await world.cli(args, { env: { VAULT_ADDR: vault.address } });
  expect(status).toBe(1);
  expect(stdout).toMatch(/answered 400.*set for bank/);
  expect(stdout).toContain('test secrets: 1 create, 1 failed');
  expect(await valueAt()).toBe('v\n');
});

test("the daemon syncs, retries and rotates, with only the manifests' rights", async () => {
  const overlay = tempDir();
  cpSync(MANIFESTS, `${overlay}/aldente`, { recursive: true });
  writeFileSync(`${overlay}/kustomization.yaml`, 'resources: [aldente/daemon]\ncomponents: [aldente/secrets]\n');
  const kubeconfig = cluster.kubeconfigFor({ token: await installAccount(cluster, 'aldente', overlay) });
  const { tree } = world;
  await seal(tree.service('shop', { web: { env: { DB: 'SHARED_SECRET(db)' } } }), '_shared', 'db', 'first-value');
  const shared = `${SECRETS}/paastasvc-shop-secret-underscore-shared-db`;

  const flags = ['--sync-secrets', '--age-identity-file', tree.path('../key'), '--lease-namespace', 'aldente'];
  const daemon = await startDaemon(world, flags, kubeconfig);
  await expect.poll(() => daemon.did('failed')).toContain('_shared.db@paastasvc-shop');
  await expect.poll(() => daemon.did('deferred')).toContain('shop.web');
  expect(await shaOf('shop.web')).toBeUndefined();
  tree.write('../key', `# a comment\n${IDENTITY}\n`);
  await expect.poll(() => shaOf('shop.web')).toBeDefined();
  expect(await valueAt(shared)).toBe('first-value');

  const before = await shaOf('shop.web');
  await seal(tree, '_shared', 'db', 'second-value');
  await expect.poll(() => shaOf('shop.web')).not.toBe(before);
  expect(await valueAt(shared)).toBe('second-value');
  daemon.child.kill('SIGTERM');
  expect((await daemon.done).status).toBe(0);
});

test('the daemon outlives a credential plugin that fails for a while, as it lists Secrets', async () => {
  await shopWithDb();
  const { tree } = world;
  const outage = cluster.tempPath('outage');
  // The credential has expired already, so each request runs the plugin again.
  const status = { token: cluster.token, expirationTimestamp: '2001-01-01T00:00:00Z' };
  const script = `[ ! -e '${outage}' ] && echo '${JSON.stringify({ kind: 'ExecCredential', status })}'`;
  const exec = { command: '/bin/sh', args: ['-c', script], interactiveMode: 'Never' };
  tree.write('../key', `${IDENTITY}\n`);
  const flags = ['--sync-secrets', '--age-identity-file', tree.path('../key'), '--no-leader-election'];
  const daemon = await startDaemon(world, [...flags, '--resync', '1s'], cluster.kubeconfigFor({ user: { exec } }));
  await expect.poll(() => valueAt()).toBe('first-value');

  writeFileSync(outage, '');
  await expect.poll(() => daemon.output.stderr).toContain('Secret objects were not listed');
  rmSync(outage);
  await seal(tree, 'shop', 'db', 'second-value');
  await expect.poll(() => valueAt()).toBe('second-value');
  daemon.child.kill('SIGTERM');
  expect((await daemon.done).status).toBe(0);
});
