import { builtInKind } from '../../format/built-in-kinds.js';
import type { KubeObject } from '../../format/bundle.js';
import { ALDENTE_LABEL, PAASTA_LABEL } from '../../format/label-keys.js';
import { secretsNamedIn } from '../../format/secret-names.js';
import { groupKind } from '../../kube/resources.js';
import { at, listAt, textAt } from '../../values.js';
import type { Note, Source } from '../objects.js';
import { describeObject, isFromServer, isKind, noteOn } from '../objects.js';
import { tidy } from './tidy.js';

export interface ImportSelection {
  readonly wanted: readonly KubeObject[];
  /** Kept in the tree for reference, and never applied. */
  readonly hooks: readonly KubeObject[];
  readonly leftOut: readonly Note[];
  /** The `namespace/name` of each Secret that was given, or that a pod or an Ingress refers to. */
  readonly secrets: readonly string[];
}

/** Gives each object the namespace that kubectl would put it in. */
export function withNamespaces(sources: readonly Source[], fallback: string): Source[] {
  const clusterKinds = sources
    .filter(({ object }) => object.kind === 'CustomResourceDefinition' && at(object, 'spec', 'scope') === 'Cluster')
    .map(({ object }) => at(object, 'spec', 'names', 'kind'));
  return sources.map((source) => {
    const { object } = source;
    const isClusterWide = builtInKind(object)?.isClusterWide ?? clusterKinds.includes(object.kind);
    const namespace = isClusterWide ? undefined : textAt(object, 'metadata', 'namespace') || fallback;
    return { ...source, object: { ...object, metadata: { ...object.metadata, namespace } } };
  });
}

export function select(all: readonly KubeObject[]): ImportSelection {
  const byName = new Map(all.map((object) => [describeObject(object), object]));
  const claimMakers = new Map(all.flatMap((object) => claimStemsOf(object).map((stem) => [stem, object])));
  const ours = all.filter((object) => !isClustersOwn(object, byName));
  const others = ours.filter((object) => !isKind(object, 'Secret'));
  const leftOut = others.flatMap((object) => {
    const reason = whyLeftOut(object, claimMakers);
    return reason ? noteOn(object, reason) : [];
  });
  const kept = others.filter((object) => !whyLeftOut(object, claimMakers));
  const given = ours
    .filter((object) => isKind(object, 'Secret'))
    .map(({ metadata }) => `${metadata.namespace}/${metadata.name}`);
  const used = kept
    .filter(builtInKind)
    .flatMap((object) => secretsNamedIn(at(object, 'spec')).map((name) => `${object.metadata.namespace}/${name}`));
  return {
    wanted: kept.filter((object) => !isHook(object)),
    hooks: kept.filter(isHook),
    leftOut,
    secrets: [...new Set([...given, ...used])].sort(),
  };
}

/** Nobody wrote these, so nobody needs to be told that they are left out. */
function isClustersOwn(object: KubeObject, byName: ReadonlyMap<string, KubeObject>): boolean {
  const { name, namespace } = object.metadata;
  if (isFromServer(object) && listAt(object, 'metadata', 'ownerReferences').length > 0) return true;
  switch (groupKind(object)) {
    case 'Event':
    case 'Event.events.k8s.io':
      return true;
    case 'Secret':
    case 'ConfigMap':
      return (
        at(object, 'metadata', 'labels', 'owner') === 'helm' ||
        (isFromServer(object) && /^(kube-root-ca\.crt|openshift-service-ca\.crt|istio-ca-root-cert)$/.test(name))
      );
    case 'ServiceAccount': {
      const { metadata, ...rest } = tidy(object);
      return isFromServer(object) && name === 'default' && !metadata.annotations && Object.keys(rest).length === 2;
    }
    case 'Service':
      return isFromServer(object) && namespace === 'default' && name === 'kubernetes';
    case 'EndpointSlice.discovery.k8s.io':
      return namespace === 'default' && name === 'kubernetes';
    case 'Endpoints': {
      const service = byName.get(`Service ${namespace}/${name}`);
      const isManaged = at(service, 'spec', 'selector') !== undefined || (service && isClustersOwn(service, byName));
      return isFromServer(object) && isManaged === true;
    }
    default:
      return false;
  }
}

function whyLeftOut(object: KubeObject, claimMakers: ReadonlyMap<string, KubeObject>): string | undefined {
  const [owner] = listAt(object, 'metadata', 'ownerReferences');
  if (owner) return `It belongs to ${textAt(owner, 'kind')} ${textAt(owner, 'name')}.`;
  if (!isFromServer(object)) return undefined;
  if (at(object, 'metadata', 'deletionTimestamp')) return 'It is being deleted.';
  const tree = textAt(object, 'metadata', 'labels', ALDENTE_LABEL.tree);
  if (tree !== undefined) return `It belongs to the tree ${tree}.`;
  if (at(object, 'metadata', 'labels', PAASTA_LABEL.service) !== undefined)
    return 'PaaSTA or a tree of edition 1 deploys it.';
  const stem = `${object.metadata.namespace}/${object.metadata.name.replace(/\d+$/, '')}`;
  const statefulSet = isKind(object, 'PersistentVolumeClaim') && claimMakers.get(stem);
  return statefulSet ? `${describeObject(statefulSet)} makes it.` : undefined;
}

/** A StatefulSet's claims have no owner, and are known by their names. */
function claimStemsOf(workload: KubeObject): string[] {
  const { namespace, name } = workload.metadata;
  return listAt(workload, 'spec', 'volumeClaimTemplates').map(
    (template) => `${namespace}/${textAt(template, 'metadata', 'name')}-${name}-`,
  );
}

/**
 * A hook that runs would run again if it were applied, and so would a Job that has run. A hook of another kind that is
 * made at an install or an upgrade stays in the cluster, where the application may need it.
 */
function isHook(object: KubeObject): boolean {
  const events = ['helm.sh/hook', 'argocd.argoproj.io/hook'].flatMap(
    (key) => textAt(object, 'metadata', 'annotations', key) ?? [],
  );
  if (isKind(object, 'Job.batch') && isFromServer(object)) return true;
  if (events.length === 0) return false;
  return isKind(object, 'Job.batch', 'Pod') || !/install|upgrade|Sync\b/.test(events.join());
}

/** The Secrets that a tree may keep. One that a controller renews would go stale there. */
export function selectSecrets(sources: readonly Source[]): { wanted: Source[]; leftOut: Note[] } {
  const whyNot = (secret: KubeObject): string | undefined => {
    if (isHook(secret)) return 'It is a hook that no install or upgrade needs.';
    if (at(secret, 'metadata', 'annotations', 'cert-manager.io/certificate-name')) return 'cert-manager renews it.';
    if (at(secret, 'type') === 'kubernetes.io/service-account-token' && at(secret, 'data', 'token'))
      return 'Its token is valid only in the cluster that issued it.';
    return whyLeftOut(secret, new Map());
  };
  const secrets = sources.filter(({ object }) => isKind(object, 'Secret') && !isClustersOwn(object, new Map()));
  return {
    wanted: secrets.filter(({ object }) => !whyNot(object)),
    leftOut: secrets.flatMap(({ object }) => {
      const reason = whyNot(object);
      return reason ? noteOn(object, reason) : [];
    }),
  };
}
