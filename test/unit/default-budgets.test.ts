import { expect, it } from 'vitest';
import { render } from '../../src/index.js';
import type { Json } from '../support/api.js';
import { edition2Tree, findings, rendered, webTree } from '../support/edition2-tree.js';
import { TestTree } from '../support/tree.js';

const ALWAYS = { unhealthyPodEvictionPolicy: 'AlwaysAllow' };
const IF_HEALTHY = { unhealthyPodEvictionPolicy: 'IfHealthyBudget' };

it.each([
  ['', { maxUnavailable: 1, ...ALWAYS }],
  ['bounce_margin_factor: 1', { maxUnavailable: 1, ...ALWAYS }],
  ['bounce_margin_factor: 0.999', { maxUnavailable: 1, ...ALWAYS }],
  ['bounce_margin_factor: 0.99', { maxUnavailable: '1%', ...ALWAYS }],
  ['disruption_budget: {name: a}', { maxUnavailable: 1, ...ALWAYS }],
  ['unhealthy_pod_eviction_policy: IfHealthyBudget', { maxUnavailable: 1, ...IF_HEALTHY }],
  ['disruption_budget: {max_unavailable: 0%}', { maxUnavailable: '0%' }],
  ['disruption_budget: {min_available: 1}', { minAvailable: 1 }],
])('edition 2 makes the PDB of {%s}', async (keys, expected) => {
  const { selector: _, ...spec } = (await rendered(webTree(keys))).PodDisruptionBudget.spec;
  expect(spec).toEqual(expected);
});

it.each([
  ['standalone', {}, {}, { maxUnavailable: 1, ...ALWAYS }],
  ['standalone', {}, { bounce_margin_factor: 1 }, { maxUnavailable: 1, ...ALWAYS }],
  ['standalone', { unhealthy_pod_eviction_policy: 'IfHealthyBudget' }, {}, { maxUnavailable: 1, ...IF_HEALTHY }],
  ['paasta', {}, { bounce_margin_factor: 1 }, { maxUnavailable: '0%', ...IF_HEALTHY }],
] as const)('edition 1 of %s with the settings %j makes the PDB of %j', async (profile, settings, web, expected) => {
  const tree = new TestTree(profile).service('shop', { web });
  if (profile === 'standalone') tree.settings(settings);
  const objects: Json = (await render(tree.options)).instances[0]?.objects;
  expect(objects.find(({ kind }) => kind === 'PodDisruptionBudget').spec).toMatchObject(expected);
});

const SHOP = '{matchLabels: {app.kubernetes.io/name: shop}}';
const budget = (selector: string, metadata = '') =>
  `{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: own, ${metadata}}, spec: {selector: ${selector}}}`;

it.each([
  ['', budget(SHOP), false],
  ['', budget('{}'), false],
  ['', budget(SHOP, 'namespace: shop'), false],
  ['labels: {a: b}', budget('{matchExpressions: [{key: a, operator: Exists}]}'), false],
  ['pod: {metadata: {labels: {a: b}}}', budget('{matchLabels: {a: b}}'), false],
  ['namespace: other', budget(SHOP, 'namespace: other'), false],
  ['namespace: shop', budget(SHOP), false],
  ['namespace: other', budget(SHOP), true],
  ['', budget(SHOP, 'namespace: other'), true],
  ['', budget('null'), true],
  ['', budget('{matchLabels: {a: b}}'), true],
  ['disruption_budget: {min_available: 1}', budget(SHOP), true],
])('{%s} beside %s has a PDB: %s', async (keys, manifest, hasOne) => {
  const { kinds } = await rendered(webTree(keys, { 'shop/manifests/a.yaml': manifest }));
  expect(kinds.includes('PodDisruptionBudget')).toBe(hasOne);
});

it('warns of a written budget that shares its pods with a manifest', async () => {
  const tree = webTree('disruption_budget: {min_available: 1}', { 'shop/manifests/a.yaml': budget(SHOP) });
  expect(await findings(tree)).toEqual([
    expect.stringMatching(/^warning .* the PDB own in manifests. selects the same/),
  ]);
});

it.each([
  ['selector: {app: a}', 'selector: {app: b}', ['canary', 'web']],
  ['selector: {app: a}', 'selector: {app: a, track: canary}', ['web']],
  ['selector: {app: a}', 'labels: {app: a}', ['web']],
  ['selector: {app: a}', 'selector: {app: a}', ['canary']],
  ['selector: {app: a}', 'labels: {app: a}, namespace: other', ['canary', 'web']],
  ['selector: {app: a}, disruption_budget: null', 'labels: {app: a}', ['canary']],
  ['selector: {app: a}', 'labels: {app: a}, disruption_budget: {min_available: 1}', ['canary']],
])('of web {%s} and canary {%s}, these have a PDB: %s', async (web, canary, expected) => {
  const text = `web: {image: "a:1", ${web}}\ncanary: {image: "a:1", ${canary}}`;
  const { instances } = await render(edition2Tree({ 'shop/kubernetes.yaml': text }).options);
  const having = instances.filter(({ objects }) => objects?.some(({ kind }) => kind === 'PodDisruptionBudget'));
  expect(having.map(({ id }) => id)).toEqual(expected.map((name) => `shop.${name}`));
});
