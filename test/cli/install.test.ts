import { execFileSync } from 'node:child_process';
import { loadAll } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import type { Json } from '../support/api.js';
import { cli } from '../support/cli.js';
import { committed } from '../support/git.js';
import { seal, signSecret } from '../support/secrets.js';
import { definition, type Files, HOSTED, settings, web, writeFiles } from '../support/shop.js';
import { TestTree } from '../support/tree.js';

const REPO = 'https://git.example.com/configs';
const treeWith = (files: Files = {}) => writeFiles(new TestTree(), { ...settings(), ...web(), ...files });

async function install(tree: TestTree, ...flags: string[]) {
  const given = ['--repo', REPO, '--image', 'example.com/aldente:1', '--log-format', 'text', ...flags];
  const outcome = await cli(['install', ...tree.flags, '--path', 'services', ...given]);
  const objects: Json[] = loadAll(outcome.stdout);
  const workload = objects.at(-1)?.spec;
  const pod = (workload?.jobTemplate?.spec ?? workload)?.template.spec;
  const resourcesOf = (role: string) =>
    objects
      .find(({ rules, metadata }) => rules && metadata.name.endsWith(role))
      ?.rules.flatMap(({ resources }) => resources)
      .sort();
  return { status: outcome.status, stdout: outcome.stdout, stderr: outcome.stderr, objects, pod, resourcesOf };
}

/** Each variable's value, or the Secret that has it. */
const variablesOf = ({ env }: Json) =>
  Object.fromEntries(env.map(({ name, value, valueFrom }) => [name, value ?? `Secret ${valueFrom.secretKeyRef.name}`]));

describe('the roles', () => {
  it('write only the kinds of the tree, and have no right to Secrets if it has none', async () => {
    const { resourcesOf } = await install(treeWith(web({ ...HOSTED, min_instances: 2, max_instances: 3 })));
    expect(resourcesOf('-write').join(' ')).toBe(
      'configmaps deployments events horizontalpodautoscalers ingresses namespaces poddisruptionbudgets services',
    );
    expect(resourcesOf('-secrets')).toBeUndefined();
  });

  it("take a custom kind's plural from its definition, and say where they guess", async () => {
    const crd = definition('Moose', 'example.com');
    crd.spec.names.plural = 'moose';
    crd.metadata.name = 'moose.example.com';
    const custom = (kind: string) => ({ apiVersion: 'example.com/v1', kind, metadata: { name: 'one' } });
    const kinds = ['Moose', 'Gateway', 'ScalingPolicy', 'Elasticsearch'];
    const { resourcesOf, stderr } = await install(treeWith({ 'shop/manifests/all.yaml': [crd, ...kinds.map(custom)] }));
    expect(resourcesOf('-write')).toEqual(
      expect.arrayContaining(['moose', 'gateways', 'scalingpolicies', 'elasticsearches']),
    );
    expect(stderr.match(/(?<=^warning: The roles take )\w+/gm)).toEqual(kinds.slice(1));
  });

  it('keep Secrets from CI, even if the manifests have one', async () => {
    const token = { apiVersion: 'v1', kind: 'Secret', metadata: { name: 'filled-in' } };
    const { resourcesOf } = await install(treeWith({ 'shop/manifests/token.yaml': token }));
    expect(resourcesOf('-read')).not.toContain('secrets');
    expect(resourcesOf('-secrets')).toContain('secrets');
  });
});

