// Manifests to import, and the trees that they become.

import { isDeepStrictEqual } from 'node:util';
import { dump, load } from 'js-yaml';
import { expect } from 'vitest';
import type { ImportOptions } from '../../src/import/import.js';
import { planImport } from '../../src/import/import.js';
import { parseSources } from '../../src/import/input/files.js';
import { changeFiles } from '../../src/import/tree/write.js';
import { render } from '../../src/index.js';
import type { Problem } from '../../src/results.js';
import type { Json } from './api.js';
import { IMAGE, TestTree } from './tree.js';

export const APP = { app: 'web' };

interface Parts {
  readonly container?: object;
  readonly pod?: object;
  readonly podMetadata?: object;
  readonly spec?: object;
  readonly metadata?: object;
}

function templateOf(name: string, { container, pod, podMetadata }: Parts): object {
  return {
    metadata: { labels: { app: name }, ...podMetadata },
    spec: { containers: [{ name, image: IMAGE, ...container }], ...pod },
  };
}

export function manifest(apiVersion: string, kind: string, name: string, body: Json = {}): Json {
  return { apiVersion, kind, ...body, metadata: { name, ...body.metadata } };
}

/** The workload `shop-<name>`, whose pods have the label `app: <name>`. */
export function deployment(parts: Parts = {}, name = 'web', kind = 'Deployment'): Json {
  const spec = { selector: { matchLabels: { app: name } }, template: templateOf(name, parts), ...parts.spec };
  return manifest('apps/v1', kind, `shop-${name}`, { metadata: parts.metadata, spec });
}

export function statefulSet(parts: Parts = {}, name = 'web'): Json {
  return deployment({ ...parts, spec: { serviceName: `shop-${name}`, ...parts.spec } }, name, 'StatefulSet');
}

export function cronJob(parts: Parts = {}, name = 'web'): Json {
  const template = templateOf(name, { ...parts, pod: { restartPolicy: 'Never', ...parts.pod } });
  const spec = { schedule: '@daily', concurrencyPolicy: 'Forbid', jobTemplate: { spec: { template } }, ...parts.spec };
  return manifest('batch/v1', 'CronJob', `shop-${name}`, { metadata: parts.metadata, spec });
}

export function service(spec: object, name = 'shop-web', metadata?: object): Json {
  return manifest('v1', 'Service', name, { metadata, spec: { selector: APP, ...spec } });
}

export function stream(objects: readonly object[]): string {
  return objects.map((object) => dump(JSON.parse(JSON.stringify(object)))).join('---\n');
}

/** Imports into the namespace `shop` of the cluster `test`, and writes the files. */
export function importInto(tree: TestTree, input: string | readonly object[], options: Partial<ImportOptions> = {}) {
  const problems: Problem[] = [];
  const sources = parseSources('in.yaml', typeof input === 'string' ? input : stream(input), problems);
  const where = { dir: tree.soaDir, cluster: 'test', tree: 'acme', namespace: 'shop' };
  const imported = planImport(sources, { ...where, service: undefined, context: undefined, ...options }, problems);
  changeFiles(tree.soaDir, imported);
  return {
    ...imported,
    problems,
    paths: [...imported.files.keys()],
    text: [...imported.files.values()].join('\n'),
    read: (path: string): Json => load(imported.files.get(path) ?? 'null'),
  };
}

export function imported(input: string | readonly object[], options?: Partial<ImportOptions>) {
  return importInto(new TestTree(), input, options);
}

/** The keys of `shop.web`, without those that `deployment()` always gives. */
export function keysOfWeb(...objects: object[]): Json {
  const usual = { image: IMAGE, selector: APP, disruption_budget: null };
  const keys = Object.entries(imported(objects).read('shop/kubernetes.yaml').web);
  return Object.fromEntries(keys.filter(([key, value]) => !isDeepStrictEqual(value, usual[key])));
}

export async function renderedObjects(tree: TestTree): Promise<Json[]> {
  const { instances }: Json = await render(tree.options);
  expect(instances.flatMap(({ error }) => error ?? [])).toEqual([]);
  return instances.flatMap(({ objects }) => objects);
}
