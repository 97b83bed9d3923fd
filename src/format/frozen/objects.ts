// The types of the objects that we render, as they are sent. client-node's types serve for the parts; the wholes are
// ours because quantities go out as JSON numbers, and because these fields are always there.

import type {
  V1Container,
  V1DeploymentStrategy,
  V1EnvVar,
  V1PersistentVolumeClaimSpec,
  V1PodSpec,
  V1ServiceSpec,
  V1Volume,
  V1VolumeMount,
} from '@kubernetes/client-node';
import type { Data } from '../../config/node.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import type { Quantity } from '../../config/schema/types.js';
import type { KubeObject, Labels } from '../bundle.js';

export type Resources = Record<string, Quantity | null>;

export interface RenderedContainer extends Omit<V1Container, 'resources'> {
  readonly env: V1EnvVar[];
  readonly resources: { readonly requests: Resources; readonly limits: Resources };
  readonly volumeMounts: V1VolumeMount[];
}

type Overridable = 'affinity' | 'securityContext' | 'terminationGracePeriodSeconds' | 'topologySpreadConstraints';

/** Fields that `pod_defaults` can supply are only known to be data. */
export interface PodSpec extends Omit<V1PodSpec, 'containers' | Overridable>, Partial<Record<Overridable, unknown>> {
  readonly containers: RenderedContainer[];
  readonly volumes: V1Volume[];
}

export interface PodTemplate {
  readonly metadata: { readonly labels: Labels; readonly annotations: Labels };
  readonly spec: PodSpec;
}

export interface ClaimTemplate {
  readonly metadata: { readonly name: string };
  readonly spec: V1PersistentVolumeClaimSpec;
}

export type WorkloadKind = 'Deployment' | 'StatefulSet';

export interface Workload extends KubeObject<WorkloadKind> {
  readonly spec: {
    readonly replicas: number | undefined;
    readonly selector: { readonly matchLabels: Labels };
    readonly revisionHistoryLimit: number;
    readonly template: PodTemplate;
    readonly minReadySeconds?: number;
    readonly strategy?: V1DeploymentStrategy;
    readonly serviceName?: string;
    readonly podManagementPolicy?: string;
    readonly volumeClaimTemplates?: ClaimTemplate[];
  };
}

export interface ScaleTarget {
  readonly apiVersion: string;
  readonly kind: WorkloadKind;
  readonly name: string;
}

export type Metric = { readonly type: string } & Record<string, unknown>;

export interface Autoscaler extends KubeObject<'HorizontalPodAutoscaler'> {
  readonly spec: {
    readonly minReplicas: number | undefined;
    readonly maxReplicas: number;
    readonly scaleTargetRef: ScaleTarget;
    readonly behavior?: { readonly scaleDown: Record<string, Data> };
    readonly metrics: Metric[];
  };
}

export interface DisruptionBudget extends KubeObject<'PodDisruptionBudget'> {
  readonly spec: {
    readonly selector: { readonly matchLabels: Labels };
    readonly maxUnavailable: number | string | undefined;
    readonly unhealthyPodEvictionPolicy: string | undefined;
  };
}

export interface ServiceObject extends KubeObject<'Service'> {
  readonly spec: V1ServiceSpec;
}

export type ServiceAccount = KubeObject<'ServiceAccount'>;

export interface InstanceObjects {
  readonly config: InstanceConfig;
  readonly namespace: string;
  readonly name: string;
  readonly configSha: string;
  readonly workload: Workload;
  readonly pdb: DisruptionBudget;
  readonly hpa: Autoscaler | undefined;
  /** It would have an HPA, but autoscaling is paused. */
  readonly paused: boolean;
  readonly serviceAccount: ServiceAccount | undefined;
  readonly service: ServiceObject | undefined;
}
