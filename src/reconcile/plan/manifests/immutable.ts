import { differences } from '../../../diff/compare.js';
import { meanTheSame } from '../../../diff/drift.js';
import { shapeAt } from '../../../diff/shape.js';
import type { KubeObject } from '../../../format/bundle.js';
import { groupKind } from '../../../kube/resources.js';
import type { Fields } from '../../../values.js';
import { at } from '../../../values.js';
import { shapeOf } from '../../../wrappers/kinds.js';
import { differInHeadlessness } from '../../../wrappers/members/service.js';

// The fields that the API server refuses to change, and what is done about each.

interface Rule {
  readonly fields: readonly string[];
  /** Without one, the object holds nothing that could be lost, and is made again. */
  readonly wayOut?: string;
}

const RENAME = 'Undo that, or give it another name too: the old one then serves until the new one is ready.';
const BINDING: Rule = { fields: ['roleRef.kind', 'roleRef.name'] };

const RULES: Readonly<Record<string, readonly Rule[]>> = {
  'Job.batch': [
    { fields: ['spec.template', 'spec.completions', 'spec.completionMode', 'spec.managedBy'] },
    { fields: ['spec.podFailurePolicy', 'spec.successPolicy', 'spec.backoffLimitPerIndex'] },
  ],
  Pod: [{ fields: ['spec'] }],
  Secret: [{ fields: ['type'], wayOut: 'Undo that, or give it another name too, since its data would be lost.' }],
  'RoleBinding.rbac.authorization.k8s.io': [BINDING],
  'ClusterRoleBinding.rbac.authorization.k8s.io': [BINDING],
  'StorageClass.storage.k8s.io': [{ fields: ['provisioner', 'parameters', 'reclaimPolicy', 'volumeBindingMode'] }],
  'PriorityClass.scheduling.k8s.io': [{ fields: ['value', 'preemptionPolicy'] }],
  'IngressClass.networking.k8s.io': [{ fields: ['spec.controller'] }],
  'RuntimeClass.node.k8s.io': [{ fields: ['handler'] }],
  'Deployment.apps': [{ fields: ['spec.selector'], wayOut: RENAME }],
  'ReplicaSet.apps': [{ fields: ['spec.selector'], wayOut: RENAME }],
  'DaemonSet.apps': [{ fields: ['spec.selector'], wayOut: RENAME }],
  'StatefulSet.apps': [
    {
      fields: ['spec.selector', 'spec.serviceName', 'spec.podManagementPolicy', 'spec.volumeClaimTemplates'],
      wayOut: 'Undo that, or delete it with "kubectl delete --cascade=orphan", which keeps its pods and claims.',
    },
  ],
  PersistentVolumeClaim: [
    {
      fields: ['spec.storageClassName', 'spec.accessModes', 'spec.volumeMode', 'spec.selector', 'spec.dataSource'],
      wayOut: 'Undo that, or make a claim with another name and copy the data.',
    },
  ],
  'CustomResourceDefinition.apiextensions.k8s.io': [
    { fields: ['spec.scope'], wayOut: 'Undo that, or delete the CRD by hand, which deletes all of its resources.' },
  ],
};

/** What the server fills in where a manifest says nothing. */
const DEFAULTS: Fields = {
  'spec.completions': 1,
  'spec.completionMode': 'NonIndexed',
  'spec.podManagementPolicy': 'OrderedReady',
  'spec.volumeMode': 'Filesystem',
  type: 'Opaque',
  reclaimPolicy: 'Delete',
  volumeBindingMode: 'Immediate',
  preemptionPolicy: 'PreemptLowerPriority',
};

export interface ImmutableChange {
  readonly field: string;
  readonly wayOut: string | undefined;
}

/** `applied` has the fields that we set, and `item` is the live object. */
export function immutableChange(applied: unknown, item: unknown, wanted: KubeObject): ImmutableChange | undefined {
  const kind = groupKind(wanted);
  if (kind === 'Service' && differInHeadlessness(item, wanted)) return { field: 'spec.clusterIP', wayOut: undefined };
  // A Secret of the manifests has no data of ours.
  const isSealed = kind === 'ConfigMap' && at(item, 'immutable') === true;
  const rules: readonly Rule[] = isSealed ? [{ fields: ['data', 'binaryData', 'immutable'] }] : (RULES[kind] ?? []);
  const differs = (field: string): boolean => {
    const path = field.split('.');
    const [ours, live, after] = [applied, item, wanted].map((object) => at(object, ...path));
    if (field === 'spec.template') return !meanTheSame(ours, after);
    if (field === 'spec') return !meanTheSame({ spec: ours }, { spec: after });
    // The server adds defaults, and a claim's class, so only what we have set or are about to set counts.
    if (after === undefined) return ours !== undefined && ours !== DEFAULTS[field] && field !== 'spec.storageClassName';
    const removals = field !== 'spec.volumeClaimTemplates';
    return (
      differences(
        path.reduce((shape, name) => shapeAt(shape, name), shapeOf(wanted)),
        live,
        after,
        { removals },
      ).length > 0
    );
  };
  return rules.flatMap(({ fields, wayOut }) => fields.filter(differs).map((field) => ({ field, wayOut })))[0];
}
