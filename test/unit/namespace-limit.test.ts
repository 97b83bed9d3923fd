// A cluster whose settings name the only namespaces that a run may use.
import { describe, expect, it } from 'vitest';
import { validate } from '../../src/index.js';
import { LiveObjects, passFor, planFor, verdicts } from '../support/plan.js';
import { hold } from '../support/stories.js';
import { TestTree } from '../support/tree.js';

const WEB = { image: 'registry.example.com/app:1' };

function limitedTree(cluster = {}) {
  const settings = { edition: 2, tree: 'acme', clusters: { test: { namespaces: ['shop', 'blog'], ...cluster } } };
  return new TestTree().write('aldente.yaml', settings).write('shop/kubernetes.yaml', { web: WEB });
}

it('creates no Namespace, and keeps its state in the first of the namespaces', async () => {
  const tree = limitedTree()
    .write('shop/manifests/namespace.yaml', { apiVersion: 'v1', kind: 'Namespace', metadata: { name: 'shop' } })
    .write('shop/manifests/flags.yaml', { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'flags' } });
  const live = await LiveObjects.after(tree, {});

  expect(live.names('Namespace')).toEqual([]);
  expect(live.find('ConfigMap', 'aldente-test.acme.inventory').metadata.namespace).toBe('shop');
  expect((await validate(tree.options)).problems).toMatchObject([
    { message: expect.stringMatching(/Namespace shop is not applied/) },
  ]);
});

it.each([
  [
    'an instance',
    'mail/kubernetes.yaml',
    { web: WEB },
    'mail.web',
    /Deployment mail\/mail-web is out of reach.*Add mail/,
  ],
  [
    'a manifest that has no namespace',
    'blog/manifests/class.yaml',
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'disk' } },
    'blog.manifests',
    /PersistentVolume disk belongs to no namespace/,
  ],
])('blocks %s outside them, and deploys the rest', async (_, file, content, id, reason) => {
  const tree = limitedTree().write(file, content);
  const { steps } = (await passFor(tree, new LiveObjects())).admission;

  expect(verdicts(steps)).toMatchObject({ [id]: 'outside-namespaces', 'shop.web': 'create' });
  expect(steps.find((step) => step.id === id)).toMatchObject({ reason: expect.stringMatching(reason) });
  expect((await validate(tree.options)).problems).toMatchObject([
    { message: expect.stringContaining(`${id} will be blocked`) },
  ]);
});

it('refuses a state namespace outside them', async () => {
  await expect(planFor(limitedTree({ state_namespace: 'ops' }), new LiveObjects())).rejects.toThrow(
    /aldente.yaml:\d+.*state_namespace ops is not one of/,
  );
});

describe('after the namespaces are reordered', () => {
  async function verdictsWith(cluster) {
    const live = await LiveObjects.after(limitedTree(), {});
    hold('shop.web', 'shop')(live);
    const tree = limitedTree({ namespaces: ['blog', 'shop'], ...cluster });
    tree.write('shop/kubernetes.yaml', { web: { image: 'registry.example.com/app:2' } });
    return verdicts((await passFor(tree, live)).admission.steps);
  }

  it('blocks changes, since the holds would be lost', async () => {
    expect(await verdictsWith({})).toMatchObject({ 'shop.web': 'lost-settings' });
  });

  it('finds the holds again through state_namespace', async () => {
    expect(await verdictsWith({ state_namespace: 'shop' })).toMatchObject({ 'shop.web': 'hold' });
  });

  it('blocks changes also if a state_namespace was chosen', async () => {
    expect(await verdictsWith({ state_namespace: 'blog' })).toMatchObject({ 'shop.web': 'lost-settings' });
  });
});
