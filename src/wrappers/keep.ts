import { templatePath } from '../format/bundle.js';
import { KEEP } from '../format/label-keys.js';
import type { LiveObject } from '../kube/live.js';
import { describeRef } from '../kube/resources.js';
import { stringsAt } from '../values.js';

/** Our own mark against deleting, and those of the tools that an object may have come from. */
const MARKS: readonly (readonly [key: string, value: RegExp])[] = [
  // Whoever writes "yes" means it too.
  [KEEP, /^(?!false$)/i],
  ['helm.sh/resource-policy', /^\s*keep\s*$/i],
  ['argocd.argoproj.io/sync-options', /(^|,)\s*(Prune|Delete)=(false|confirm)\s*(,|$)/],
  ['kustomize.toolkit.fluxcd.io/prune', /^disabled$/i],
  ['kapp.k14s.io/delete-strategy', /^orphan$/],
];

/** The key that protects the object. An instance's `annotations` are on its pod template, so that counts too. */
export function keepMarkOf(live: LiveObject): string | undefined {
  const onPods = stringsAt(live, ...templatePath(live.type.kind), 'metadata', 'annotations');
  const places = [live.annotations, live.labels, onPods];
  return MARKS.find(([key, value]) => places.some((place) => key in place && value.test(place[key] ?? '')))?.[0];
}

export function describeKept(live: LiveObject): string {
  return `${describeRef(live)} has left the tree, and is kept because it has ${keepMarkOf(live)}. Remove that from it to have it deleted, or delete it by hand.`;
}
