import fc from 'fast-check';
import stableStringify from 'fast-json-stable-stringify';
import { expect, it } from 'vitest';
import type { Json } from '../support/api.js';
import { importInto, renderedObjects } from '../support/import.js';
import { applications } from '../support/random-workloads.js';
import { TestTree } from '../support/tree.js';

// Random applications are imported and rendered again. The comparison shares no code with the import's own.

const SEED = Number(process.env.SEED ?? 14);
const APPLICATIONS = Number(process.env.APPLICATIONS ?? 16);

/** An object without what aldente adds, and with the lists whose order doesn't count in one order. */
function comparable({ kind, metadata, spec }: Json): [string, unknown] {
  const labels = Object.entries(metadata.labels ?? {}).filter(([key]) => !/^aldente\.dev\/|\/managed-by$/.test(key));
  const plain = JSON.parse(JSON.stringify(spec), (key, value) => {
    if (/^(volumes|volumeMounts|ports)$/.test(key))
      return value.toSorted((left, right) => (stableStringify(left) < stableStringify(right) ? -1 : 1));
    return key === 'strategy' ? { type: 'RollingUpdate', ...value } : value;
  });
  return [`${kind} ${metadata.name}`, { labels: Object.fromEntries(labels), spec: plain }];
}

const DEFAULTS = {
  cpus: 2,
  mem_limit: '8Gi',
  env: { B: 'tree' },
  labels: { team: 'tree' },
  container: { workingDir: '/tree' },
  pod: { securityContext: { fsGroup: 1 } },
};

it('renders what was imported, into a new tree or into one with defaults', {
  timeout: 3000 * APPLICATIONS,
}, async () => {
  const property = fc.asyncProperty(applications, fc.boolean(), async (objects, hasDefaults) => {
    const tree = new TestTree();
    if (hasDefaults)
      tree.write('aldente.yaml', { edition: 2, tree: 'acme', clusters: { test: {} }, defaults: DEFAULTS });
    expect(importInto(tree, objects).manifests.join()).not.toMatch(/Deployment|StatefulSet|CronJob/);
    const rendered = await renderedObjects(tree);
    expect(new Map(rendered.map(comparable))).toEqual(new Map(objects.map(comparable)));
  });
  await fc.assert(property, { seed: SEED, numRuns: APPLICATIONS, endOnFailure: true });
});