describe('the pods', () => {
  it("get the key, the cluster's webhooks and its Prometheus token from one Secret, and git's login from another", async () => {
    const own = {
      notify: [{ url_env: 'SLACK_URL', format: 'slack' }],
      prometheus: { url: 'http://p', token_env: 'P_TOKEN' },
    };
    const tree = treeWith({
      ...settings({ clusters: { test: own }, notify: [{ url_env: 'OTHER_URL', format: 'json' }] }),
      ...web({ env: { KEY: 'SECRET(key)' } }),
    });
    await seal(tree, 'shop', 'key', 'value');
    const { pod, stderr } = await install(tree, '--ref', 'on', '--env', 'ALDENTE_BY=$(me)', '--env', 'HTTPS_PROXY');
    expect(variablesOf(pod.containers[0])).toMatchObject({
      ALDENTE_BY: '$$(me)',
      ALDENTE_AGE_IDENTITY_FILE: '/etc/aldente/age.key',
      ...Object.fromEntries(
        ['SLACK_URL', 'P_TOKEN', 'ALDENTE_UI_TOKEN', 'HTTPS_PROXY'].map((name) => [name, 'Secret aldente-acme-test']),
      ),
    });
    expect(variablesOf(pod.initContainers[0])).toEqual({
      GITSYNC_REPO: REPO,
      GITSYNC_REF: 'on',
      GITSYNC_ROOT: '/git',
      GITSYNC_LINK: 'current',
      GITSYNC_USERNAME: 'Secret aldente-acme-test-git',
      GITSYNC_PASSWORD: 'Secret aldente-acme-test-git',
      HTTPS_PROXY: 'Secret aldente-acme-test-git',
    });
    expect(stderr).toContain(
      'create secret generic aldente-acme-test --from-file=age.key=age.key --from-literal=SLACK_URL="$SLACK_URL"',
    );
    expect(stderr).not.toContain('OTHER_URL');
    expect(stderr).toContain("get secret aldente-acme-test -o go-template='{{.data.ALDENTE_UI_TOKEN");
  });

  it('mount a key for SSH, in git-sync alone', async () => {
    const { pod } = await install(treeWith(), '--repo', 'git@git.example.com:acme/configs.git');
    const hasKey = ({ volumeMounts }: Json) => volumeMounts.some(({ mountPath }) => mountPath === '/etc/git-secret');
    expect([...pod.initContainers, ...pod.containers].filter(hasKey).map(({ name }) => name)).toEqual([
      'git-clone',
      'git-sync',
    ]);
  });

  it("sync an edition 1 tree's secrets, from Vault", async () => {
    const tree = new TestTree().write('aldente.yaml', { secret_environment: 'test' });
    signSecret(tree.service('shop', { web: { env: { KEY: 'SECRET(key)' } } }), 'shop', 'key', 'signed');
    expect(variablesOf((await install(tree, '--cronjob')).pod.containers[0])).toEqual({
      ALDENTE_CLUSTER: 'test',
      ALDENTE_DIR: '/git/current/services',
      ALDENTE_MAX_BOUNCING: '10%',
      ALDENTE_SYNC_SECRETS: 'true',
      ALDENTE_VAULT_TOKEN_FILE: '/etc/aldente/vault-token',
      VAULT_ADDR: 'Secret aldente-test',
    });
  });

  it('read the tree where the clone has it', async () => {
    const tree = treeWith();
    const run = () => cli(['install', ...tree.flags, '--repo', REPO, '--image', 'aldente:1']);
    expect(await run()).toMatchObject({ status: 2, stderr: expect.stringContaining('give --path') });
    committed(tree);
    expect((await run()).stdout).toContain('value: /git/current/services\n');
    execFileSync('git', ['init', '-q', tree.soaDir]);
    expect((await run()).stdout).toContain('value: /git/current\n');
  });
});

it('warns of a branch that the clone lacks, and of an image with no version', async () => {
  const tree = treeWith();
  const git = committed(tree);
  git('branch', '-M', 'master');
  expect((await install(tree, '--image', 'example.com:5000/aldente')).stderr.match(/^warning: .*/gm)).toEqual([
    expect.stringContaining('The pods follow main'),
    expect.stringContaining('--image names no version'),
  ]);
  git('update-ref', 'refs/remotes/origin/main', 'HEAD');
  expect((await install(tree)).stderr).not.toContain('warning');
});

it('gives each cluster a name of its own that a CronJob may have', async () => {
  const clusters = ['Prod_EU', 'prod.eu', 'x'.repeat(63)];
  const tree = treeWith(settings({ clusters: Object.fromEntries(clusters.map((name) => [name, {}])) }));
  const names = new Set();
  for (const cluster of clusters)
    names.add((await install(tree, '--cronjob', '-c', cluster)).objects.at(-1).metadata.name);
  expect([...names]).toEqual(clusters.map(() => expect.stringMatching(/^[a-z0-9-]{1,52}$/)));
});

it.each([
  [['--repo', 'https://ada:s3cret@git.example.com/configs'], 'has a login'],
  [['--repo', 'https://s3cret@git.example.com/configs'], 'has a login'],
  [['--repo', 'https://ada:a/s3cret@git.example.com/configs'], 'has a login'],
  [['--repo', 'https://git.example.com/configs?private_token=s3cret'], 'has a login'],
  [['--repo', 'https://github.com/example/configs/tree/main/services'], 'the address of a page'],
  [['--repo', '../configs'], 'not a URL that a pod could clone'],
  [['--env', 'GITSYNC_PASSWORD=s3cret'], 'has a credential'],
  [['--env', 'ALDENTE_PUSHGATEWAY=http://ada:s3cret@gateway'], 'has a credential'],
  [['--path', '../services'], 'outside the repository'],
  [['--image', 'Not an image'], '--image: found'],
  [['--profile', 'paasta'], "needs PaaSTA's system config"],
])('refuses %j', async (flags, message) => {
  const { status, stdout, stderr } = await install(treeWith(), ...flags);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toContain(message);
  expect(stderr).not.toContain('s3cret');
});

it('prints nothing for a tree with errors', async () => {
  expect(await install(treeWith(web({ instances: 'many' })))).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/shop\/kubernetes.yaml:\d+/),
  });
});
