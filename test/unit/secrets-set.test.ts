import { readdirSync } from 'node:fs';
import { expect, test } from 'vitest';
import { secretNames } from '../../src/format/names.js';
import { openProvider } from '../../src/secrets/providers/open.js';
import { cli, ROOT } from '../support/cli.js';
import { IDENTITY, RECIPIENT, readJson, seal, WITH_KEY } from '../support/secrets.js';
import { TestTree } from '../support/tree.js';

const shop = () => new TestTree().service('shop', { web: {} });

test("names secrets as PaaSTA's recorded cases do", () => {
  const { names } = readJson(`${ROOT}/test/cases/other/secrets/expected.json`);
  expect(names.map(({ namespace, service, secret }) => secretNames(namespace, 'secret', service, secret))).toEqual(
    names.map((name) => ({ secret: name.secret_name, signature: name.signature_name })),
  );
});

test('takes the exact bytes, and keeps the rest of the file', async () => {
  const rest = { environments: { prod: { ciphertext: 'x', signature: 'y' } }, extra_namespaces: ['a'], note: 1 };
  const tree = shop().write('shop/secrets/db.json', rest);
  tree.write('aldente.yaml', { vault_cluster_map: { test: 'dev' }, age_recipients: { dev: [RECIPIENT] } });
  const input = Buffer.from([0, 255, 0xc3, 13, 10]);
  const args = ['secrets', 'set', 'shop', 'db', ...tree.flags];

  expect((await cli([...args, '--dry-run'], { input })).stdout).toMatch(/^Would write .*db.json: 5 bytes for dev/);
  expect(readJson(tree.path('shop/secrets/db.json'))).toEqual(rest);

  expect((await cli(args, { input })).status).toBe(0);
  const file = readJson(tree.path('shop/secrets/db.json'));
  expect(file).toMatchObject(rest);
  expect(readdirSync(tree.path('shop/secrets'))).toEqual(['db.json']);
  const age = await openProvider('age', WITH_KEY);
  expect(await age.decrypt(file.environments.dev.ciphertext, { service: 'shop', transitKey: () => '' })).toEqual(input);
});

test('gives the same value another signature each time', async () => {
  const tree = shop();
  const sign = async () => readJson((await seal(tree, 'shop', 'db', 'same')).file).environments.test.signature;
  expect(await sign()).not.toBe(await sign());
});

test.each([
  ['shop', '../db', 'value', /no name for a secret/],
  ['..', 'db', 'value', /There is no service/],
  ['shop', 'db', '', /input is empty/],
  ['shop', 'db', 'x'.repeat(2 ** 20 + 1), /over the 1 MiB/],
])('refuses bad input %#', async (service, name, value, message) => {
  const tree = shop();
  await expect(seal(tree, service, name, value)).rejects.toThrow(message);
  expect(readdirSync(tree.path('shop'))).toEqual(['kubernetes-test.yaml']);
});

test('does not repeat a secret key that was given as a recipient', async () => {
  const args = ['secrets', 'set', '--recipient', IDENTITY, 'shop', 'db', ...shop().flags];
  const { status, stderr } = await cli(args, { input: 'value' });
  expect(status).toBe(2);
  expect(stderr).toContain('recipient 1 is not an age public key');
  expect(stderr).not.toContain(IDENTITY);
});

test('a bad secret setting does not stop a paasta run that syncs nothing', async () => {
  const tree = new TestTree('paasta').system({ vault_cluster_map: 3, age_recipients: 'x' });
  expect((await tree.renderOne({})).Deployment).toBeDefined();
  await expect(seal(tree, 'app', 'db', 'value')).rejects.toThrow(/vault_cluster_map/);
});
