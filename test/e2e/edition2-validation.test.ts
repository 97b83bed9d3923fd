import { load } from 'js-yaml';
import { beforeAll, expect, it } from 'vitest';
import { isFrozenConfig, isManifestsConfig } from '../../src/config/instance.js';
import { readTree } from '../../src/config/tree.js';
import { type KubeObject, objectsOf } from '../../src/format/bundle.js';
import { renderEdition2 } from '../../src/format/edition2/render.js';
import { EMPTY_CLUSTER } from '../../src/format/facts.js';
import type { TreeOptions } from '../../src/options.js';
import { ROOT } from '../support/cli.js';
import { useCluster } from '../support/cluster.js';
import { ACCEPTED_BY_SERVER, ACCEPTED_MANIFESTS, REFUSED_BY_SERVER } from '../support/edition2-mistakes.js';
import { webTree } from '../support/edition2-tree.js';

// `validate` and the real API server must agree on what is wrong.

const cluster = useCluster({ controllers: false });

beforeAll(() => cluster.api('POST', '/api/v1/namespaces', { metadata: { name: 'trial' } }));

/** The objects of the tree's instances, also of those that have errors. */
async function objectsIn(options: TreeOptions): Promise<KubeObject[]> {
  const { services } = await readTree(options);
  return services
    .flatMap(({ instances }) => instances)
    .flatMap((loaded) => (loaded.status === 'ok' ? loaded.config : []))
    .flatMap((config) =>
      isFrozenConfig(config) || isManifestsConfig(config) ? [] : (renderEdition2(config, EMPTY_CLUSTER, []) ?? []),
    )
    .flatMap(({ bundle }) => objectsOf(bundle));
}

function dryRun(object: KubeObject): Promise<unknown> {
  const { apiVersion, kind, metadata } = object;
  const plural = kind === 'Ingress' ? 'ingresses' : `${kind.toLowerCase()}s`;
  const path = `/${apiVersion === 'v1' ? 'api' : 'apis'}/${apiVersion}/namespaces/trial/${plural}`;
  return cluster.api('POST', `${path}?dryRun=All&fieldValidation=Strict`, {
    ...object,
    metadata: { ...metadata, namespace: 'trial' },
  });
}

it('accepts every object of the tree that uses every key', async () => {
  const objects = await objectsIn({ soaDir: `${ROOT}/test/cases/pinned-edition2`, profile: 'standalone' });
  const cannotSleep = await cluster.isOlderThan(30);
  const supported = objects.filter((object) => !(cannotSleep && JSON.stringify(object).includes('"preStop":{"sleep"')));
  expect((await Promise.all(supported.map(dryRun))).length).toBeGreaterThan(20);
});

it.for(ACCEPTED_BY_SERVER)('accepts %s', async ([keys, since], { skip }) => {
  skip(await cluster.isOlderThan(since), `It needs Kubernetes 1.${since}.`);
  expect(await Promise.all((await objectsIn(webTree(keys).options)).map(dryRun))).not.toEqual([]);
});

it.for(ACCEPTED_MANIFESTS)('accepts the manifest %s', async ([manifest, since], { skip }) => {
  skip(await cluster.isOlderThan(since), `It needs Kubernetes 1.${since}.`);
  expect(await dryRun(load(manifest) as KubeObject)).toHaveProperty('metadata.uid');
});

it.for(REFUSED_BY_SERVER)('refuses %s', async ([keys], { skip }) => {
  skip(keys.includes('size: 0') && (await cluster.isOlderThan(34)), 'An older server may not check claim templates.');
  const objects = await objectsIn(webTree(keys).options);
  await expect(Promise.all(objects.map(dryRun))).rejects.toThrow(/is invalid/);
});
