import { describe, expect, it } from 'vitest';
import { parseLive } from '../../src/kube/live.js';
import { resource } from '../../src/kube/resources.js';
import { immutableChange } from '../../src/reconcile/plan/manifests/immutable.js';
import { neededBy, phaseOf, roleIn } from '../../src/reconcile/plan/manifests/order.js';
import { claimFields, handEdits } from '../../src/wrappers/members/field-ownership.js';
import { readAtStart, referencesOf } from '../../src/wrappers/references.js';
import type { Json } from '../support/api.js';
import { binding, job, object, podSpec, role, workload } from '../support/manifest-objects.js';
import { account, claim, configMap, definition, namespace, plainService } from '../support/shop.js';

const RBAC = 'rbac.authorization.k8s.io';
const inShop = (each: Json) => ({ ...each, metadata: { ...each.metadata, namespace: 'shop' } });
const OVEN = object('example.com/v1', 'Oven', 'big');
const HOOK = object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'hook', {
  webhooks: [
    { clientConfig: { service: { namespace: 'shop', name: 'hook' } }, rules: [{ apiGroups: ['example.com'] }] },
  ],
});

describe('the order', () => {
  it.each([
    [namespace('a'), definition('Oven', 'example.com')],
    [account('a'), role('a')],
    [role('a'), binding('a', 'a')],
    [binding('a', 'a'), job('a')],
    [configMap('a'), OVEN],
    [OVEN, workload('DaemonSet', 'a')],
    [workload('Deployment', 'a'), plainService('a')],
    [plainService('a'), HOOK],
    [object('serving.knative.dev/v1', 'Service', 'a'), job('a')],
  ])('has $kind before $1.kind', (first, second) => {
    expect(phaseOf(first, false)).toBeLessThan(phaseOf(second, false));
  });

  it("has a resource of the service's own CRD after its webhooks", () => {
    expect(phaseOf(OVEN, true)).toBeGreaterThan(phaseOf(HOOK, false));
  });

  it.each([
    [configMap('a'), 'add'],
    [job('a'), 'template'],
    [object('policy/v1', 'PodDisruptionBudget', 'a'), 'scale'],
    [HOOK, 'switch'],
  ])('gives $kind its role', (kind, expected) => {
    expect(roleIn(phaseOf(kind, false))).toBe(expected);
  });

  const manifests = [inShop(binding('mine', 'reader', 'app')), inShop(binding('theirs', 'writer', 'other')), HOOK];
  it.each([
    [binding('a', 'reader'), [`Role.${RBAC}/shop/reader`]],
    [
      workload('Deployment', 'a', podSpec(1, {}, { serviceAccountName: 'app' })),
      ['ServiceAccount/shop/app', `RoleBinding.${RBAC}/shop/mine`, `Role.${RBAC}/shop/reader`],
    ],
    [
      object('v1', 'Pod', 'a', { spec: podSpec(1, {}, { priorityClassName: 'high' }) }),
      ['ServiceAccount/shop/default', 'PriorityClass.scheduling.k8s.io//high'],
    ],
    [HOOK, ['Service/shop/hook']],
    [
      OVEN,
      [
        'CustomResourceDefinition.apiextensions.k8s.io//ovens.example.com',
        'ValidatingWebhookConfiguration.admissionregistration.k8s.io//hook',
      ],
    ],
  ])('knows what $kind needs', (each, keys) => {
    const ref = { type: resource(each.apiVersion, each.kind), namespace: 'shop', name: each.metadata.name };
    expect(neededBy(inShop(each), ref, manifests)).toEqual(['Namespace//shop', ...keys]);
  });
});

describe('an immutable field', () => {
  const sealed = (colour: string, immutable = true) => configMap('a', { data: { colour }, immutable });
  const stateful = (more: object) => workload('StatefulSet', 'a', podSpec(), more);
  const classed = (storageClassName?: string) => claim('a', { spec: { ...claim('a').spec, storageClassName } });
  const headless = plainService('a', { spec: { clusterIP: 'None' } });

  it.each([
    ["a Job's image", job('a', 1), job('a', 2), 'replaced spec.template'],
    ["a Job's deadline", job('a'), job('a', 1, { activeDeadlineSeconds: 1 }), undefined],
    ['a default that is no longer spelt out', job('a', 1, { completions: 1 }), job('a'), undefined],
    ['another value that is dropped', job('a', 1, { completions: 2 }), job('a'), 'replaced spec.completions'],
    ["a binding's role", binding('a', 'one'), binding('a', 'two'), 'replaced roleRef.name'],
    ["a binding's subject", binding('a', 'one'), binding('a', 'one', 'app'), undefined],
    ['sealed data', sealed('red'), sealed('blue'), 'replaced data'],
    ['data that is being sealed', sealed('red', false), sealed('blue'), undefined],
    ['a Service that becomes headless', plainService('a'), headless, 'replaced spec.clusterIP'],
    [
      "a StatefulSet's Service",
      stateful({ serviceName: 'a' }),
      stateful({ serviceName: 'b' }),
      'blocked spec.serviceName',
    ],
    ["a claim's class", classed('slow'), classed('fast'), 'blocked spec.storageClassName'],
    ["a claim's class that is left to the server", classed('slow'), classed(), undefined],
    ["a CRD's scope", definition('A', 'b.c'), definition('A', 'b.c', 'Cluster'), 'blocked spec.scope'],
  ])('%s', (_, before, after, expected) => {
    const change = immutableChange(before, before, after);
    expect(change && `${change.wayOut ? 'blocked' : 'replaced'} ${change.field}`).toBe(expected);
  });
});

