import type { KubeObject, Labels, Metadata } from '../../format/bundle.js';
import type { Fields } from '../../values.js';
import { listAt, recordAt, unlessEmpty, without } from '../../values.js';
import { defined, isFromServer } from '../objects.js';
import { JOB_LABELS, withoutAllocations } from './allocations.js';
import { withoutDefaults } from './defaults.js';

// Takes from an object what the server and the earlier tool have added, so that only what someone meant is left.

/** A `*` in one of these keys stands for any text. */
function anyOf(keys: string): RegExp {
  const patterns = keys
    .trim()
    .split(/\s+/)
    .map((key) => key.replaceAll('.', '\\.').replaceAll('*', '.*'));
  return new RegExp(`^(${patterns.join('|')})$`);
}

/**
 * The earlier tools' marks on an object's own metadata. Those on a pod template stay, since a change restarts the pods.
 */
const TOOL_LABEL = anyOf(`
  aldente.dev/* app.kubernetes.io/managed-by applyset.kubernetes.io/* argocd.argoproj.io/instance helm.sh/chart
  helm.toolkit.fluxcd.io/* kapp.k14s.io/* kubernetes.io/metadata.name kustomize.toolkit.fluxcd.io/*`);
const TOOL_ANNOTATION = anyOf(`
  *last-applied* aldente.dev/* argocd.argoproj.io/tracking-id config.k8s.io/* config.kubernetes.io/*
  deployment.kubernetes.io/* kapp.k14s.io/* kompose.cmd kompose.version kubernetes.io/change-cause meta.helm.sh/*
  objectset.rio.cattle.io/*`);
/** Someone has set these so that the object is never pruned, and aldente respects them too. */
const KEEP_MARK = anyOf('aldente.dev/keep kapp.k14s.io/delete-strategy kustomize.toolkit.fluxcd.io/prune');
/** Controllers write these on a stored object. */
const STATUS_ANNOTATION = anyOf(`
  autoscaling.alpha.kubernetes.io/conditions autoscaling.alpha.kubernetes.io/current-metrics cloud.google.com/neg-status
  deprecated.daemonset.template.generation field.cattle.io/publicEndpoints ingress.kubernetes.io/backends
  ingress.kubernetes.io/*forwarding-rule ingress.kubernetes.io/*target-proxy ingress.kubernetes.io/url-map
  pv.kubernetes.io/* volume.beta.kubernetes.io/storage-provisioner volume.kubernetes.io/*`);

export function tidy(object: KubeObject): KubeObject {
  const { apiVersion, kind } = object;
  const body = without(recordAt(isFromServer(object) ? withoutAllocations(object) : object), 'metadata', 'status');
  return { apiVersion, kind, metadata: metadataOf(object), ...withoutDefaults(object, body) };
}

/** Whether the import drops this label from an object's own metadata. */
export function isToolLabel(key: string, labels: Fields): boolean {
  if (KEEP_MARK.test(key)) return false;
  return TOOL_LABEL.test(key) || (/^(heritage|chart)$/.test(key) && /^(Helm|Tiller)$/.test(String(labels.heritage)));
}

function metadataOf(object: KubeObject): Metadata {
  const { name, namespace } = object.metadata;
  const [labels, annotations] = [recordAt(object, 'metadata', 'labels'), recordAt(object, 'metadata', 'annotations')];
  const kept = (all: Fields, isDropped: (key: string) => boolean): Labels | undefined =>
    unlessEmpty(
      Object.fromEntries(
        Object.entries(all).flatMap(([key, value]) => (isDropped(key) ? [] : [[key, String(value ?? '')]])),
      ),
    );
  const isStored = isFromServer(object);
  return {
    name,
    ...defined({
      namespace,
      labels: kept(labels, (key) => isToolLabel(key, labels) || (isStored && JOB_LABELS.includes(key))),
      annotations: kept(
        annotations,
        (key) => (TOOL_ANNOTATION.test(key) && !KEEP_MARK.test(key)) || (isStored && STATUS_ANNOTATION.test(key)),
      ),
      finalizers: isStored ? undefined : unlessEmpty(listAt(object, 'metadata', 'finalizers')),
    }),
  };
}
