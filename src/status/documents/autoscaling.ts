import type { LiveObject } from '../../kube/live.js';
import { at, listAt, numberAt, textAt } from '../../values.js';
import type { Observation } from '../observation.js';
import { pythonTime } from '../time.js';

export interface MetricStatus {
  readonly name: string;
  readonly target_value?: string | undefined;
  readonly current_value?: string | undefined;
}

export interface AutoscalingStatus {
  readonly min_instances: number;
  readonly max_instances: number;
  readonly desired_replicas: number;
  readonly last_scale_time: string;
  readonly metrics: readonly MetricStatus[];
}

const UNITS = ['averageValue', 'averageUtilization', 'value'] as const;

const NO_HPA: AutoscalingStatus = {
  min_instances: -1,
  max_instances: -1,
  desired_replicas: -1,
  last_scale_time: 'unknown (could not find HPA object)',
  metrics: [],
};

export function autoscalingStatus({ wanted, hpa }: Observation): AutoscalingStatus | undefined {
  if (hpa === undefined || wanted.hpa === undefined) return undefined;
  if (hpa === null) return NO_HPA;
  const scaled = textAt(hpa.status, 'lastScaleTime');
  return {
    min_instances: numberAt(hpa.spec, 'minReplicas') ?? 1,
    max_instances: numberAt(hpa.spec, 'maxReplicas') ?? -1,
    desired_replicas: numberAt(hpa.status, 'desiredReplicas') ?? 0,
    last_scale_time: scaled ? pythonTime(Date.parse(scaled), 'T') : 'N/A',
    metrics: metricsOf(hpa).map(({ isPercent: _, ...metric }) => metric),
  };
}

/** Joins the targets with their readings, which are given in the target's unit. */
export function metricsOf({ spec, status }: LiveObject): (MetricStatus & { readonly isPercent: boolean })[] {
  const targets = valuesByName(listAt(spec, 'metrics'), 'target');
  const readings = valuesByName(listAt(status, 'currentMetrics'), 'current');
  return Array.from(new Set([...targets.keys(), ...readings.keys()]), (name) => {
    const unit = UNITS.find((key) => at(targets.get(name) ?? readings.get(name), key) !== undefined);
    const valueIn = (side: ReadonlyMap<string, unknown>): string | undefined =>
      side.has(name) ? String((unit && at(side.get(name), unit)) ?? 'N/A') : undefined;
    const isPercent = unit === 'averageUtilization';
    return { name, target_value: valueIn(targets), current_value: valueIn(readings), isPercent };
  });
}

function valuesByName(metrics: readonly unknown[], side: 'target' | 'current'): Map<string, unknown> {
  const values = new Map<string, unknown>();
  for (const metric of metrics) {
    // The type `ContainerResource` has its body under `containerResource`.
    const body = at(metric, textAt(metric, 'type')?.replace(/^./, (first) => first.toLowerCase()) ?? '');
    const name = textAt(body, 'metric', 'name') ?? textAt(body, 'name');
    const container = textAt(body, 'container');
    if (name !== undefined) values.set(container ? `${name} (${container})` : name, at(body, side));
  }
  return values;
}
