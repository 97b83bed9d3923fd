import { expect, it } from 'vitest';
import { Shelf, slimmed } from '../../src/ui/watch/shelf.js';

const pod = (name: string, namespace: string, labels: object, resourceVersion = '1') => ({
  metadata: { name, namespace, labels, resourceVersion },
});
const PODS = [pod('a', 'x', { app: 'web', tier: 'one' }), pod('b', 'x', { app: 'db' }), pod('c', 'y', { app: 'web' })];

function shelved(onChange: (key: string) => void = () => {}) {
  const shelf = new Shelf(onChange);
  for (const item of PODS) shelf.put(item);
  return shelf;
}

it.each([
  ['', undefined, 'abc'],
  ['', 'x', 'ab'],
  ['app=web', 'y', 'c'],
  ['app=web,!tier', undefined, 'c'],
  ['tier', undefined, 'a'],
  ['tier!=one', undefined, 'bc'],
  ['app in (web,db),tier notin (one,two)', 'x', 'b'],
  ['constructor', undefined, ''],
])('finds %j in %s as the API server would', (labelSelector, namespace, names) => {
  expect(shelved().find({ labelSelector, namespace }).items).toEqual(
    PODS.filter(({ metadata }) => names.includes(metadata.name)),
  );
});

it('tells of the key of an answer when an object joins it or leaves it, and not for others', () => {
  const changed = new Set<string>();
  const shelf = shelved((key) => changed.add(key));
  const { key } = shelf.find({ labelSelector: 'app=db', namespace: 'x' });
  const touches = (item: object) => {
    changed.clear();
    shelf.put(item);
    return changed.has(key);
  };
  const edits = [pod('a', 'x', { app: 'web' }, '2'), pod('d', 'x', { app: 'db' }), pod('b', 'x', {}, '2')];
  expect(edits.map(touches)).toEqual([false, true, true]);
});

it('keeps no variable, but a label of that name', () => {
  const item = { metadata: { labels: { env: 'prod' } }, spec: { containers: [{ env: [{ value: 'hunter2' }] }] } };
  expect(slimmed(item)).toEqual({ metadata: item.metadata, spec: { containers: [{}] } });
});
