// Inputs that once took minutes, or overflowed the stack. `make bench ONLY=scaling` has their times.
import { describe, expect, it } from 'vitest';
import { parseManifests } from '../../src/config/parse/documents.js';
import { mergeByTime } from '../../src/status/logs/merge.js';
import { deployment, imported, manifest, service } from '../support/import.js';

const times = <T>(length: number, make: (index: number) => T) => Array.from({ length }, (_, index) => make(index));
const configMap = (name = 'a') => `apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ${name}}\n`;
const asJson = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join('\n---\n');

describe('a manifest', () => {
  it.each([
    ['blank lines', '\n'],
    ['lines of spaces', '   \n'],
    ['comments', '# a\n'],
    ['spaces in a line', ' '],
  ])('is read, and its mistakes are placed, among 200,000 %s', (_, filler) => {
    const padding = `${filler.repeat(200_000)}\n`;
    const line = padding.split('\n').length + 3;
    const read = (text: string) => parseManifests('a.yaml', `${padding}${configMap()}${text}${padding}`, []);
    expect(read('')).toMatchObject([{ kind: 'ConfigMap', name: 'a' }]);
    expect(() => read('data: {{ .Values.a }}\n')).toThrow(`a.yaml:${line}:7: this is a template`);
    expect(() => read('data: a: b\n')).toThrow(new RegExp(`a.yaml:${line}:\\d+: not valid YAML`));
  });
});

describe('import', { timeout: 120_000 }, () => {
  it('gives each of 200 workloads in one namespace its own Service', () => {
    const objects = times(200, (n) => [
      deployment({ container: { ports: [{ containerPort: 80 }] } }, `w${n}`),
      service({ selector: { app: `w${n}` }, ports: [{ port: 80 }] }, `shop-w${n}`),
    ]);
    expect(imported(objects.flat())).toMatchObject({
      manifests: [],
      instances: times(200, (n) => ({
        id: `shop.w${n}`,
        objects: [`Deployment shop/shop-w${n}`, `Service shop/shop-w${n}`],
      })),
    });
  });

  it('writes 300 shared variables once, and 100 mounts as short keys', () => {
    const env = times(300, (n) => ({ name: `V${n}`, value: 'a' }));
    const volumeMounts = times(100, (n) => ({ name: `v${n}`, mountPath: `/m${n}` }));
    const volumes = times(100, (n) => ({ name: `v${n}`, configMap: { name: `c${n}` } }));
    const { read } = imported([
      deployment({ container: { env, volumeMounts }, pod: { volumes } }),
      deployment({ container: { env } }, 'api'),
    ]);
    expect(Object.keys(read('shop/service.yaml').env)).toHaveLength(300);
    expect(Object.keys(read('shop/kubernetes.yaml').web.mounts)).toHaveLength(100);
  });

  const withData = (kind: string, value: string) => manifest('v1', kind, 'big', { data: { a: value } });
  const HUGE = 'abcd'.repeat(750_000);

  it.each([
    ['data.a of ConfigMap shop/big', () => withData('ConfigMap', HUGE)],
    [
      'env[0].value of Deployment shop/shop-web',
      () => deployment({ container: { env: [{ name: 'A', value: HUGE }] } }),
    ],
    ['spec.a of Thing shop/big', () => manifest('example.com/v1', 'Thing', 'big', { spec: { a: HUGE } })],
  ])('refuses 3 MB in %s', (where, make) => {
    expect(() => imported(asJson(make()))).toThrow(`${where} has 3,000,000 bytes, over the 1.5 MiB`);
  });

  it('keeps a value that fills a ConfigMap, and passes over a Secret of any size', () => {
    const value = 'a b\n'.repeat(250_000);
    const { read } = imported(asJson(withData('ConfigMap', value), withData('Secret', HUGE)));
    expect(read('shop/manifests/big-configmap.yaml').data.a === value).toBe(true);
  });
});

it('merges the logs of 500 pods by time, and lines of one time by pod', async () => {
  const logs = times(500, (pod) => times(4, (line) => ({ pod, time: BigInt(line * 50 + ((pod * 7) % 50)) })));
  const streams = logs.map(async function* (lines) {
    yield* lines;
  });
  const merged: object[] = [];
  for await (const line of mergeByTime(streams)) merged.push(line);
  expect(merged).toEqual(logs.flat().sort((left, right) => Number(left.time - right.time)));
});
