// Secrets and custom resources as parts of a pass: --sync-secrets and --sync-resources in each command that has them.
import { beforeAll, beforeEach, describe, expect, it } from 'vitest';
import { ignoreNotFound } from '../support/api.js';
import { actions, instanceIn } from '../support/cli.js';
import { startDaemon } from '../support/daemon.js';
import { collectionPath, useDeployer } from '../support/deploy.js';
import { FLINKS, installFlinks, withFlinks } from '../support/resources.js';
import { IDENTITY, seal, signSecret, WITH_KEY } from '../support/secrets.js';
import { startSilentVault } from '../support/vault.js';

const world = useDeployer();
const { cluster } = world;
const DB = 'shop.db@paastasvc-shop';
const SECRETS = collectionPath('secrets', 'paastasvc-shop');
const SECRET = `${SECRETS}/paastasvc-shop-secret-shop-db`;
const SIGNATURE = `${SECRET.replace('/secrets/', '/configmaps/')}-signature`;
const USES_DB = { env: { DB: 'SECRET(db)' } };
const BOTH = ['--sync-secrets', '--sync-resources'];
const ALONE = '--no-leader-election';
const CHANGES = {
  instances: { 'shop.web': 'config-bounce', 'shop.api': 'unchanged' },
  // The namespace of a service's custom resources gets all of its secrets.
  secrets: { [DB]: 'related', 'shop.db@paasta-flinks': 'related' },
  resources: { 'shop.fresh': 'create', 'shop.job': 'config-bounce', 'shop.old': 'delete' },
};

const both = () => ({ syncSecrets: true, syncResources: true, ageIdentityFile: world.tree.path('../key') });
const partsOf = (report) => ({
  instances: actions(report),
  secrets: actions(report.secrets),
  resources: actions(report.resources),
});
const value = async () => atob((await cluster.get(SECRET))?.data.db ?? '');
const specOf = async (id) => (await world.deployment(id))?.spec;
const versionOf = async (id) => (await world.deployment(id))?.metadata.labels['paasta.yelp.com/git_sha'];

/** The spec of each custom resource that isn't on its way out, by name. */
async function flinks() {
  const staying = (await cluster.api('GET', FLINKS)).items.filter(({ metadata }) => !metadata.deletionTimestamp);
  return Object.fromEntries(staying.map(({ metadata, spec }) => [metadata.name, spec]));
}

async function deployShop() {
  const tree = world.tree.service('shop', { web: { ...USES_DB, instances: 3 }, api: {} });
  await seal(withFlinks(tree, 'shop', { job: { slots: 1 }, old: { slots: 1 } }), 'shop', 'db', 'first-value');
  expect((await world.reconcile(both())).ok).toBe(true);
}

function changeShop() {
  return seal(withFlinks(world.tree, 'shop', { job: { slots: 2 }, fresh: { slots: 1 } }), 'shop', 'db', 'second-value');
}

const CHANGED = { 'shop-job': { slots: 2 }, 'shop-fresh': { slots: 1 } };

beforeAll(() => installFlinks(cluster));

beforeEach(async () => {
  world.tree.write('../key', IDENTITY);
  for (const { metadata } of (await cluster.api('GET', FLINKS)).items)
    await cluster.api('PATCH', `${FLINKS}/${metadata.name}`, { metadata: { finalizers: null } }).catch(ignoreNotFound);
  for (const collection of [FLINKS, SECRETS, collectionPath('secrets', 'paasta-flinks')])
    await cluster.api('DELETE', collection);
});

describe('a rotated secret and changed custom resources', () => {
  beforeEach(async () => {
    await deployShop();
    await changeShop();
  });

  it('are shown by diff and status, which need no key and write nothing', async () => {
    const { writes } = await cluster.audit(async () => {
      const report = await world.diff({ syncSecrets: true, syncResources: true });
      expect([partsOf(report), report.restarts]).toEqual([CHANGES, { instances: 1, pods: 3 }]);
      expect(partsOf((await world.cli(['diff', ...BOTH, '--server-dry-run', '-o', 'json'])).json)).toEqual(CHANGES);
      for (const format of ['text', 'markdown', 'unified']) {
        const { status, stdout } = await world.cli(['diff', ...BOTH, '-o', format]);
        expect(status).toBe(1);
        for (const words of [DB, 'restarts 3 pods', 'slots: 1', 'shop.old']) expect(stdout).toContain(words);
        expect(stdout).not.toMatch(new RegExp(`first-value|${btoa('first-value')}`));
      }

      const { json } = await world.cli(['status', ...BOTH, '-o', 'json']);
      expect([actions(json.secrets), actions(json.resources)]).toEqual([CHANGES.secrets, CHANGES.resources]);
      expect((await world.cli(['status', ...BOTH])).stdout).toMatch(/test secrets: 2 rotate[\s\S]*test resources: /);
    });
    expect(writes).toEqual([]);
  });

  it('are carried out by reconcile, which then has nothing to do', async () => {
    const { status, json } = await world.cli(['reconcile', ...BOTH, '-o', 'json'], WITH_KEY);
    expect([status, partsOf(json)]).toEqual([0, CHANGES]);
    expect([await value(), await flinks()]).toEqual(['second-value', CHANGED]);
    await world.expectIdle(both());
  });

  it('are not even read without their flags', async () => {
    const before = await flinks();
    const { requests, writes } = await cluster.audit(async () => {
      expect((await world.cli(['reconcile', '--force'], WITH_KEY)).status).toBe(0);
      expect((await world.cli(['--force'], { program: 'cleanup_kubernetes_jobs' })).status).toBe(0);
      expect((await world.cli(['diff'])).status).toBe(0);
      const { json } = await world.cli(['status', '-o', 'json']);
      expect([json.secrets, json.resources]).toEqual([undefined, undefined]);
    });
    expect([writes, requests.filter(({ resource }) => resource === 'flinks' || resource === 'secrets')]).toEqual([
      [],
      [],
    ]);

    const daemon = await startDaemon(world, [ALONE, '--sync-secrets', '--force'], undefined, WITH_KEY.env);
    // A delete of an instance comes last, and after the same grace as that of a custom resource.
    world.tree.service('shop', { web: { ...USES_DB, instances: 3 } });
    await expect.poll(() => daemon.did('delete')).toEqual(['shop.api']);
    await world.deploy({ ...both(), syncResources: false, force: true });
    expect([await value(), await flinks()]).toEqual(['second-value', before]);
  });
});

