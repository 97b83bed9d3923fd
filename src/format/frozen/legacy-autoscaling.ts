// The two forms that PaaSTA took around 2020, as autoscaling/v2. docs/paasta/edition-1.md describes them.

import { keyError, keyProblem } from '../../config/key-problem.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import type { InstanceKeys } from '../../config/paasta/keys/instance.js';
import { pythonJson } from '../../hash/python-json.js';
import type { Problem } from '../../results.js';
import type { Labels } from '../bundle.js';
import { ANNOTATION, SIGNALFX_QUERY_PREFIX } from '../label-keys.js';
import type { Metric } from './objects.js';
import { inOutputOrder } from './pod/order.js';

type Horizontal = NonNullable<InstanceKeys['horizontal_autoscaling']>;
type MetricSettings = Exclude<ReturnType<Horizontal['get']>, number | undefined>;

const HORIZONTAL = 'horizontal_autoscaling';
const BOUNDS = ['min_replicas', 'max_replicas'];
const POD_METRICS = ['http', 'uwsgi'];
const MARKER: Labels = { [ANNOTATION.signalfxMarker]: '' };

export interface LegacyAutoscaling {
  readonly min: number;
  /** 0 if there is to be no HPA. */
  readonly max: number;
  readonly metrics: Metric[];
  readonly annotations: Labels | undefined;
}

export function resourceMetric(name: string, averageUtilization: number): Metric {
  return { type: 'Resource', resource: { name, target: { type: 'Utilization', averageUtilization } } };
}

function podsMetric({ cluster }: InstanceConfig, name: string, averageValue: number): Metric {
  const metric = { name, selector: { matchLabels: { kubernetes_cluster: cluster } } };
  return { type: 'Pods', pods: { metric, target: { type: 'AverageValue', averageValue } } };
}

function singleProvider({ keys: { autoscaling } }: InstanceConfig): { provider: string; setpoint: number } | undefined {
  if (!autoscaling || autoscaling.metrics_providers) return undefined;
  const { metrics_provider: provider, setpoint, decision_policy: policy } = autoscaling;
  if (provider === undefined && setpoint === undefined && policy === undefined) return undefined;
  return { provider: provider ?? 'mesos_cpu', setpoint: Number(setpoint ?? 0.8) };
}

export function legacyAutoscaling(config: InstanceConfig): LegacyAutoscaling | undefined {
  const { keys } = config;
  if (keys.horizontal_autoscaling) return fromHorizontal(config, keys.horizontal_autoscaling);
  const single = singleProvider(config);
  if (!single) return undefined;
  const { provider, setpoint } = single;
  const onPods = POD_METRICS.includes(provider);
  const wanted = (onPods || provider === 'mesos_cpu') && keys.autoscaling?.decision_policy !== 'bespoke';
  const target = Number((setpoint * 100).toFixed(6));
  return {
    min: keys.min_instances ?? 0,
    max: wanted ? (keys.max_instances ?? 0) : 0,
    metrics: [onPods ? podsMetric(config, provider, target) : resourceMetric('cpu', Math.round(target))],
    annotations: onPods ? MARKER : undefined,
  };
}

function fromHorizontal(config: InstanceConfig, settings: Horizontal): LegacyAutoscaling {
  const [min = 1, max] = BOUNDS.map((key) => settings.get(key));
  if (typeof min !== 'number' || typeof max !== 'number') {
    throw keyError(config, [HORIZONTAL], 'max_replicas is required, and both bounds are whole numbers', 'Set it.');
  }
  const annotations = { ...MARKER };
  const metrics = metricsIn(config, settings).map(([name, metric]): Metric => {
    const need = <Key extends keyof MetricSettings>(key: Key): NonNullable<MetricSettings[Key]> => {
      const value = metric[key];
      if (value?.valueOf() && value !== undefined && value !== null) return value;
      throw keyError(config, [HORIZONTAL, name], `${key} is missing or 0`, 'Set it.');
    };
    const external = (value: number, query: string): Metric => {
      annotations[SIGNALFX_QUERY_PREFIX + name] = query;
      return { type: 'External', external: { metric: { name }, target: { type: 'Value', value } } };
    };
    if (name === 'cpu' || name === 'memory') {
      // Later files give a fraction. Only 1 could be either, and nobody scales at 1%.
      const target = Number(need('target_average_value'));
      return resourceMetric(name, Math.round(target <= 1 ? target * 100 : target));
    }
    if (!POD_METRICS.includes(name)) return external(Number(need('target_value')), need('signalflow_metrics_query'));
    const target = Number(need('target_average_value'));
    if (!metric.dimensions?.size) return podsMetric(config, name, target);
    const filters = Array.from(
      metric.dimensions,
      (pair) => `filter(${pair.map((text) => JSON.stringify(text)).join(', ')})`,
    );
    return external(target, `data("${name}", filter=${filters.join(' and ')}).mean().publish()`);
  });
  return { min, max, metrics, annotations };
}

