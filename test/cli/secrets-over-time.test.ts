// `secrets list`, `get` and `rekey`, what `validate` says of secrets, and `import --secrets`, with no cluster.

import { readdirSync, readFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { generateIdentity, identityToRecipient } from 'age-encryption';
import { describe, expect, it } from 'vitest';
import { dataOf } from '../../src/secrets/forms.js';
import { getSecret } from '../../src/secrets/get.js';
import { setSecret } from '../../src/secrets/set.js';
import { createAuthority } from '../../tools/cluster/certificates.js';
import { cli, startCli } from '../support/cli.js';
import { findings, rendered, webTree } from '../support/edition2-tree.js';
import { deployment, manifest, stream } from '../support/import.js';
import { IDENTITY, RECIPIENT, readJson, WITH_KEY } from '../support/secrets.js';
import { TestTree } from '../support/tree.js';

const COLLEAGUE = await generateIdentity();
const COLLEAGUES = await identityToRecipient(COLLEAGUE);
const AS_COLLEAGUE = { env: { ALDENTE_AGE_IDENTITY: COLLEAGUE } };
const USES_DB = 'env: {DB: SECRET(db)}';

const settings = (recipients: object, clusters: object = { test: {} }) => ({
  edition: 2,
  tree: 'acme',
  clusters,
  age_recipients: recipients,
});
const shop = (keys = USES_DB, clusters?: object) =>
  webTree(keys).settings(settings({ test: [RECIPIENT], prod: [RECIPIENT] }, clusters));
const set = (tree: TestTree, name: string, value: string | Buffer, options = {}) =>
  setSecret(Readable.from([Buffer.from(value)]), { ...tree.options, service: 'shop', name, env: {}, ...options });
const get = async (tree: TestTree, name: string, options = {}) =>
  String((await getSecret({ ...tree.options, service: 'shop', name, ...WITH_KEY, ...options })).value);
const run = (tree: TestTree, args: string, options = {}) =>
  cli([...args.split(' '), '--log-format', 'text'], { cwd: tree.dir, ...options });

/** Makes the file as earlier releases wrote it. */
function forgetRecipients(tree: TestTree, file: string): void {
  const { ciphertext, signature } = readJson(tree.path(file)).environments.test;
  tree.write(file, { environments: { test: { ciphertext, signature } }, note: 'kept' });
}

describe('secrets get', () => {
  it('prints the exact bytes, and says what is there in place of what is not', async () => {
    const tree = shop();
    await set(tree, 'db', 'pass\x1b[0m');
    await set(tree, 'blob', Buffer.from([0, 255]));
    expect(await run(tree, 'secrets get shop db', WITH_KEY)).toMatchObject({ status: 0, stdout: 'pass\x1b[0m' });
    const { json } = await run(tree, 'secrets get shop blob -o json', WITH_KEY);
    expect(json).toMatchObject({ environment: 'test', value: null, base64: 'AP8=' });
    for (const [name, message] of [
      ['blop', 'Did you mean blob?'],
      ['db', 'there is no age identity'],
    ])
      expect(await run(tree, `secrets get shop ${name}`)).toMatchObject({
        status: 2,
        stdout: '',
        stderr: expect.stringContaining(message),
      });
  });

  it("takes a cluster's own value, and else its group's", async () => {
    const clusters = { eu: { group: 'prod' }, us: { group: 'prod' } };
    const tree = shop();
    tree.settings(settings({ prod: [RECIPIENT], eu: [COLLEAGUES] }, clusters));
    await set(tree, 'db', 'of the group', { group: 'prod' });
    await set(tree, 'db', 'its own', { cluster: 'us' });
    expect(await get(tree, 'db', { ...AS_COLLEAGUE, cluster: 'eu' })).toBe('of the group');
    expect(await get(tree, 'db', { cluster: 'us' })).toBe('its own');
    expect(await findings(tree)).toEqual([]);
    await expect(set(tree, 'db', 'x', { group: 'prd' })).rejects.toThrow('Did you mean prod?');
  });
});

describe('secrets set', () => {
  const grouped = () => shop(USES_DB, { test: { group: 'prod' }, us: { group: 'prod' } });

  it("says which clusters a group's new value does not reach", async () => {
    const tree = grouped();
    expect(await set(tree, 'db', 'its own', { cluster: 'us' })).not.toHaveProperty('warnings');
    const { status, stderr } = await run(tree, 'secrets set shop db --group prod', { input: 'new' });
    expect([status, stderr]).toEqual([0, expect.stringMatching(/^warning: us keeps a value of its own.*\n$/)]);
  });

  it.each([[(name) => [name, {}]], [(key) => ['shop/db', { key }]]])(
    'says when a new name looks like a slip for an old one %#',
    async (place) => {
      const tree = shop();
      const warningsOf = async (word) => (await set(tree, place(word)[0], 'value', place(word)[1])).warnings;
      expect([await warningsOf('password'), await warningsOf('user')]).toEqual([undefined, undefined]);
      expect(await warningsOf('pasword')).toEqual([expect.stringContaining('password keeps its value')]);
      expect(await warningsOf('password')).toBeUndefined();
    },
  );

  it.each([
    ['db', { group: 'us' }, 'Give --cluster us.'],
    ['db', { service: 'shpo' }, 'Did you mean shop?'],
    ['shop/regcred', { key: '.dockerconfigjson' }, 'has no login for a registry'],
  ])('refuses %s with %j', async (name, options, message) => {
    await expect(set(grouped(), name, 'value', options)).rejects.toThrow(message);
  });
});

it.each([
  [{ test: [RECIPIENT, IDENTITY] }, /^error aldente.yaml.*this is a private key/],
  [{ test: [RECIPIENT.slice(0, -1)] }, /^error aldente.yaml.*not an age public key/],
  [{ tset: [RECIPIENT] }, /^warning aldente.yaml.*Did you mean test\?/],
])('validate finds a mistake in the recipients %#', async (recipients, finding) => {
  const found = await findings(shop('').settings(settings(recipients)));
  expect(found).toEqual([expect.stringMatching(finding)]);
  expect(found.join()).not.toContain(IDENTITY);
});

describe('secrets list', () => {
  it('shows what each cluster has, lacks and does not use', async () => {
    const tree = shop('env: {DB: SECRET(db), KEY: SHARED_SECRET(key)}', { test: {}, prod: {} });
    await set(tree, 'db', 'value');
    await set(tree, 'old', 'value', { ageRecipients: [COLLEAGUES] });
    tree.write('shop/secrets/gone.json', { environments: { dev: {} } });
    expect(await run(tree, 'secrets list')).toMatchObject({
      status: 0,
      stdout: `CLUSTER  SERVICE  SECRET  STATE    USED BY   NOTES
test     _shared  key     missing  shop.web
test     shop     db      ok       shop.web
test     shop     old     unused   -         needs a rekey
prod     _shared  key     missing  shop.web
prod     shop     db      missing  shop.web
-        shop     gone    unused   -         the value for dev
`,
    });
  });

  it('calls nothing unused while a config has errors, and quotes no broken file', async () => {
    const tree = shop(`${USES_DB}, instances: many`).write('shop/secrets/plain.json', 'correct-horse');
    await set(tree, 'db', 'value');
    const { status, json, stdout, stderr } = await run(tree, 'secrets list shop -c test -o json');
    expect([status, json.secrets.map(({ state }) => state)]).toEqual([1, ['unknown', 'broken']]);
    expect(stdout + stderr).not.toContain('correct-horse');
  });
});

it('validate names every cluster that lacks a value', async () => {
  const tree = shop(USES_DB, { test: {}, eu: {}, us: {} });
  const clusters = async () => (await findings(tree)).map((line) => /^error .*\(cluster (\w+)\)/.exec(line)?.[1]);
  expect(await clusters()).toEqual(['test', 'eu', 'us']);
  await set(tree, 'db', 'value');
  expect(await clusters()).toEqual(['eu', 'us']);
});

it('validate tells a secret that is shared, and a merge conflict', async () => {
  const tree = shop().write('_shared/secrets/db.json', { environments: {} });
  expect(await findings(tree)).toEqual([expect.stringContaining('Did you mean SHARED_SECRET(db)?')]);
  tree.write('shop/secrets/db.json', '{\n<<<<<<< HEAD\n=======\n>>>>>>> rekey\n}\n');
  expect(await findings(tree)).toEqual([expect.stringContaining('has a merge conflict')]);
});

describe('secrets rekey', () => {
  it("lets a colleague in, also to an earlier release's file, and changes no sha", async () => {
    const tree = shop();
    await set(tree, 'db', 'first');
    await set(tree, 'new', 'second');
    forgetRecipients(tree, 'shop/secrets/db.json');
    const { sha } = await rendered(tree);
    expect(await findings(tree)).toEqual([]);

    tree.settings(settings({ test: [RECIPIENT, COLLEAGUES] }));
    const warning = expect.stringMatching(/^warning .* recipients of test have changed.*secrets rekey/);
    expect(await findings(tree)).toEqual([warning, warning]);
    expect((await run(tree, 'secrets rekey --dry-run', WITH_KEY)).stdout).toContain('Would rekey 2 values');
    const { status, stderr } = await run(tree, 'secrets rekey --log-format text');
    expect(status).toBe(1);
    expect(stderr).toMatch(/^error: .*db.json for test, .*new.json for test: there is no age identity.*\n$/);
    expect(await findings(tree)).toHaveLength(2);

    expect((await run(tree, 'secrets rekey', WITH_KEY)).stdout).toMatch(/Rekeyed 2 values. Nothing restarts.\n$/);
    expect([await get(tree, 'db', AS_COLLEAGUE), await get(tree, 'new', AS_COLLEAGUE)]).toEqual(['first', 'second']);
    expect([(await rendered(tree)).sha, await findings(tree)]).toEqual([sha, []]);
    expect(readJson(tree.path('shop/secrets/db.json')).note).toBe('kept');
    expect((await run(tree, 'secrets rekey')).stdout).toBe('Rekeyed 0 values, 2 up to date. Nothing restarts.\n');
  });

  it("says that a removed colleague can still read git's history", async () => {
    const tree = shop();
    await set(tree, 'db', 'value', { ageRecipients: [RECIPIENT, COLLEAGUES] });
    expect((await run(tree, 'secrets rekey', WITH_KEY)).stdout).toContain('A removed key still opens');
  });

  it('leaves what it cannot open, and does the rest', async () => {
    const tree = shop(USES_DB, { test: {}, prod: {} });
    await set(tree, 'db', 'ours');
    await set(tree, 'db', 'theirs', { cluster: 'prod', ageRecipients: [COLLEAGUES] });
    tree.write('shop/secrets/a.json', '{').write('shop/secrets/vault.json', {
      environments: { test: { ciphertext: 'vault:v1:AAAA', signature: 'a' } },
    });
    tree.settings(settings({ test: [COLLEAGUES], prod: [RECIPIENT] }, { test: {}, prod: {} }));
    const { status, json } = await run(tree, 'secrets rekey -o json', WITH_KEY);
    expect([status, json.secrets.map(({ outcome }) => outcome)]).toEqual([
      1,
      ['failed', 'rekeyed', 'failed', 'skipped'],
    ]);
    expect(await get(tree, 'db', { ...AS_COLLEAGUE, cluster: 'prod' })).toBe('theirs');
    await expect(get(tree, 'db')).rejects.toThrow('no age identity opens it');
  });

  it('loses nothing to kill -9, and can be run again with the old key alone', async () => {
    const tree = shop();
    const names = ['a', 'b', 'db', 'e'];
    for (const name of names) await set(tree, name, `correct-${name}`);
    tree.settings(settings({ test: [COLLEAGUES] })).write(
      '../kill.cjs',
      `const fs = require('fs'), { renameSync } = fs;
      let left = 2;
      fs.renameSync = (...paths) => (left-- ? renameSync(...paths) : process.kill(process.pid, 'SIGKILL'));`,
    );
    const env = { ...WITH_KEY.env, NODE_OPTIONS: '--require ./kill.cjs' };
    const { child, done } = startCli(['secrets', 'rekey'], { cwd: tree.dir, env });
    await done;
    expect(child.signalCode).toBe('SIGKILL');
    const files = () => readdirSync(tree.path('shop/secrets'));
    const values = (keys: string) =>
      Promise.all(names.map((name) => get(tree, name, { env: { ALDENTE_AGE_IDENTITY: keys } })));
    expect(files()).toHaveLength(5);
    for (const file of files())
      expect(readFileSync(tree.path(`shop/secrets/${file}`), 'utf8')).not.toContain('correct');
    expect(await values(`${IDENTITY}\n${COLLEAGUE}`)).toEqual(names.map((name) => `correct-${name}`));

    expect((await run(tree, 'secrets rekey', WITH_KEY)).stdout).toContain('Rekeyed 2 values, 2 up to date.');
    expect(await values(COLLEAGUE)).toEqual(names.map((name) => `correct-${name}`));
    expect(files()).toHaveLength(4);
  });
});

describe('pull_secret and tls', () => {
  const KEYS = 'pull_secret: [SECRET(login), other], ports: {http: 80}, expose: {host: a.io, tls: SECRET(cert)}';

  it('name Secrets whose rotation changes no sha', async () => {
    const tree = shop(KEYS);
    for (const name of ['login', 'cert']) await set(tree, name, 'one');
    const { pod, Ingress, sha } = await rendered(tree);
    expect(pod.imagePullSecrets).toEqual([{ name: 'shop-secret-shop-login.registry' }, { name: 'other' }]);
    expect(Ingress.spec.tls[0].secretName).toBe('shop-secret-shop-cert.tls');
    for (const name of ['login', 'cert']) await set(tree, name, 'two');
    expect((await rendered(tree)).sha).toBe(sha);
  });

  it('take a login that was saved with a byte-order mark', async () => {
    const [tree, login] = [shop(), '{"auths": {"ghcr.io": {"auth": "eDp5"}}}'];
    const saved = Buffer.from(`\ufeff${login}`);
    expect(dataOf('registry', { saved }, 'a.json')).toEqual({ '.dockerconfigjson': Buffer.from(login) });
    await set(tree, 'shop/login', saved, { key: '.dockerconfigjson' });
    expect(await get(tree, 'shop/login', { key: '.dockerconfigjson' })).toBe(login);
  });

  it('refuse a value that cannot serve, without quoting it', async () => {
    const tree = shop(KEYS);
    const [pair, other] = await Promise.all([createAuthority(), createAuthority()]);
    for (const [form, value, message] of [
      ['registry', '{"auths": {"ghcr.io": {}}, "credsStore": "desktop"}', 'has no login'],
      ['tls', pair.key, 'has no certificate'],
      ['tls', pair.cert, 'has no private key'],
      ['tls', pair.cert + other.key, 'does not belong to its first certificate'],
      ['tls', pair.cert.replace('MII', 'AAA') + pair.key, 'damaged'],
    ] as const)
      await expect(set(tree, 'cert', value, { forms: [form] })).rejects.toThrow(message);
    const { status, stderr } = await run(tree, 'secrets set shop login', { input: 'correct-horse' });
    expect([status, stderr.includes('has no login'), stderr.includes('correct-horse')]).toEqual([2, true, false]);
  });
});

describe('import --secrets', () => {
  const secret = (name: string, body: object) => manifest('v1', 'Secret', name, body);
  const WEB = deployment({ container: { envFrom: [{ secretRef: { name: 'shop.db' } }] } });
  const importing = (tree: TestTree, objects: object[], flags = '') =>
    run(tree.write('../in.yaml', stream(objects)), `import in.yaml -n shop --secrets -o json ${flags}`.trim());
  const FILE = 'shop/secrets/shop/shop.db.secret.json';

  it('keeps each Secret under its name, and restarts pods only once a key is set', async () => {
    const tree = new TestTree();
    const annotations = { copy: 'password=correct-horse', team: 'a' };
    const { json, stdout } = await importing(
      tree,
      [
        WEB,
        secret('shop.db', {
          metadata: { annotations },
          data: { user: btoa('app'), none: null },
          stringData: { password: 'correct-horse' },
        }),
        secret('issued', { metadata: { annotations: { 'cert-manager.io/certificate-name': 'a' } } }),
        secret('release', { metadata: { labels: { owner: 'helm' } } }),
      ],
      `-c test --recipient ${RECIPIENT}`,
    );
    expect(json).toMatchObject({ encrypted: ['shop/shop.db'], secrets: ['shop/issued'] });
    expect(stdout + readFileSync(tree.path(FILE), 'utf8')).not.toContain('correct-horse');
    expect(readJson(tree.path(FILE)).environments.test.annotations).toEqual({ team: 'a' });
    const values = () => Promise.all(['user', 'none', 'password'].map((key) => get(tree, 'shop.db', { key })));
    expect(await values()).toEqual(['app', '', 'correct-horse']);
    expect((await run(tree, 'secrets list')).stdout).toMatch(/shop\/shop.db +ok +shop.web +keys: user, none, password/);
    await expect(set(tree, 'shop.db', 'x')).rejects.toThrow('Name one of its keys with --key');

    tree.settings(settings({ test: [RECIPIENT, COLLEAGUES] }));
    expect((await run(tree, 'secrets rekey', WITH_KEY)).status).toBe(0);
    expect(await get(tree, 'shop/shop.db', { key: 'user', ...AS_COLLEAGUE })).toBe('app');
    expect((await rendered(tree)).template.metadata.annotations).toBeUndefined();
    await set(tree, 'shop.db', 'battery-staple', { key: 'password' });
    expect(await values()).toEqual(['app', '', 'battery-staple']);
    expect((await rendered(tree)).template.metadata.annotations).toHaveProperty(['aldente.dev/restart-digest']);
  });

  it('adds Secrets alone to a tree, cluster by cluster, and overwrites no value', async () => {
    const tree = shop('env_from: [{secret: shop.db}]', { test: {}, prod: {} });
    const add = (password: string, cluster: string) =>
      importing(tree, [secret('shop.db', { stringData: { password } })], `-c ${cluster}`);
    await add('one', 'test');
    expect(await findings(tree)).toEqual([
      expect.stringMatching(/^warning .*shop.web uses the Secret .* not for prod/),
    ]);
    await add('two', 'prod');
    expect((await add('three', 'prod')).json.leftOut[0].text).toContain('is not overwritten');
    const values = ['test', 'prod'].map((cluster) => get(tree, 'shop.db', { key: 'password', cluster }));
    expect([await Promise.all(values), await findings(tree)]).toEqual([['one', 'two'], []]);
  });

  it('says that the settings lack a recipient, and that a second import wrote nothing', async () => {
    const tree = shop('env_from: [{secret: shop.db}]');
    const flags = `--recipient ${RECIPIENT} --recipient ${COLLEAGUES}`;
    const { json } = await importing(tree, [secret('shop.db', { stringData: { password: 'one' } })], flags);
    expect(json.warnings).toEqual([{ object: 'aldente.yaml', text: expect.stringContaining(`to ${COLLEAGUES}. Add`) }]);
    expect((await run(tree, 'import in.yaml -n shop --secrets')).stdout).toMatch(/Nothing was written.\n$/);
  });

  it.each([
    [{ data: { password: 'correct-horse!' } }, `--recipient ${RECIPIENT}`, 1, 'not base64'],
    [{ 'correct-horse': 'slipped' }, `--recipient ${RECIPIENT}`, 1, 'a field that is unknown'],
    [{ stringData: { password: 'correct-horse' } }, '', 2, 'Nothing says how to encrypt'],
  ])('writes and quotes nothing of %j', async (body, flags, status, message) => {
    const tree = new TestTree();
    const outcome = await importing(tree, [WEB, secret('db', body)], flags);
    expect(outcome).toMatchObject({ status, stderr: expect.stringContaining(message) });
    expect([outcome.stderr.includes('correct-horse'), readdirSync(tree.soaDir)]).toEqual([false, []]);
  });
});
