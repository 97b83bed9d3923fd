// What a reader is told about a pass in edition 2.
import { expect, it } from 'vitest';
import { reportAsText } from '../../src/cli/print/text.js';
import { validate } from '../../src/index.js';
import { LiveObjects, planFor } from '../support/plan.js';
import { FLINK_SETTINGS } from '../support/resources.js';
import { configMap, type Files, MIGRATED, service, settings, version, web, writeFiles } from '../support/shop.js';
import { TestTree } from '../support/tree.js';

const PORTS = { ports: { http: 8080 } };

async function textAfter(deployed: Files, change: Files, edit = (_: LiveObjects) => {}): Promise<string> {
  const tree = writeFiles(new TestTree(), { ...settings(), ...deployed });
  const live = await LiveObjects.after(tree, {});
  edit(live);
  const { report } = await planFor(writeFiles(tree, change), live);
  return reportAsText(report, { fields: true, verbose: false }).join('\n');
}

it('names the Service that goes, and the one that changes', async () => {
  const text = await textAfter(
    web({ ...PORTS, expose: [{ port: 80 }, { name: 'second', port: 81 }] }),
    web({ ...PORTS, expose: [{ port: 82 }] }),
  );
  expect(text).toContain('deletes Service second');
  expect(text).toContain('Service shop-web port');
});

it('counts the objects of one kind that go with an instance', async () => {
  const exposed = web({ ...PORTS, expose: [{ port: 80 }, { name: 'second', port: 81 }] });
  const text = await textAfter({ ...exposed, ...service('mall', { a: {}, b: {} }) }, { shop: null });
  expect(text).toContain('Service ×2');
});

it('says that a before_deploy waits for its secret', async () => {
  const text = await textAfter(web(), web({ ...MIGRATED, ...version(2), env: { PW: 'SECRET(pw)' } }));
  expect(text).toMatch(/until its before_deploy has succeeded.*\n.*It waits for the secret shop\.pw@shop/);
});

it("shows no removal of the server's default for session affinity", async () => {
  const sticky = (port: number) => web({ ...PORTS, expose: { port, spec: { sessionAffinity: 'ClientIP' } } });
  const text = await textAfter(sticky(80), sticky(81), (live) => {
    live.find('Service', 'shop-web').spec.sessionAffinityConfig = { clientIP: { timeoutSeconds: 10800 } };
  });
  expect(text).toContain('~ update  shop.web');
  expect(text).not.toContain('sessionAffinityConfig');
});

it('names the manifests that were written, also without their fields', async () => {
  const manifests = (...objects: object[]) => ({ 'shop/manifests/all.yaml': objects });
  const tree = writeFiles(new TestTree(), { ...settings(), ...web(), ...manifests(configMap('a'), configMap('b')) });
  const live = await LiveObjects.after(tree, {});
  writeFiles(tree, manifests(configMap('a', { data: { colour: 'blue' } }), configMap('b'), configMap('c')));
  const lines = reportAsText((await planFor(tree, live)).report, { fields: false, verbose: false });
  expect(lines.slice(0, 3)).toEqual(['~ update  shop.manifests', '    updates ConfigMap a', '    creates ConfigMap c']);
});

it('says that kubernetes.yaml is not read when the settings are lost', async () => {
  const tree = writeFiles(new TestTree(), { ...web(), 'shop/kubernetes-test.yaml': { web: { instances: 5 } } });
  const { problems } = await validate(tree.options);
  expect(problems).toContainEqual(expect.objectContaining({ fix: 'Restore aldente.yaml.' }));
});

it.each([
  ['a missing secret', 'stream/flink-test.yaml', { env: { P: 'SECRET(nope)' } }, /no such file/],
  ['a typo in the name of its file', 'stream/flink-tset.yaml', {}, /this file is not read/],
])('fails validate for a custom resource with %s', async (_, file, spec, message) => {
  const tree = writeFiles(new TestTree(), { ...settings(FLINK_SETTINGS), ...web(), [file]: { enrich: spec } });
  const { problems } = await validate(tree.options);
  expect(problems.filter(({ severity }) => severity === 'error')).toMatchObject([
    { message: expect.stringMatching(message) },
  ]);
});
