import type { Edition2Config } from '../config/edition2/service.js';
import type { InstanceConfig } from '../config/paasta/instance.js';
import type { KubeObject, PrimaryBundle } from '../format/bundle.js';
import { mainContainerIn } from '../format/bundle.js';
import { renderEdition2 } from '../format/edition2/render.js';
import { EMPTY_CLUSTER } from '../format/facts.js';
import { codeVersion } from '../format/frozen/code-version.js';
import { namespaceOf } from '../format/frozen/names.js';
import { isAutoscaled, isBespoke, workloadKind } from '../format/frozen/scaling.js';
import { STOPPED } from '../format/label-keys.js';
import { appName, sanitizeName } from '../format/names.js';
import type { ObjectRef } from '../kube/resources.js';
import { refTo } from '../kube/resources.js';
import type { Controls } from '../reconcile/read/controls.js';
import { listAt, numberAt, textAt } from '../values.js';
import { refOf } from '../wrappers/kinds.js';
import type { WorkloadWrapper } from '../wrappers/workload.js';
import type { Code } from './code-version.js';
import { tagOf } from './code-version.js';

// What a config asks for, as far as status needs it. Nothing else in `status` reads an instance's keys, except the
// mesh.

export interface Wanted {
  readonly config: InstanceConfig | Edition2Config;
  readonly workload: ObjectRef;
  readonly code: Code;
  readonly mainContainer: string;
  readonly port: number | undefined;
  readonly bounceMethod: string;
  /** Overrides and the pause apply to it. */
  readonly isAutoscaled: boolean;
  readonly hpa: string | undefined;
  /** The Job that must succeed before new code goes out, and the workload that waits for it. */
  readonly beforeDeploy?: { readonly job: KubeObject; readonly primary: KubeObject } | undefined;
  /** How many replicas it has when it is started. */
  expectedCount(live: WorkloadWrapper | null | undefined, controls: Controls): number;
}

/** In edition 1 a bad value fails only the code that reads it, so each key is read when it is asked for. */
export class WantedByKeys implements Wanted {
  constructor(readonly config: InstanceConfig) {}

  get workload(): ObjectRef {
    return refTo(workloadKind(this.config), namespaceOf(this.config), appName(this.config));
  }

  get code(): Code {
    const { gitSha = codeVersion(this.config), imageVersion } = this.config.release;
    return { gitSha, imageVersion };
  }

  get mainContainer(): string {
    return sanitizeName(this.config.instance);
  }

  get port(): number {
    return this.config.keys.container_port;
  }

  get bounceMethod(): string {
    return this.config.keys.bounce_method;
  }

  get isAutoscaled(): boolean {
    return isAutoscaled(this.config);
  }

  get hpa(): string | undefined {
    const { config } = this;
    const usesHpa = (isAutoscaled(config) || Boolean(config.keys.horizontal_autoscaling)) && !isBespoke(config);
    return usesHpa ? appName(config) : undefined;
  }

  expectedCount(workload: WorkloadWrapper | null | undefined, controls: Controls): number {
    const { id, keys } = this.config;
    const live = workload?.replicas;
    if (live && keys.horizontal_autoscaling) return live;
    if (typeof keys.max_instances !== 'number') return keys.instances ?? 1;
    if (live === undefined) return keys.max_instances;
    if (live > 0 && controls.isAutoscalingPaused()) return live;
    const override = controls.override(id);
    return Math.max(Math.min(live, override?.max || keys.max_instances), override?.min || (keys.min_instances ?? 1));
  }
}

export function wantedByBundle(config: Edition2Config, rendered: PrimaryBundle): Wanted {
  const { primary, members, rollout, beforeDeploy } = asStarted(config, rendered);
  const main = mainContainerIn(primary);
  const hpa = members.find(({ kind }) => kind === 'HorizontalPodAutoscaler')?.metadata.name;
  return {
    config,
    workload: refOf(primary),
    code: { gitSha: tagOf(textAt(main, 'image')) },
    mainContainer: textAt(main, 'name') ?? '',
    port: numberAt(listAt(main, 'ports')[0], 'containerPort'),
    bounceMethod: rollout.stopsFirst ? 'downthenup' : 'crossover',
    isAutoscaled: hpa !== undefined,
    hpa,
    beforeDeploy: beforeDeploy && { job: beforeDeploy, primary },
    expectedCount(workload, controls): number {
      const override = hpa === undefined ? undefined : controls.override(config.id);
      const min = override?.min || (rollout.replicas?.min ?? 0);
      if (!workload || STOPPED in workload.live.annotations) return min;
      const live = workload.replicas;
      if (rollout.keepsReplicas || (hpa !== undefined && live > 0 && controls.isAutoscalingPaused())) return live;
      return Math.max(Math.min(live, override?.max || (rollout.replicas?.max ?? 0)), min);
    },
  };
}

/** The bundle of a stopped instance has no HPA and no replicas, so it doesn't tell what a start would bring. */
export function asStarted(config: Edition2Config, bundle: PrimaryBundle): PrimaryBundle {
  if (config.release.desiredState === 'start') return bundle;
  const started = { ...config, release: { ...config.release, desiredState: 'start' } };
  return renderEdition2(started, EMPTY_CLUSTER, [])?.bundle ?? bundle;
}
