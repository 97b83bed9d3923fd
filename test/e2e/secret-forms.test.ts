// Registry logins, certificates and whole Secrets, against the API server.

import { Readable } from 'node:stream';
import { expect, it } from 'vitest';
import { setSecret } from '../../src/secrets/set.js';
import { createAuthority } from '../../tools/cluster/certificates.js';
import { actions, cli, instanceIn } from '../support/cli.js';
import { useShop } from '../support/edition2-world.js';
import { deployment, manifest, stream } from '../support/import.js';
import { RECIPIENT, seal, WITH_KEY } from '../support/secrets.js';

const world = useShop();
const { cluster } = world;
const login = (password: string) => JSON.stringify({ auths: { 'ghcr.io': { username: 'ci', password } } });
/** The shipped account has no rights to Secrets until it gets their component. */
const asAdmin = () => ({ ...WITH_KEY, kubeconfig: cluster.kubeconfig });
const reconcile = async (flags: string[] = [], options = WITH_KEY) =>
  (await world.cli(['reconcile', '-o', 'json', ...flags], { ...asAdmin(), ...options })).json;

it('makes a login in each namespace and a certificate, and rotates them with no restart', async () => {
  const { cert, key } = await createAuthority();
  const web = 'image: shop:1, pull_secret: SHARED_SECRET(regcred), ports: {http: 80}';
  const exposed = (tls: string) => ({ 'shop/kubernetes.yaml': `web: {${web}, expose: {host: a.io, tls: ${tls}}}` });
  world.write({ ...exposed('SECRET(cert)'), 'bank/kubernetes.yaml': `web: {${web}}` });
  await seal(world.tree, '_shared', 'regcred', login('one'));
  await seal(world.tree, 'shop', 'cert', key + cert);
  await world.converge({}, asAdmin());
  const pulled = async (namespace: string) => {
    const [{ name }] = (await world.read('deployments', `${namespace}-web`, namespace)).spec.template.spec
      .imagePullSecrets;
    const { type, data } = await world.read('secrets', name, namespace);
    return [type, atob(data['.dockerconfigjson'])];
  };
  expect(await pulled('bank')).toEqual(['kubernetes.io/dockerconfigjson', login('one')]);
  const { tls } = (await world.read('ingresses')).spec;
  expect(await world.read('secrets', tls[0].secretName)).toMatchObject({
    type: 'kubernetes.io/tls',
    data: { 'tls.crt': btoa(`${cert.trim()}\n`), 'tls.key': btoa(`${key.trim()}\n`) },
  });

  await seal(world.tree, '_shared', 'regcred', login('two'));
  expect(actions(await world.deploy(asAdmin()))).toEqual({ 'bank.web': 'unchanged', 'shop.web': 'unchanged' });
  expect(await pulled('shop')).toEqual(['kubernetes.io/dockerconfigjson', login('two')]);

  world.write(exposed('SECRET(next)'));
  await seal(world.tree, 'shop', 'next', cert);
  expect(JSON.stringify((await reconcile()).secrets)).toContain('has no private key');
  expect((await world.read('ingresses')).spec.tls).toEqual(tls);
});

it('adopts imported Secrets with no restart, only if their values agree, and fills an empty cluster', async () => {
  const data = { password: btoa('correct-horse'), empty: '' };
  const secret = (values: object) =>
    manifest('v1', 'Secret', 'shop-db', { metadata: { labels: { team: 'a' } }, type: 'example.com/db', data: values });
  const web = deployment({ container: { envFrom: [{ secretRef: { name: 'shop-db' } }] } });
  const importing = async (...args: string[]) => {
    const flags = ['-n', 'shop', '--secrets', '--recipient', RECIPIENT, '--kubeconfig', cluster.kubeconfig];
    expect(await cli(['import', ...args, ...flags, ...world.tree.flags])).toMatchObject({ status: 0 });
  };
  const file = (...objects: object[]) => world.tree.write('../in.yaml', stream(objects)).path('../in.yaml');
  if (!(await cluster.get('/api/v1/namespaces/shop')))
    await cluster.api('POST', '/api/v1/namespaces', { metadata: { name: 'shop' } });
  await cluster.kubectl('apply', '-n', 'shop', '-f', file(web, secret(data)));
  const { template } = (await world.read('deployments')).spec;
  const stored = () => world.read('secrets', 'shop-db');
  const ID = 'shop.shop-db:whole@shop';

  await importing(file(web, secret({ ...data, password: btoa('drawn-anew') })));
  expect(instanceIn((await reconcile()).secrets, ID).reason).toContain('Give --adopt');
  const refused = JSON.stringify(await reconcile(['--adopt']));
  expect(refused).toContain('has other values than were imported');
  for (const value of ['drawn-anew', 'correct-horse']) expect(refused).not.toMatch(RegExp(`${value}|${btoa(value)}`));
  expect((await stored()).data).toEqual(data);

  world.tree.remove('shop/secrets');
  await importing('--live');
  await world.converge({}, { adopt: true, ...asAdmin() });
  expect((await world.read('deployments')).spec.template).toEqual(template);

  await world.edit('secrets', { data: { own: btoa('kept') } }, 'shop-db');
  const choice = { ...world.tree.options, service: 'shop', name: 'shop-db', key: 'password' };
  await setSecret(Readable.from([Buffer.from('rotated')]), { ...choice, ageRecipients: [RECIPIENT], env: {} });
  expect(actions(await world.converge({}, asAdmin()))['shop.web']).toBe('config-bounce');
  await world.expectIdle({ ...asAdmin(), selectors: ['shop.web'] });
  const rotated = { ...data, password: btoa('rotated') };
  expect((await stored()).data).toEqual({ ...rotated, own: btoa('kept') });

  await world.edit('secrets', { data: null }, 'shop-db');
  await setSecret(Readable.from([Buffer.from('rotated')]), { ...choice, ageRecipients: [RECIPIENT], env: {} });
  await world.deploy(asAdmin());
  expect((await stored()).data).toEqual(rotated);

  await world.clear();
  expect((await reconcile([], { env: { ALDENTE_AGE_IDENTITY: '' } })).ok).toBe(false);
  expect(await world.read('deployments')).toBeUndefined();
  await world.converge({}, asAdmin());
  expect(await stored()).toMatchObject({ type: 'example.com/db', metadata: { labels: { team: 'a' } }, data: rotated });
});
