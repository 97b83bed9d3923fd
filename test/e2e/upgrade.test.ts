// Today's CLI, on the objects and with the roles of release 43e68d4. test/cases/README.md describes the recording.
import { beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import type { Json } from '../support/api.js';
import { actions, instanceIn, startCli } from '../support/cli.js';
import { useCluster } from '../support/cluster.js';
import { startDaemon } from '../support/daemon.js';
import { accountLike, load, pathTo, RECORDING, recordedObjects } from '../support/upgrade.js';

const DAY_MS = 24 * 3600_000;
// The release itself reported these. The blocked instance makes a pass exit 1, and a diff 2.
const INSTANCES = {
  'ledger.db': 'unchanged',
  'mailer.newsletter': 'held',
  'mailer.receipts': 'blocked',
  'shop.image_worker': 'unchanged',
  'shop.web': 'unchanged',
};
const SECRETS = {
  '_shared.tracing_key@paasta-flinks': 'unchanged',
  '_shared.tracing_key@paastasvc-shop': 'unchanged',
  'shop.db_password@paastasvc-shop': 'unchanged',
  'shop.tls_key@paastasvc-shop': 'unchanged',
};

const refused = (requests) => requests.filter(({ code }) => code === 403);
const isSecretWatch = ({ verb, resource }) => verb === 'watch' && resource === 'secrets';

describe.each(['standalone', 'paasta'])('after an upgrade, in the %s profile', (profile) => {
  // With no controllers, the recorded statuses stay as they were.
  const cluster = useCluster({ controllers: false });
  const objects = recordedObjects(profile, Date.now() + DAY_MS);
  const as = {};
  let first: Json;

  beforeAll(async () => {
    as.deployer = await accountLike(cluster, 'aldente', ['daemon']);
    as.secrets = await accountLike(cluster, 'aldente', ['daemon', 'secrets']);
    as.resources = await accountLike(cluster, 'aldente', ['daemon', 'resources']);
    as.ci = await accountLike(cluster, 'aldente-ci', ['daemon']);
    await load(cluster, objects);
  });
  beforeEach(async () => {
    first ??= await cluster.audit(() => start(['reconcile'], { kubeconfig: as.deployer }).done);
  });

  function start(args, { kubeconfig }) {
    const tree = profile === 'paasta' ? ['--system-config', 'system'] : ['--profile', 'standalone'];
    const env = { ALDENTE_AGE_IDENTITY_FILE: `${RECORDING}/age-identity.txt` };
    return startCli([...args, '-d', 'services', ...tree, '--kubeconfig', kubeconfig], {
      cwd: `${RECORDING}/${profile}`,
      env,
    });
  }

  /** Runs a command that must write nothing and be refused nothing, by the API server's audit log. */
  async function expectIdle(kubeconfig, ...args) {
    const { result, requests, writes } = await cluster.audit(() => start([...args, '-o', 'json'], { kubeconfig }).done);
    expect(requests, result.stderr).not.toEqual([]);
    expect(writes).toEqual([]);
    expect(refused(requests)).toEqual([]);
    return result;
  }

  /** Runs a daemon through its first pass as the leader. It must write only to the release's Lease. */
  async function expectIdleDaemon(kubeconfig, ...flags) {
    const { requests, writes } = await cluster.audit(async () => {
      const daemon = await startDaemon({ start }, ['--lease-namespace', 'aldente', ...flags], kubeconfig);
      await expect.poll(() => daemon.metric('aldente_passes_total')).toBeGreaterThan(0);
      expect(await daemon.metric('aldente_instances{outcome="unchanged"}')).toBe(3);
      daemon.child.kill('SIGTERM');
      expect((await daemon.done).status).toBe(0);
      expect([daemon.did('held'), daemon.did('blocked'), daemon.did('failed')]).toEqual([
        ['mailer.newsletter'],
        ['mailer.receipts'],
        [],
      ]);
    });
    const written = new Set(writes.map(({ resource, namespace, name }) => `${resource} ${namespace}/${name}`));
    expect([...written].sort()).toEqual(['leases aldente/aldente-prod']);
    return requests;
  }

  /** Makes what this ConfigMap holds run out, until the test ends. */
  async function expire(name) {
    const among = (all) => all.find(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === name);
    const store = (configMap) => cluster.api('PATCH', pathTo(configMap), { data: configMap.data });
    onTestFinished(() => store(among(objects)));
    await store(among(recordedObjects(profile, Date.now() - DAY_MS)));
  }

  it('the first pass patches only the default PDBs of standalone', () => {
    const written = new Set(
      first.writes.filter(({ code }) => code < 400).map(({ verb, resource }) => `${verb} ${resource}`),
    );
    expect([...written]).toEqual(profile === 'paasta' ? [] : ['patch poddisruptionbudgets']);
  });

  it('reconcile writes nothing', async () => {
    const { status, json } = await expectIdle(as.deployer, 'reconcile');
    expect([status, actions(json)]).toEqual([1, INSTANCES]);
  });

  it('reconcile --sync-secrets writes nothing', async () => {
    const { status, json } = await expectIdle(as.secrets, 'reconcile', '--sync-secrets');
    expect([status, actions(json), actions(json.secrets)]).toEqual([1, INSTANCES, SECRETS]);
  });

  it('secrets sync writes nothing', async () => {
    const { status, json } = await expectIdle(as.secrets, 'secrets', 'sync');
    expect([status, actions(json)]).toEqual([0, SECRETS]);
  });

  it('resources sync writes nothing', async () => {
    const { status, json } = await expectIdle(as.resources, 'resources', 'sync');
    expect([status, actions(json)]).toEqual([0, { 'orders.enrich': 'unchanged' }]);
  });

  it("diff, with CI's account, finds no new change and no drift", async () => {
    const { status, json } = await expectIdle(as.ci, 'diff');
    expect([status, actions(json), json.instances.flatMap(({ drift }) => drift)]).toEqual([2, INSTANCES, []]);
  });

  it('apply of one instance writes nothing', async () => {
    const { status, json } = await expectIdle(as.deployer, 'apply', 'shop.web');
    expect([status, actions(json)]).toEqual([0, { 'shop.web': 'unchanged' }]);
  });

  it('the daemon writes only its Lease', async () => {
    expect(refused(await expectIdleDaemon(as.deployer))).toEqual([]);
  });

  it('the daemon with --sync-secrets writes only its Lease', async () => {
    const requests = await expectIdleDaemon(as.secrets, '--sync-secrets');
    expect(requests).toContainEqual(expect.objectContaining({ verb: 'list', resource: 'secrets', code: 200 }));
    // The release's role can't watch Secrets, and a daemon can do without.
    expect(refused(requests).filter((request) => !isSecretWatch(request))).toEqual([]);
  });

  it('the hold keeps a change back until it runs out', async () => {
    const planned = async () =>
      instanceIn((await expectIdle(as.ci, 'diff', 'mailer.newsletter')).json, 'mailer.newsletter');
    expect(await planned()).toMatchObject({ action: 'held', reason: expect.stringMatching(/alex.*debugging/) });
    await expire('aldente-prod');
    expect(await planned()).toMatchObject({
      action: 'config-bounce',
      changes: [{ before: 'info', after: 'debug' }, ...(profile === 'paasta' ? [] : [{ after: 'AlwaysAllow' }])],
    });
  });

  it("the override keeps the HPA's bounds until it runs out", async () => {
    const planned = async () => instanceIn((await expectIdle(as.ci, 'diff', 'shop.web')).json, 'shop.web');
    expect(await planned()).toMatchObject({ action: 'unchanged' });
    await expire('paasta-autoscaling-overrides');
    const { action, changes } = await planned();
    expect([action, changes.map(({ before, after }) => `${before} to ${after}`).sort()]).toEqual([
      'related',
      ['3 to 2', '8 to 4'],
    ]);
  });
});