describe('the owners of fields', () => {
  const type = resource('v1', 'ConfigMap');
  const entry = (manager: string, operation: string, apiVersion = 'v1') => ({
    manager,
    operation,
    apiVersion,
    fieldsV1: { 'f:spec': { [`f:${manager}${operation}`]: {}, 'f:replicas': {} } },
  });
  const [APPLY, UPDATE, THEIRS] = [entry('aldente', 'Apply'), entry('aldente', 'Update'), entry('helm', 'Update')];

  it.each([
    ['what we have applied', true, [APPLY, THEIRS], undefined],
    ['what an instance had', false, [UPDATE, THEIRS], [['aldente', 'f:aldenteUpdate', 'f:helmUpdate']]],
    ['what another deploy tool had', false, [THEIRS], [['aldente', 'f:helmUpdate']]],
    ['what a controller had', false, [entry('injector', 'Update')], [['aldente']]],
    [
      'an earlier version',
      true,
      [APPLY, entry('helm', 'Update', 'v0')],
      [
        ['aldente', 'f:aldenteApply', 'f:replicas'],
        ['helm', 'f:helmUpdate', 'f:replicas'],
      ],
    ],
  ])('are settled before an apply, for %s', (_, isApplied, managedFields, expected) => {
    const annotations = isApplied ? { 'aldente.dev/applied-hash': 'a' } : {};
    const item = configMap('a', { metadata: { annotations, managedFields } });
    const [write]: Json = claimFields(
      parseLive(type, item),
      item,
      { type, namespace: 'shop', name: 'a' },
      false,
    ).writes;
    const entries = write?.operations.at(-1).value;
    expect(entries?.map(({ manager, fieldsV1 }) => [manager, ...Object.keys(fieldsV1['f:spec'] ?? {})])).toEqual(
      expected,
    );
    expect(entries?.filter(({ apiVersion }) => apiVersion !== 'v1') ?? []).toEqual([]);
  });

  const ports = (port: number) => ({ ports: [{ name: 'http', port }] });
  const KEPT = { 'f:kept': {} };
  it.each([
    ['a field that is still ours', { a: 1 }, { 'f:a': {} }, { a: 2 }, []],
    ['a field that was changed', { a: 1 }, {}, { a: 2 }, [[2, 1]]],
    ['a field that was removed', { a: 1 }, {}, {}, [[undefined, 1]]],
    ['a field that was changed back', { a: 1 }, {}, { a: 1 }, []],
    ['an empty value', { a: '', b: [] }, {}, {}, []],
    ['the same quantity', { cpu: '1000m' }, {}, { cpu: '1' }, []],
    ['a bundle that was rotated', { caBundle: 'a' }, {}, { caBundle: 'b' }, []],
    ['an item of a list', ports(80), { 'f:ports': { 'k:{"name":"http"}': { 'f:name': {} } } }, ports(81), [[81, 80]]],
  ])('tell a hand edit: %s', (_, spec, ours, now, expected) => {
    const wanted = object('v1', 'ConfigMap', 'a', { spec });
    const live = { ...parseLive(type, wanted), undisputed: [{ 'f:spec': { ...KEPT, ...ours } }] };
    expect(handEdits(wanted, live, { spec: now }).map(({ before, after }) => [before, after])).toEqual(expected);
  });
});

describe('a pod template', () => {
  const flags = { name: 'flags' };
  const mounting = (source: object, mount = {}) =>
    podSpec(1, { volumeMounts: [{ name: 'v', ...mount }] }, { volumes: [{ name: 'v', ...source }] });
  const variable = (valueFrom: object) => podSpec(1, { env: [{ name: 'A', valueFrom }] });
  const renamed = { configMap: { ...flags, items: [{ key: 'a', path: 'b' }] } };

  it.each([
    ['a variable', variable({ configMapKeyRef: { ...flags, key: 'a' } }), 'ConfigMap', ['a']],
    ['a secret variable', variable({ secretKeyRef: { ...flags, key: 'a' } }), 'Secret', []],
    [
      'all variables of an init container',
      { initContainers: [{ envFrom: [{ configMapRef: flags }] }] },
      'ConfigMap',
      [undefined],
    ],
    ['a mount', mounting({ configMap: flags }), 'ConfigMap', []],
    ['a sub-path', mounting({ configMap: flags }, { subPath: 'a' }), 'ConfigMap', ['a']],
    ['a renamed sub-path', mounting(renamed, { subPath: 'b' }), 'ConfigMap', ['a']],
    ['a projected sub-path', mounting({ projected: { sources: [renamed] } }, { subPath: 'b' }), 'ConfigMap', ['a']],
    ['a computed sub-path', mounting({ configMap: flags }, { subPathExpr: '$(A)' }), 'ConfigMap', [undefined]],
    ['a secret volume', mounting({ secret: { secretName: 'flags' } }, { subPath: 'a' }), 'Secret', []],
    ['a claim', mounting({ persistentVolumeClaim: { claimName: 'flags' } }), 'PersistentVolumeClaim', []],
    ['a pull secret', { imagePullSecrets: [flags] }, 'Secret', []],
  ])('names and reads %s', (_, spec, kind, keysReadAtStart) => {
    expect(referencesOf({ spec })).toEqual([
      { kind, ...flags },
      { kind: 'ServiceAccount', name: 'default' },
    ]);
    expect(readAtStart({ spec })).toEqual(keysReadAtStart.map((key) => ({ ...flags, key })));
  });
});
