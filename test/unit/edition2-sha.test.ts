import { describe, expect, it } from 'vitest';
import { readTree } from '../../src/config/tree.js';
import { objectsOf } from '../../src/format/bundle.js';
import { edition2Keys } from '../../src/format/edition2/keys.js';
import { EMPTY_CLUSTER } from '../../src/format/facts.js';
import { namespaceObjects } from '../../src/format/namespace.js';
import { bundlesIn, renderedIn, renderService } from '../../src/format/render.js';
import { ROOT } from '../support/cli.js';
import { rendered, SETTINGS, webTree } from '../support/edition2-tree.js';

describe('the tree that uses every key', async () => {
  const tree = await readTree({ soaDir: `${ROOT}/test/cases/pinned-edition2`, profile: 'standalone' });
  // Only a Secret that the tree keeps whole has a signature of that name, and this tree keeps none.
  const signature = (_: string, name: string) => (name.endsWith('.aldente-signature') ? undefined : 'signed');
  const services = tree.services.map((service) => renderService(service, { ...EMPTY_CLUSTER, signature }));
  const objects = bundlesIn(services).flatMap(objectsOf);

  it('does use every key, with no complaint', () => {
    const used = new Set(renderedIn(services).flatMap(({ config }) => [...config.source.entries.keys()]));
    expect(Object.keys(edition2Keys('strict').shape).filter((key) => !used.has(key))).toEqual([]);
    expect(services.flatMap((service) => [service, ...service.instances]).flatMap(({ problems }) => problems)).toEqual(
      [],
    );
  });

  // A change to a workload's sha restarts users' pods, and one to a Job's name runs their migration again.
  it('has the names and the shas that are pinned', () => {
    const shas = objects.map(
      ({ kind, metadata }) =>
        `${kind} ${metadata.namespace}/${metadata.name} ${metadata.labels?.['aldente.dev/config-sha']}`,
    );
    expect(shas).toEqual([
      'CronJob batch-jobs-prod/batch-jobs-nightly-report confige4ab8b3629ff',
      'Deployment charted-prod/charted-web config68b5a82c326d',
      'StatefulSet charted-prod/charted-db config7be2c62ff8c2',
      'CronJob charted-prod/charted-report config6339372f36d4',
      'Deployment shop-prod/shop-bare config7245061987cb',
      'PodDisruptionBudget shop-prod/shop-bare config8efef35826ec',
      'Deployment shop-prod/shop configf53d9653e0e7',
      'PodDisruptionBudget shop-prod/shop configb29a6b2b5c41',
      'ConfigMap shop-prod/shop-7c2d9f7223 config8d881309cc8f',
      'ConfigMap shop-prod/shop-d3f70095a6 config9767fae5f32a',
      'HorizontalPodAutoscaler shop-prod/shop configfb699fd7f1b1',
      'Ingress shop-prod/shop configaf1a1e114d21',
      'ServiceAccount shop-prod/shop config8b450830ed1d',
      'Service shop-prod/shop config08b6b9bf7ac5',
      'Service shop-prod/shop-all config602e7995bd8e',
      'Job shop-prod/shop-before-68db031396 config4223700bfe75',
      'StatefulSet data/shop-db config88a36593d964',
      'PodDisruptionBudget data/shop-db config7341110dabc4',
      'Service data/shop-db configf01f06fe8ccd',
      'NetworkPolicy shop-prod/deny configdd08d119a4e8',
      'Deployment tried-prod/tried-web config6f822eb3b8f2',
      'PodDisruptionBudget tried-prod/tried-web config88856d30eb6f',
      'Job tried-prod/tried-web-after config690ae7db8ac8',
      'Deployment using-prod/using-web configbcbebb613785',
      'ConfigMap using-prod/using-web-ce6fcad901 config4f1a9c98b7d3',
    ]);
  });

  it('has no name of Yelp or of PaaSTA in anything that is made', () => {
    expect(JSON.stringify([objects, namespaceObjects('shop', tree.run), tree.run.stateNamespace])).not.toMatch(
      /yelp|paasta|nail/i,
    );
  });
});

const shaOf = async (keys: string) => (await rendered(webTree(keys))).sha;

it.each([
  ['cpus: 0.25', 'cpus: 250m'],
  ['cpu_limit: 2.0', 'cpu_limit: "2000m"'],
  ['mem: 1024', 'mem: 1Gi'],
  ['mem: 1Gi, mem_limit: 1024', 'mem: 1Gi'],
  ['disk: 1000M', 'disk: 1G'],
  ['cpus: 0.5', 'container: {resources: {requests: {cpu: 0.5}}}'],
  ['mounts: {/a: {scratch: 1024}}', 'mounts: {/a: {scratch: 1Gi}}'],
  ['init: {a: {mem: 1024}}', 'init: {a: {mem: 1Gi}}'],
  ['cpus: 1, mem: 64', 'mem: 64, # A comment.\n  cpus: 1'],
  ['labels: {a: "1", b: c}', 'labels: {b: c, a: 1}'],
  ['mounts: {/a: scratch, /b: {secret: s}}', 'mounts: {/b: {secret: s}, /a: {scratch: true}}'],
  ['node_selectors: {a: [x], b: [y]}', 'node_selectors: {b: [y], a: [x]}'],
  ['cmd: run', 'cmd: [sh, -c, run]'],
  ['container_port: 80', 'ports: [80/TCP]'],
  ['container_port: 80, readiness: /a', 'container_port: 80, readiness: {http: /a, port: 80}'],
  ['readiness: {tcp: 1, delay: 2m}', 'readiness: {tcp: true, port: 1, delay: 120}'],
  ['pod: {hostPID: true}', 'pod: {spec: {hostPID: yes}}'],
  ['', 'env: {}, args: [], labels: {}, mounts: {}, sidecars: {}, read_only_root: false, gpus: 0'],
  ['', 'instances: 5, desired_state: stop, bounce_method: brutal, disruption_budget: null, object_labels: {a: b}'],
  ['', 'expose: {port: 80, host: a.io}, before_deploy: migrate, workload: {revisionHistoryLimit: 1}'],
  ['cpus: 1', 'cpus: 1, max_instances: 9'],
])('restarts nothing between %j and %j', async (before, after) => {
  expect(await shaOf(after)).toBe(await shaOf(before));
});

it.each([
  ['mem: 1G', 'mem: 1Gi'],
  ['env: {A: "1024"}', 'env: {A: 1Ki}'],
  ['labels: {divisor: "1000"}', 'labels: {divisor: 1k}'],
  ['env: {A: a, B: b}', 'env: {B: b, A: a}'],
  ['init: {a: {}, b: {}}', 'init: {b: {}, a: {}}'],
  ['force_bounce: 1', 'force_bounce: 2'],
  ['', 'annotations: {a: b}'],
])('restarts between %j and %j', async (before, after) => {
  expect(await shaOf(after)).not.toBe(await shaOf(before));
});

it('restarts nothing when a key moves to another file, or the tree gets another name', async () => {
  const settings = `${SETTINGS.replace('acme', 'other')}defaults: {cpus: 1}`;
  const moved = webTree('', {
    'aldente.yaml': settings,
    'shop/service.yaml': 'mem: 64',
    'shop/kubernetes-test.yaml': 'web: {cmd: a}',
  });
  expect((await rendered(moved)).sha).toBe(await shaOf('cmd: a, cpus: 1, mem: 64'));
});
