import { hash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { KubeObject, Labels } from '../../format/bundle.js';
import { APPLIED_FIRST, APPLIED_HASH } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { groupKind } from '../../kube/resources.js';
import { stringsAt } from '../../values.js';
import { isApplied } from '../../wrappers/members/applied.js';
import { type Evidence, itemOf } from './evidence.js';

// A ConfigMap among the manifests notes what it first held, once that changes. Pods that read it at their start can then
// be restarted for what differs, while an upgrade, an adoption and a tree's config shas stay free of it.

/** A digest of each key's value. */
export function dataDigests(configMap: unknown): Labels {
  const data = { ...stringsAt(configMap, 'data'), ...stringsAt(configMap, 'binaryData') };
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, hash('sha256', value).slice(0, 8)]));
}

/** The note that the ConfigMap has once `sent` has been applied. */
export function firstDataOf(sent: KubeObject, live: LiveObject | undefined, evidence: Evidence): string | undefined {
  if (groupKind(sent) !== 'ConfigMap' || !live || !(APPLIED_HASH in live.annotations)) return undefined;
  const noted = live.annotations[APPLIED_FIRST];
  if (noted !== undefined || isApplied(sent, live)) return noted;
  const before = itemOf(live, { evidence }) ?? live.owned;
  const digests = dataDigests(before);
  return before === undefined || isDeepStrictEqual(digests, dataDigests(sent)) ? undefined : JSON.stringify(digests);
}
