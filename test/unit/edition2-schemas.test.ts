import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { Ajv } from 'ajv';
import { load } from 'js-yaml';
import { describe, expect, it } from 'vitest';
import { validate } from '../../src/index.js';
import { writeStarter } from '../../src/offline/starter.js';
import { ROOT } from '../support/cli.js';
import { readJson } from '../support/secrets.js';
import { TestTree, tempDir } from '../support/tree.js';

const ajv = new Ajv({ strict: false, inlineRefs: false, code: { optimize: false } });
for (const name of readdirSync(`${ROOT}/schema/edition2`))
  ajv.addSchema(readJson(`${ROOT}/schema/edition2/${name}`), name);

/** Checks each YAML file of a tree against the schema that its first line names, as an editor does. */
function checkAsEditor(dir: string): number {
  const files = readdirSync(dir, { recursive: true, encoding: 'utf8' }).filter((name) =>
    /^(?!.*manifests).*\.yaml$/.test(name),
  );
  for (const file of files.map((name) => path.join(dir, name))) {
    const text = readFileSync(file, 'utf8');
    const schema = path.resolve(path.dirname(file), /^# yaml-language-server: \$schema=(.*)/.exec(text)?.[1] ?? '');
    expect(JSON.stringify(readJson(schema))).toBe(JSON.stringify(ajv.getSchema(path.basename(schema))?.schema));
    ajv.validate(path.basename(schema), load(text));
    expect(ajv.errors, file).toBeNull();
  }
  return files.length;
}

describe("edition 2's editor schemas", () => {
  it('accept the example, in which validate finds nothing either', async () => {
    const soaDir = `${ROOT}/examples/services`;
    expect(checkAsEditor(soaDir)).toBe(7);
    expect(await validate({ soaDir, profile: 'standalone' })).toMatchObject({
      problems: [],
      clusters: ['dev', 'prod', 'staging'],
    });
  });

  it.each([
    null,
    { env: { A: 1.1, B: true, C: null, D: { key: 'other' } } },
    { expose: null, readiness: null, security: null, mem_limit: null },
    { before_deploy: { timeout: '5m' } },
    { pod: { tolerations: [{ key: 'a', operator: 'Exists' }], metadata: { labels: { a: 'b' } } } },
    { workload: { revisionHistoryLimit: 3, spec: { paused: true } } },
    { sidecars: { proxy: { container: { lifecycle: { $patch: 'delete' } } } } },
  ])('accept the instance %j', (web) => {
    ajv.validate('instances.json', { web });
    expect(ajv.errors).toBeNull();
  });

  it.each([
    { cpu: 1 },
    { healthcheck_uri: '/' },
    { instances: 1.5 },
    { security: 'baseline' },
    { env: { A: [] } },
    { pod: { toleration: [] } },
    { init: { a: { container: { workingDir: [] } } } },
  ])('refuse %j, in defaults too', (web) => {
    const settings = { edition: 2, tree: 'a', clusters: { prod: null } };
    expect(ajv.validate('settings.json', settings)).toBe(true);
    expect(ajv.validate('settings.json', { ...settings, defaults: web })).toBe(false);
    expect(ajv.validate('service.json', web)).toBe(false);
    expect(ajv.validate('instances.json', { web })).toBe(false);
  });
});

describe('the starter tree', () => {
  it.each(['prod', '1.10', 'no', 'EU_west.1'])(
    'is valid, for aldente and for an editor, with the cluster %s',
    async (cluster) => {
      const soaDir = path.join(tempDir(), 'My Shop', 'services');
      expect(writeStarter(soaDir, { cluster, profile: 'standalone' }).edition).toBe(2);
      expect(checkAsEditor(soaDir)).toBe(2);
      expect(readFileSync(`${soaDir}/aldente.yaml`, 'utf8')).toContain('\ntree: my-shop\n');
      expect(await validate({ soaDir, profile: 'standalone' })).toEqual({
        ok: true,
        clusters: [cluster],
        instances: 1,
        problems: [],
      });
    },
  );

  it('leaves the services that are already there in edition 1', async () => {
    const tree = new TestTree();
    const before = await tree.renderOne({});
    expect(writeStarter(tree.soaDir, tree.options)).toMatchObject({ edition: 1, inTheWay: [] });
    expect((await tree.renderOne({})).objects).toEqual(before.objects);
  });

  it.each([{ edition: 1 as const }, { eks: true }, { profile: 'paasta' as const }])(
    'is of edition 1 with %j',
    async (options) => {
      const soaDir = tempDir();
      expect(writeStarter(soaDir, { profile: 'standalone', ...options }).edition).toBe(1);
      expect(await validate({ soaDir, profile: 'standalone' })).toMatchObject({ instances: 1, problems: [] });
    },
  );
});