it('a downthenup instance keeps its pods while its new secret cannot be decrypted, and the others deploy', async () => {
  const web = { bounce_method: 'downthenup', instances: 3 };
  world.tree.service('shop', { web, api: {} });
  await world.deploy();
  const before = await specOf('shop.web');
  await seal(world.tree.service('shop', { web: { ...web, ...USES_DB }, api: {} }, '2'), 'shop', 'db', 'first-value');

  const { status, json } = await world.cli(['reconcile', '--sync-secrets', '-o', 'json']);
  expect([status, actions(json.secrets)]).toEqual([1, { [DB]: 'failed' }]);
  expect(instanceIn(json, 'shop.web')).toMatchObject({ action: 'deferred', reason: expect.stringContaining(DB) });
  expect([await specOf('shop.web'), await versionOf('shop.api')]).toEqual([before, '2']);

  expect((await world.cli(['reconcile', '--sync-secrets'], WITH_KEY)).status).toBe(0);
  expect([await value(), await versionOf('shop.web')]).toEqual(['first-value', '2']);
});

describe('the daemon', () => {
  it('follows custom resources in the tree and in the cluster', async () => {
    await deployShop();
    const daemon = await startDaemon(world, [ALONE, ...BOTH], undefined, WITH_KEY.env);
    await changeShop();
    await expect.poll(flinks).toEqual(CHANGED);
    await cluster.api('DELETE', `${FLINKS}/shop-job`);
    await expect.poll(flinks).toEqual(CHANGED);
    await expect.poll(() => daemon.metric('aldente_resources{outcome="unchanged"')).toBe(2);
  });

  it('puts back a deleted signature or Secret with no bounce and no new list', async () => {
    await deployShop();
    const daemon = await startDaemon(world, [ALONE, '--sync-secrets'], undefined, WITH_KEY.env);
    const settled = () => expect.poll(() => daemon.metric('aldente_secrets{outcome="unchanged"')).toBe(2);
    await settled();
    const { data } = await cluster.get(SIGNATURE);

    const { requests, writes } = await cluster.audit(async () => {
      await cluster.api('DELETE', SIGNATURE);
      await expect.poll(async () => (await cluster.get(SIGNATURE))?.data).toEqual(data);
      await settled();
      await cluster.api('DELETE', SECRET);
      await expect.poll(value).toBe('first-value');
      await settled();
    });
    expect(writes.map(({ resource }) => resource)).not.toContain('deployments');
    expect(
      requests.filter(({ verb, uri }) => verb === 'list' && !/metadata.name|\/pods|\/replicasets/.test(uri)),
    ).toEqual([]);
  });

  it('holds up only the users of a secret while Vault is silent, and shows the failure as a metric', async () => {
    const vault = await startSilentVault();
    signSecret(world.tree.service('shop', { web: USES_DB, api: {} }), 'shop', 'db', 'one');
    const env = { VAULT_ADDR: vault.address, VAULT_TOKEN: 'unused' };
    const daemon = await startDaemon(
      world,
      [ALONE, '--sync-secrets', '--concurrency', '1', '--request-timeout', '10m'],
      undefined,
      env,
    );
    await expect.poll(() => vault.sockets.length).toBeGreaterThan(0);

    world.tree.service('shop', { web: USES_DB, api: {} }, '2').service('bank', { web: {} });
    await expect.poll(async () => [await versionOf('shop.api'), await versionOf('bank.web')]).toEqual(['2', '1']);
    expect(daemon.did('failed')).toEqual([]);
    daemon.child.kill('SIGKILL');
    await daemon.done;

    const impatient = await startDaemon(world, [ALONE, '--sync-secrets', '--request-timeout', '2s'], undefined, env);
    await expect.poll(() => impatient.metric('aldente_secrets{outcome="failed"')).toBe(1);
    expect(impatient.output.stderr).toContain('no answer in 2s');
    await expect.poll(() => impatient.did('deferred')).toContain('shop.web');
    expect(await world.names('deployments')).toEqual(['bank-web', 'shop-api']);
  });
});
