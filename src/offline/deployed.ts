import type { Bundle, KubeObject, PrimaryBundle } from '../format/bundle.js';
import { PAASTA_LABEL } from '../format/label-keys.js';
import { namespaceObjects } from '../format/namespace.js';
import type { KindResources, ResourceKind } from '../format/resources.js';
import { parseLive } from '../kube/live.js';
import type { ResourceType } from '../kube/resources.js';
import { groupKind, resource } from '../kube/resources.js';
import { appliedKinds } from '../reconcile/plan/inventory.js';
import { wantedMembers } from '../reconcile/plan/members.js';
import { definitionOf } from '../reconcile/plan/resources.js';
import type { Snapshot } from '../reconcile/read/snapshot.js';
import { entryOf } from '../reconcile/read/snapshot.js';
import type { Sources } from '../reconcile/read/sources.js';
import { numberAt } from '../values.js';
import { refOf, rowOf } from '../wrappers/kinds.js';
import { asCreated, withFieldList } from '../wrappers/owned-fields.js';
import { signatureOf } from '../wrappers/secret.js';

// What a cluster would hold if a tree were deployed in full.

/** Puts the objects of a tree into the snapshot. `bundles` are its rendered instances. */
export function assumeDeployed(tree: Sources, bundles: readonly Bundle[], snapshot: Snapshot): void {
  const put = (object: KubeObject, type: ResourceType = refOf(object).type): void =>
    snapshot.put(entryOf(type, JSON.parse(JSON.stringify(object))));
  const { run, secrets, resources = [] } = tree;
  assumeKinds(tree, bundles, snapshot);

  const customResources = resourceBundles(resources);
  const namespaces = [...bundles, ...customResources.map(({ bundle }) => bundle)].map(({ namespace }) => namespace);
  // First, since a manifest may say more of the same namespace.
  for (const name of new Set(namespaces)) for (const object of namespaceObjects(name, run)) put(object);

  for (const bundle of bundles) {
    // Only an old version that serves is worth a canary.
    const status = { availableReplicas: numberAt(bundle.primary, 'spec', 'replicas') };
    if (bundle.primary) put(Object.assign({ status }, asCreated(bundle.primary)));
    if (bundle.needs.serviceAccount) put(withFieldList(bundle.needs.serviceAccount));
    for (const { object, ref, patcher } of wantedMembers(bundle, { snapshot, target: run })) {
      const stored = JSON.parse(JSON.stringify(object));
      snapshot.put(patcher ? entryOf(ref.type, stored) : { ...parseLive(ref.type, stored), owned: stored });
    }
  }
  for (const secret of secrets?.secrets ?? []) put(signatureOf(secret));
  for (const { kind, bundle } of customResources) put(bundle.primary, kind.type);
}

/** With no cluster to ask, every kind is taken to be served, and every CRD to be installed. */
export function assumeKinds({ resources = [] }: Sources, bundles: readonly Bundle[], snapshot: Snapshot): void {
  for (const kind of appliedKinds(bundles)) {
    const isClusterWide = (): boolean =>
      bundles.some(
        ({ primary, members }) =>
          !primary &&
          members.some((member) => groupKind(member) === groupKind(kind) && member.metadata.namespace === undefined),
      );
    snapshot.setListing(kind, {
      type: rowOf(kind)?.type ?? { ...resource(kind.apiVersion, kind.kind), clusterScoped: isClusterWide() },
    });
  }
  for (const { kind } of resources) {
    const { type, name } = definitionOf(kind);
    // Only edition 1 looks at the CRD. In edition 2 it may be among the manifests.
    if (kind.namespace !== undefined)
      snapshot.put(
        parseLive(type, { metadata: { name, labels: { [PAASTA_LABEL.service]: '' } }, spec: { names: kind.type } }),
      );
    snapshot.setListing(kind.type, { type: kind.type });
  }
}

export function resourceBundles(kinds: readonly KindResources[]): { kind: ResourceKind; bundle: PrimaryBundle }[] {
  return kinds.flatMap(({ kind, services }) =>
    services
      .flatMap(({ instances }) => instances)
      .flatMap((instance) => (instance.status === 'ok' ? { kind, bundle: instance.bundle } : [])),
  );
}
