import type { KubeObject } from '../../format/bundle.js';
import { templatePath } from '../../format/bundle.js';
import { ownedFields } from '../../kube/managed-fields.js';
import { groupKind } from '../../kube/resources.js';
import type { Fields } from '../../values.js';
import { at, jsonOf, listAt, recordAt, textAt, without } from '../../values.js';
import { isKind, joined, replaced } from '../objects.js';

// Drops what the server, its controllers and `kubectl rollout restart` choose for a stored object.

export const JOB_LABELS = ['controller-uid', 'job-name'].flatMap((key) => [key, `batch.kubernetes.io/${key}`]);

/** The server allocates these fields, by kind. A field stays if someone asked for it. */
const ALLOCATED = new Map([
  ['Service', ['clusterIP', 'clusterIPs', 'ipFamilies', 'ipFamilyPolicy', 'healthCheckNodePort']],
  ['Pod', ['nodeName', 'priority', 'preemptionPolicy']],
]);

export function withoutAllocations(object: KubeObject): Fields {
  const asked = askedFor(object);
  const allocated = ALLOCATED.get(groupKind(object)) ?? [];
  const paths = [
    ...allocated.filter((field) => at(asked, 'spec', field) === undefined).map((field) => ['spec', field]),
    ...alwaysDropped(object),
  ].filter((path) => at(object, ...path) !== undefined && at(object, ...path) !== 'None');
  const cleaned = paths.reduce((fields, path) => replaced(fields, path, undefined), recordAt(object));
  if (!isKind(object, 'Service')) return cleaned;
  const chosen = listAt(asked, 'spec', 'ports').map((port) => at(port, 'nodePort'));
  const ports = listAt(object, 'spec', 'ports').map((port) =>
    chosen.includes(at(port, 'nodePort')) ? port : without(recordAt(port), 'nodePort'),
  );
  return replaced(cleaned, ['spec', 'ports'], ports);
}

/** Whether whoever wrote the claim named its volume. One that it was bound to later exists in this cluster only. */
function asksForVolume(claim: KubeObject): boolean {
  const isProvisioned = /^pvc-[\da-f-]{36}$/.test(textAt(claim, 'spec', 'volumeName') ?? '');
  if (isProvisioned || at(claim, 'metadata', 'annotations', 'pv.kubernetes.io/bound-by-controller')) return false;
  const setters = listAt(claim, 'metadata', 'managedFields').map((entry) => recordAt(entry, 'fieldsV1', 'f:spec'));
  if (setters.length > 0) return setters.some((set) => 'f:volumeName' in set && 'f:accessModes' in set);
  return at(claim, 'spec', 'volumeName') !== `pvc-${at(claim, 'metadata', 'uid')}`;
}

function alwaysDropped(object: KubeObject): string[][] {
  const template = [...templatePath(object.kind), 'metadata'];
  switch (groupKind(object)) {
    case 'Namespace':
      return [['spec']];
    case 'ServiceAccount':
      return [['secrets']];
    case 'PersistentVolumeClaim':
      return asksForVolume(object) ? [] : [['spec', 'volumeName']];
    case 'Job.batch':
      return [['spec', 'selector'], ...JOB_LABELS.map((label) => [...template, 'labels', label])];
    case 'Deployment.apps':
    case 'StatefulSet.apps':
      return [[...template, 'annotations', 'kubectl.kubernetes.io/restartedAt']];
    default:
      return [];
  }
}

/** The fields that any client has sent. `kubectl get` hides the managed fields, and then its own record has to do. */
function askedFor(object: KubeObject): Fields {
  const lastApplied = textAt(object, 'metadata', 'annotations', 'kubectl.kubernetes.io/last-applied-configuration');
  return joined(
    recordAt(jsonOf(lastApplied ?? '')),
    ownedFields(object, () => true),
  );
}
