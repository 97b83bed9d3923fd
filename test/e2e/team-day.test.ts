import { afterAll, expect, it } from 'vitest';
import { startCluster } from '../../tools/cluster/start.js';
import { startChat } from '../support/chat.js';
import { actions, cli } from '../support/cli.js';
import { TestCluster, useCluster } from '../support/cluster.js';
import { edition2Tree } from '../support/edition2-tree.js';
import { committed } from '../support/git.js';
import { kubeconfigWith } from '../support/kubeconfigs.js';
import { runKubelet } from '../support/kubelet.js';
import { ownPlane } from '../support/shared-plane.js';
import { tagOf } from '../support/shop.js';

const staging = useCluster();
const second = startCluster().then(ownPlane);
afterAll(async () => (await second).giveBack());

it('ships to staging, promotes, meets a freeze, deploys after it and rolls back, and tells of each step once', async () => {
  const lent = await second;
  const prod = new TestCluster(() => lent);
  for (const cluster of [staging, prod]) runKubelet(cluster, { fate: () => 'ready' });
  const chat = await startChat();
  const tree = edition2Tree({
    'aldente.yaml': `edition: 2
tree: acme
clusters: {staging: {context: staging}, prod: {context: prod}}
notify: [{url_env: CHAT_URL, format: json, events: [started, healthy, failed, rolled-back]}]
`,
    'shop/service.yaml': 'image: shop:1\n',
    'shop/kubernetes.yaml': 'web: {}\n',
  });
  const git = committed(tree);
  const commit = (subject: string) => [git('add', '.'), git('commit', '-qm', subject)];
  const env = { ALDENTE_SOA_DIR: tree.soaDir, ALDENTE_PROFILE: 'standalone', CHAT_URL: chat.url };
  const [both, onlyStaging] = [kubeconfigWith({ staging, prod }), kubeconfigWith({ staging })];
  const run = async (line: string, { status = 0, KUBECONFIG = both } = {}) => {
    const outcome = await cli([...line.split(' '), '-o', 'json'], { env: { ...env, KUBECONFIG } });
    expect(outcome.status, `${line}\n${outcome.stderr}`).toBe(status);
    return outcome.json;
  };
  const inProd = async () => tagOf(await prod.get('/apis/apps/v1/namespaces/shop/deployments/shop-web'));
  await run('reconcile -c prod --wait');

  await run('set-image -c staging shop --tag 2');
  commit('Ship 2');
  await run('reconcile -c staging --wait');
  const promote = 'promote shop --from staging --to prod';
  expect((await run(`${promote} --soak 1h`, { status: 1 })).refusals).toMatchObject([{ id: 'shop.web' }]);
  expect(git('status', '--porcelain')).toBe('');
  expect((await run(promote, { KUBECONFIG: onlyStaging })).files).toEqual([tree.path('shop/service-prod.yaml')]);
  commit('Promote 2');

  await run('freeze -c prod --for 48h --reason sale');
  expect(actions(await run('reconcile -c prod'))).toEqual({ 'shop.web': 'deferred' });
  expect((await run('status --all-clusters')).services).toMatchObject([
    { service: 'shop', clusters: { staging: { versions: ['2'], health: 'healthy' }, prod: { versions: ['1'] } } },
  ]);
  // The run outlasts what is left of the freeze, and goes on by itself.
  await run('freeze -c prod --for 2s --reason sale --force');
  await run('reconcile -c prod --wait');
  expect(await inProd()).toBe('2');

  await run('rollback -c prod shop --reason slow --wait');
  await Promise.all(['staging', 'prod'].map((cluster) => run(`reconcile -c ${cluster}`)));
  expect(await inProd()).toBe('1');

  const { revisions } = await run('history --all-clusters');
  const steps = revisions.map(({ cluster, revision, kind, outcome, images }) =>
    [cluster, revision, kind, images['shop.web'], outcome].join(' '),
  );
  expect(steps.toReversed()).toEqual([
    'prod 1 deploy shop:1 healthy',
    'staging 1 deploy shop:2 healthy',
    'prod 2 deploy shop:2 healthy',
    'prod 3 rollback shop:1 healthy',
  ]);
  const told = chat.messages.flatMap(({ cluster, events }) =>
    events.map(({ revision, event }) => `${cluster} ${revision} ${event}`),
  );
  expect(told.toSorted()).toEqual([
    ...['prod 1 healthy', 'prod 1 started', 'prod 2 healthy', 'prod 2 started', 'prod 3 healthy', 'prod 3 rolled-back'],
    ...['staging 1 healthy', 'staging 1 started'],
  ]);
});
