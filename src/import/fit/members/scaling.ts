import type { KubeObject } from '../../../format/bundle.js';
import type { Fields } from '../../../values.js';
import { at, listAt, numberAt, recordAt, unlessEmpty } from '../../../values.js';
import { defined } from '../../objects.js';
import type { Proposal } from '../keys/proposal.js';

/** For an HPA of `autoscaling/v2`. A share of a request that the pod lacks can be said only in Kubernetes' spelling. */
export function proposeAutoscaler(autoscaler: KubeObject, workload: KubeObject): Proposal {
  const spec = recordAt(autoscaler, 'spec');
  const [metrics, replicas] = [listAt(spec, 'metrics'), at(workload, 'spec', 'replicas')];
  return [metricKeys(metrics), { metrics }].map((measures) => {
    const autoscaling = defined({
      name: autoscaler.metadata.name === workload.metadata.name ? undefined : autoscaler.metadata.name,
      start: replicas === (spec.minReplicas ?? 1) ? undefined : replicas,
      ...measures,
      scaledown_policies: at(spec, 'behavior', 'scaleDown'),
      scaleup_policies: at(spec, 'behavior', 'scaleUp'),
    });
    return defined({
      min_instances: spec.minReplicas,
      max_instances: spec.maxReplicas,
      autoscaling: unlessEmpty(autoscaling),
    });
  });
}

/** The renderer puts the shares of a request first, so only the metrics before any other can be written as those. */
function metricKeys(metrics: readonly unknown[]): Fields {
  const percentOf = (metric: unknown): number | undefined =>
    numberAt(metric, 'resource', 'target', 'averageUtilization');
  const firstOther = metrics.findIndex((metric) => percentOf(metric) === undefined);
  const shares = metrics.slice(0, firstOther < 0 ? undefined : firstOther);
  const providers = shares.map((metric) => ({
    type: at(metric, 'resource', 'name'),
    setpoint: Number(percentOf(metric)) / 100,
  }));
  const [first, second] = providers;
  const short =
    first?.type === 'cpu' && !second ? { setpoint: first.setpoint } : { metrics_providers: unlessEmpty(providers) };
  return { ...short, metrics: unlessEmpty(metrics.slice(shares.length)) };
}
