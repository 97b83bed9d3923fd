import { at, listAt, recordAt } from '../values.js';
import { MAIN_CONTAINER } from './label-keys.js';

// What rendering gives the planner. It is plain JSON, and says nothing of the config format that it came from.

export type Labels = Record<string, string>;

export interface Metadata {
  readonly name: string;
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
}

/** A Kubernetes object as it is sent. Its other fields are read with `at`. */
export interface KubeObject<Kind extends string = string> {
  readonly apiVersion: string;
  readonly kind: Kind;
  readonly metadata: Metadata;
}

/** Everything that an instance should have in the cluster. */
export interface Bundle {
  /** The id is `service.instance`. */
  readonly id: string;
  readonly service: string;
  readonly instance: string;
  readonly namespace: string;
  /** The workload or the custom resource, which an `Application` wraps once it is live. Manifests have none. */
  readonly primary: KubeObject | undefined;
  /** The objects that are created and deleted with the primary. */
  readonly members: readonly KubeObject[];
  /** Where each member is written, if it is written out in a file. */
  readonly origins?: readonly { readonly file: string; readonly line: number; readonly column: number }[];
  /** A Job that must succeed before new code goes out. */
  readonly beforeDeploy?: KubeObject | undefined;
  /** A Job that must succeed once the new pods are ready. */
  readonly afterDeploy?: KubeObject | undefined;
  readonly needs: Needs;
  /** The ids of the instances and manifests that must be deployed and healthy before a create or new code goes out. */
  readonly dependsOn?: readonly string[] | undefined;
  /** Mounted ConfigMaps of the service's manifests whose changes restart the pods. */
  readonly restartWith?: readonly string[] | undefined;
  readonly configSha: string;
  /** A digest of the instance's own config and image, without its scaling, the secrets and the tree's defaults. */
  ownConfig(): string;
  readonly rollout: RolloutPolicy;
  /** It comes from a revision and not from the tree. No guard that paces changes delays a way back. */
  readonly restores?: Restoring | undefined;
  /** How far this version has come. The service's record says that, and not the tree. */
  readonly trial?: Trial | undefined;
}

export interface PrimaryBundle extends Bundle {
  readonly primary: KubeObject;
}

export function hasPrimary(bundle: Bundle | undefined): bundle is PrimaryBundle {
  return bundle?.primary !== undefined;
}

export function templatePath(kind: unknown): string[] {
  return kind === 'CronJob' ? ['spec', 'jobTemplate', 'spec', 'template'] : ['spec', 'template'];
}

export function templateIn(workload: unknown): unknown {
  return at(workload, ...templatePath(at(workload, 'kind')));
}

/** The container that runs the instance's image. */
export function mainContainerIn(workload: unknown): unknown {
  const containers = listAt(templateIn(workload), 'spec', 'containers');
  const name = at(workload, 'metadata', 'annotations', MAIN_CONTAINER);
  return containers.find((container) => at(container, 'name') === name) ?? containers[0];
}

/** The pod template, for whoever takes its first container for the main one. */
export function withMainFirst(workload: unknown): unknown {
  const [template, main] = [templateIn(workload), mainContainerIn(workload)];
  const containers = listAt(template, 'spec', 'containers');
  if (containers[0] === main) return template;
  const reordered = [main, ...containers.filter((container) => container !== main)];
  return { ...recordAt(template), spec: { ...recordAt(template, 'spec'), containers: reordered } };
}

/** What pods need around them. Instances share these, so they are never deleted. The namespace is one more. */
export interface Needs {
  readonly serviceAccount?: KubeObject | undefined;
  /** The ids of the tree's secrets that its pods use. */
  readonly secrets: readonly string[];
}

export interface RolloutPolicy {
  /** The old pods must be gone before new ones start, also when the instance moves. */
  readonly stopsFirst: boolean;
  /** The range that the replicas are kept in. `undefined` leaves them to whoever scales the workload. */
  readonly replicas: { readonly min: number; readonly max: number } | undefined;
  /** Any number of replicas above zero is left as it is. */
  readonly keepsReplicas: boolean;
  readonly onFailure?: 'rollback' | 'stay' | undefined;
  readonly timeoutMs?: number | undefined;
  readonly canary?: readonly CanaryStep[] | undefined;
  /** How long each step of a canary, and then the whole rollout, is watched. Without it nothing is. */
  readonly observeMs?: number | undefined;
  readonly checks?: readonly Check[] | undefined;
}

/** A number of pods, a share such as `10%`, or `manual`. */
export type CanaryStep = number | string;

export interface Check {
  readonly name: string;
  readonly query: string;
  readonly min?: number | undefined;
  readonly max?: number | undefined;
}

/** What a new version must show beyond ready pods. */
export interface Criteria {
  readonly observeMs?: number | undefined;
  readonly checks: Check[];
  readonly afterDeploy: boolean;
}

export type Trial =
  /** `step` counts from 0. `isNoted` says that the record has it as begun. */
  | { readonly stage: 'canary'; readonly criteria: Criteria; readonly step: number; readonly isNoted: boolean }
  | { readonly stage: 'rollout'; readonly criteria?: Criteria | undefined; readonly keepsCanary: boolean }
  /** `run` tells the Job from those of other rollouts. */
  | { readonly stage: 'after-deploy'; readonly criteria: Criteria; readonly run: string };

export const NO_ROLLOUT: RolloutPolicy = { stopsFirst: false, replicas: undefined, keepsReplicas: false };

/** All that `render` prints for an instance. */
export function objectsOf({ primary, members, needs, beforeDeploy, afterDeploy }: Bundle): KubeObject[] {
  const isService = ({ kind }: KubeObject): boolean => kind === 'Service';
  const account = needs.serviceAccount ? [needs.serviceAccount] : [];
  if (!primary) return [...members];
  return [
    primary,
    ...members.filter((member) => !isService(member)),
    ...account,
    ...members.filter(isService),
    ...[beforeDeploy, afterDeploy].filter((job) => job !== undefined),
  ];
}

export const NO_NEEDS: Needs = { secrets: [] };

export function hasClaimTemplates(workload: unknown): boolean {
  return listAt(workload, 'spec', 'volumeClaimTemplates').length > 0;
}

export interface Restoring {
  readonly revision: number;
  readonly isByHand: boolean;
  /** The tree has moved on to another version, which has yet to go out. */
  readonly isOver: boolean;
}
