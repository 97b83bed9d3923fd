// Each feature of edition 2 is a file with its keys, its checks and its rendering. They all add to one draft.

import type { V1Container, V1LabelSelector, V1PodSpec } from '@kubernetes/client-node';
import type * as z from 'zod';
import type { Edition2Config } from '../../config/edition2/service.js';
import type { Kit } from '../../config/schema/kit.js';
import type { Pairs } from '../../config/schema/types.js';
import type { Target } from '../../config/target.js';
import { edition2Sha } from '../../hash/edition2-sha.js';
import type { SecretUse } from '../../secrets/file.js';
import { extend } from '../../values.js';
import type { KubeObject, Labels, Metadata } from '../bundle.js';
import type { ClusterFacts } from '../facts.js';
import type { Identity } from '../identity.js';
import { identityLabels } from '../identity.js';
import { ALDENTE_LABEL, APP_LABEL } from '../label-keys.js';
import type { KeyScope } from './key-scope.js';

export type KeysOf<Define extends (kit: Kit) => z.ZodRawShape> = z.output<z.ZodObject<ReturnType<Define>>>;

export type WorkloadKindName = 'Deployment' | 'StatefulSet' | 'CronJob';

/** An instance's objects while they are being rendered. */
export interface Draft {
  readonly config: Edition2Config;
  readonly facts: ClusterFacts;
  readonly scope: KeyScope;
  readonly kind: WorkloadKindName;
  readonly name: string;
  readonly namespace: string;
  readonly selector: V1LabelSelector;
  readonly selectorOf: (instance: string) => V1LabelSelector;
  readonly podLabels: Labels;
  readonly podAnnotations: Labels;
  readonly pod: V1PodSpec;
  /** The workload's annotations, and the fields of its `spec` besides the selector and the template. */
  readonly annotations: Labels;
  readonly spec: Record<string, unknown>;
  /** For the workload and its members. */
  readonly objectLabels: Labels | undefined;
  readonly workloadLabels: Labels;
  readonly members: KubeObject[];
  /** The ConfigMaps among them that hold files of `_shared`. */
  readonly sharedFiles: Set<string>;
  readonly volumes: VolumeNames;
  readonly containerScopes: Map<string, KeyScope>;
  readonly secrets: SecretUse[];
  serviceAccount?: KubeObject;
}

/** What decides the name of the next volume, besides the volumes that the pod has so far. */
interface VolumeNames {
  /** The names of the StatefulSet's claims. A claim takes the place of a volume with its name. */
  readonly claims: readonly string[];
  readonly scratchPaths: Map<string, string>;
  /** The mounts that give only a volume's name, by that name. */
  readonly referenced: Map<string, KeyScope>;
}

/** One container, and the keys that it is made from. */
export interface ContainerDraft {
  readonly container: V1Container;
  readonly scope: KeyScope;
  readonly draft: Draft;
}

/** Adds an object that comes and goes with the instance. `unhashed` overrules `body`, and leaves the sha as it is. */
export function addMember(
  draft: Draft,
  apiVersion: string,
  kind: string,
  metadata: Omit<Metadata, 'namespace'>,
  body: object,
  unhashed: object = {},
): KubeObject {
  const labels = draft.objectLabels ? { ...draft.objectLabels, ...metadata.labels } : metadata.labels;
  const object = { apiVersion, kind, metadata: extend(metadata, { labels, namespace: draft.namespace }), ...body };
  draft.members.push(withIdentity(extend(object, unhashed), draft.config, edition2Sha(object)));
  return object;
}

/** Adds our labels. A member's config sha is its own, so that a bounce doesn't have to write it. */
export function withIdentity<T extends KubeObject>(
  object: T,
  config: Target & Pick<Identity, 'service' | 'instance'>,
  configSha: string,
): T {
  const labels = extend(object.metadata.labels ?? {}, identityLabels(config, config));
  labels[ALDENTE_LABEL.configSha] = configSha;
  labels[APP_LABEL.managedBy] = 'aldente';
  return { ...object, metadata: extend(object.metadata, { labels }) };
}

export function recordOf<T>(pairs: Pairs<T> | undefined): Record<string, T> | undefined {
  return pairs?.size ? Object.fromEntries(pairs) : undefined;
}