function metricsIn(config: InstanceConfig, settings: Horizontal): [string, MetricSettings][] {
  return [...settings]
    .filter(([name]) => !BOUNDS.includes(name))
    .map(([name, metric]) => {
      if (typeof metric !== 'number' && /^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/.test(name)) return [name, metric];
      const fix = 'Name a metric with lower-case letters, digits and -, and put its target under it.';
      throw keyError(config, [HORIZONTAL, name], 'neither a bound nor a metric', fix);
    });
}

export function legacyPodAnnotations(config: InstanceConfig): Labels | undefined {
  const { autoscaling, horizontal_autoscaling: horizontal } = config.keys;
  const provider = singleProvider(config)?.provider;
  if (provider && POD_METRICS.includes(provider)) return { [ANNOTATION.autoscaling]: provider };
  if (autoscaling || !horizontal) return undefined;
  const metrics = new Map(metricsIn(config, horizontal));
  const used = POD_METRICS.filter((name) => metrics.has(name)).map((name) => {
    const pairs = inOutputOrder(config, metrics.get(name)?.dimensions ?? new Map()).map((pair) =>
      pair.map(pythonJson).join(': '),
    );
    return `"${name}": {${pairs.join(', ')}}`;
  });
  return used.length > 0 ? { [ANNOTATION.hpaDimensions]: `{${used.join(', ')}}` } : undefined;
}

export function legacyWarnings(config: InstanceConfig): Problem[] {
  const warn = (key: string, message: string, today: string | undefined): Problem =>
    keyProblem('warning', config, [key], message, today ? `Today's spelling is ${today}` : 'It has no newer spelling.');
  const providers = (metrics: [string, number][]): string =>
    `autoscaling: {metrics_providers: [${metrics.map(([type, at]) => `{type: ${type}, setpoint: ${at}}`).join(', ')}]}`;
  const warnings: Problem[] = [];

  const single = singleProvider(config);
  if (single) {
    const type = single.provider === 'mesos_cpu' ? 'cpu' : single.provider;
    const known = ['mesos_cpu', ...POD_METRICS].includes(single.provider);
    const message = `this form is from 2020${known ? '' : `, and makes no HPA for ${single.provider}`}`;
    const bespoke = config.keys.autoscaling?.decision_policy === 'bespoke';
    const today = type === 'http' ? undefined : providers([[type, single.setpoint]]);
    warnings.push(
      warn('autoscaling', message, bespoke ? 'autoscaling: {metrics_providers: [{decision_policy: bespoke}]}' : today),
    );
  }
  const horizontal = config.keys.horizontal_autoscaling;
  if (horizontal) {
    const { min, max } = fromHorizontal(config, horizontal);
    const targets = metricsIn(config, horizontal).map(([name, metric]): [string, number] => {
      const target = Number(metric.target_average_value);
      return [name, target <= 1 ? target : target / 100];
    });
    const translatable = targets.every(([name]) => name === 'cpu' || name === 'memory');
    const today = `min_instances: ${min}, max_instances: ${max}, ${providers(targets)}`;
    warnings.push(warn(HORIZONTAL, 'this form is from 2020', translatable ? today : undefined));
  }
  return warnings;
}
