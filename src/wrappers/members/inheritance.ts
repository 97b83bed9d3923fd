import type { KubeObject } from '../../format/bundle.js';
import { ownedFields } from '../../kube/managed-fields.js';
import type { ObjectRef } from '../../kube/resources.js';
import { groupKind } from '../../kube/resources.js';
import { at, isRecord, listAt, recordAt, textAt, without } from '../../values.js';
import { isShared } from './ownership.js';

// Adopting an object by server-side apply. What the earlier tool set becomes ours, so it goes if the tree lacks it.

const DEPLOY_TOOL = /^(kubectl|helm|kustomize-controller|argocd|kapp)/i;

/** The server credits a client that doesn't apply with the defaults too. These kinds have none. */
const WITHOUT_DEFAULTS = /^(ConfigMap|Ingress\.networking\.k8s\.io|(Cluster)?Role\.rbac\.authorization\.k8s\.io)$/;

/** An import leaves the defaults of these kinds out, and some of their fields can't be removed. */
const LEFT_WHOLE = /^(Pod|Service|PersistentVolume(Claim)?|.+\.(apps|batch|autoscaling))$/;

/** The `managedFields` entries that pass to us, without their metadata, which other tools read. */
export function inheritedEntries(item: unknown, ref: ObjectRef): unknown[] {
  const kind = groupKind(ref.type);
  if (isShared(ref) || LEFT_WHOLE.test(kind)) return [];
  return listAt(item, 'metadata', 'managedFields').flatMap((entry) => {
    const fieldsV1 = without(recordAt(entry, 'fieldsV1'), 'f:metadata', 'f:status');
    // Whoever creates an object owns its top-level records themselves.
    const isCreator = Object.values(fieldsV1).some((set) => at(set, '.') !== undefined);
    const isDeployer = isCreator || DEPLOY_TOOL.test(textAt(entry, 'manager') ?? '');
    const isExact = at(entry, 'operation') === 'Apply' || WITHOUT_DEFAULTS.test(kind);
    const hasFields = Object.keys(fieldsV1).length > 0 && at(entry, 'subresource') === undefined;
    return isDeployer && isExact && hasFields ? { fieldsV1 } : [];
  });
}

/** The part of the live object that adopting it as `wanted` is about: what is set, and what is inherited. */
export function adoptedPart(item: unknown, wanted: KubeObject, ref: ObjectRef): Record<string, unknown> {
  const part = (live: unknown, sent: unknown, inherited: unknown): unknown => {
    if (sent === undefined) return inherited;
    if (Array.isArray(live) && Array.isArray(sent)) {
      const whole = listAt(inherited).length === live.length ? listAt(inherited) : [];
      return live.map((each, index) => (index < sent.length ? part(each, sent[index], whole[index]) : each));
    }
    if (!isRecord(live) || !isRecord(sent)) return live;
    const fields = Object.keys({ ...sent, ...recordAt(inherited) });
    return Object.fromEntries(
      fields.map((field) => [field, part(at(live, field), at(sent, field), at(inherited, field))]),
    );
  };
  const metadata = { managedFields: inheritedEntries(item, ref) };
  const inherited = ownedFields({ ...recordAt(item), metadata }, () => true);
  return recordAt(part(item, wanted, inherited));
}
