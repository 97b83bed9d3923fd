import type { Bundle, KubeObject, Labels } from '../../format/bundle.js';
import { templatePath } from '../../format/bundle.js';
import { conventionOf } from '../../format/convention.js';
import { identityOf } from '../../format/identity.js';
import { ALDENTE_LABEL, APPLIED_DATA, APPLIED_FIRST, APPLIED_HASH, APPLIED_TO } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import { listAt, stringsAt, textAt, unlessEmpty, without } from '../../values.js';
import { refOf, rowOf } from '../../wrappers/kinds.js';
import { isApplied } from '../../wrappers/members/applied.js';
import { ourPart } from '../../wrappers/metadata.js';
import { FIELDS, ownedFieldsOf, ownedPartOf, portKey, setAt } from '../../wrappers/owned-fields.js';
import { refToLive, specOf } from '../../wrappers/update.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import type { PlanContext } from '../plan/context.js';
import { isOfOneDeploy, labelledMembers, sameNameMembers, wantedMembers } from '../plan/members.js';
import type { Content } from './content.js';
import { contentOf, shortDigest } from './content.js';

// What runs may have been deployed by PaaSTA, by Helm or by an earlier release, so its content is taken from the cluster.

/** The members of a change's instance whose applied fields must be read before `captured` can tell all of it. */
export function unreadMembers(bundle: Bundle, context: PlanContext): ObjectRef[] {
  return staleMembers(bundle, context)
    .filter((live) => !live.owned && APPLIED_HASH in live.annotations)
    .map(refToLive);
}

/** The instance as it runs now, or `undefined` if it doesn't. What is as the bundle says is taken from that. */
export function captured(bundle: Bundle, context: PlanContext): Content | undefined {
  const workload = runningWorkload(bundle, context);
  const stale = staleMembers(bundle, context);
  const current = wantedMembers(bundle, context).filter(({ live }) => live && !stale.includes(live));
  if (bundle.primary ? !workload : stale.length + current.length === 0) return undefined;
  const isCurrent = ({ kind, metadata }: KubeObject): boolean =>
    current.some(
      ({ ref }) =>
        ref.type.kind === kind &&
        ref.name === metadata.name &&
        (ref.namespace ?? metadata.namespace) === metadata.namespace,
    );
  const members = [...bundle.members.filter(isCurrent), ...stale.flatMap((live) => asRendered(live) ?? [])];
  const today = contentOf(bundle);
  if (!workload)
    return {
      ...today,
      members,
      ownConfig: '',
      configSha: stale.length > 0 || members.length < bundle.members.length ? shortDigest(members) : bundle.configSha,
    };

  const primary = workloadAsRendered(workload, bundle);
  return {
    ...today,
    namespace: workload.ref.namespace ?? bundle.namespace,
    primary,
    members,
    configSha: identityOf(primary.metadata.labels ?? {})?.configSha ?? '',
    ownConfig: '',
  };
}

/** The workload in the bundle's place, or the one that the instance is moving from. */
export function runningWorkload(
  { id, primary }: Bundle,
  { snapshot, target }: PlanContext,
): WorkloadWrapper | undefined {
  const inPlace = primary && snapshot.workload(refOf(primary));
  const all = [...(inPlace ? [inPlace] : []), ...snapshot.copiesOf(id).filter((copy) => copy.isDeletableBy(target))];
  return all.find(({ isTerminating, template }) => !isTerminating && template !== undefined);
}

/** The live members that differ from the bundle's, or may. Earlier config files that no pod mounts are left out. */
function staleMembers(bundle: Bundle, context: PlanContext): LiveObject[] {
  const workload = runningWorkload(bundle, context);
  const mounted = new Set(
    listAt(workload?.template, 'spec', 'volumes').map((volume) => textAt(volume, 'configMap', 'name')),
  );
  const wanted = wantedMembers(bundle, context);
  const same = wanted.flatMap(({ object, patcher, live }) =>
    live && (patcher ? patcher.update(object, live).writes.length === 0 : isApplied(object, live)) ? live : [],
  );
  const all = [
    ...(workload ? sameNameMembers(workload.ref, bundle.id, context) : []),
    ...labelledMembers(bundle.id, context),
    ...wanted.flatMap(({ live }) => live ?? []),
  ];
  return [...new Set(all)].filter(
    (live) =>
      !same.includes(live) &&
      !live.deletionTimestamp &&
      !isOfOneDeploy(live) &&
      (!workload || live.type.kind !== 'ConfigMap' || mounted.has(live.name)),
  );
}

const OUR_NOTES = [FIELDS, APPLIED_TO, APPLIED_HASH, APPLIED_FIRST, APPLIED_DATA];

function asRendered(live: LiveObject): KubeObject | undefined {
  const { type, name, namespace, owned } = live;
  if (!(APPLIED_HASH in live.annotations)) return rowOf(type)?.patcher ? patchedPartOf(live) : undefined;
  if (!owned || type.kind === 'Secret') return undefined;
  const annotations = unlessEmpty(without(stringsAt(owned, 'metadata', 'annotations'), ...OUR_NOTES));
  const metadata = { name, namespace, labels: stringsAt(owned, 'metadata', 'labels'), annotations };
  return { ...owned, apiVersion: type.apiVersion, kind: type.kind, metadata };
}

function patchedPartOf(live: LiveObject): KubeObject {
  const { type, name, namespace } = live;
  if (!conventionOf(live).listsFields) {
    const ours = (part: Labels): Labels | undefined => unlessEmpty(stringsAt(ourPart(part)));
    const metadata = { name, namespace, labels: ours(live.labels), annotations: ours(live.annotations) };
    return Object.assign({ apiVersion: type.apiVersion, kind: type.kind, metadata }, { spec: live.spec });
  }
  const object = ownedPartOf(live);
  const annotations = unlessEmpty(without(object.metadata.annotations ?? {}, ...OUR_NOTES));
  const owned = ownedFieldsOf(live).ports;
  const ports = unlessEmpty(listAt(live.spec, 'ports').filter((port) => owned.includes(portKey(port))));
  return Object.assign({}, object, {
    metadata: { ...object.metadata, annotations },
    spec: { ...specOf(object), ports },
  });
}

function workloadAsRendered(workload: WorkloadWrapper, { primary }: Bundle): KubeObject {
  const { live, convention } = workload;
  const wanted = primary?.metadata.labels ?? {};
  // A workload that we take over keeps our labels, even if it gets its template back.
  const isTakenOver = primary !== undefined && (conventionOf(primary).keys !== convention.keys || !workload.isManaged);
  const ours = isTakenOver ? ownedPartOf(live) : patchedPartOf(live);
  const sha = `config${shortDigest(workload.template).slice(0, 12)}`;
  const labels = isTakenOver
    ? { ...wanted, [conventionOf(primary).keys.configSha]: sha }
    : { ...ours.metadata.labels, ...pickIdentity(wanted) };
  const object = {
    ...ours,
    metadata: { ...ours.metadata, labels },
    spec: structuredClone({ ...specOf(ours), replicas: live.spec.replicas }),
  };
  setAt(object, templatePath(live.type.kind), workload.template);
  return object;
}

/** The workload may have passed from a renamed instance, or be from before the tree had its name. */
function pickIdentity(labels: Readonly<Labels>): Labels {
  const keys: readonly string[] = [ALDENTE_LABEL.tree, ALDENTE_LABEL.service, ALDENTE_LABEL.instance];
  return Object.fromEntries(Object.entries(labels).filter(([key]) => keys.includes(key)));
}
