import { at, recordAt, unlessEmpty, without } from '../../../values.js';
import { defined } from '../../objects.js';
import type { Instance, InstanceContext } from '../trial.js';
import { absorbing } from './absorb.js';
import { withServices } from './expose.js';
import type { Related } from './related.js';
import { proposeRoute } from './route.js';
import { proposeAutoscaler } from './scaling.js';

// Makes the objects around a workload into keys of its instance, where the keys render exactly those objects.

export function withMembers(pods: Instance, related: Related, context: InstanceContext): Instance {
  const labelled = withObjectLabels(pods, related);
  const steps = [withServices, withAutoscaler, withBudget, withAccount];
  return steps.reduce((instance, step) => step(instance, related, context), labelled);
}

/** The labels that the workload shares with all of those objects are written once. */
function withObjectLabels(instance: Instance, related: Related): Instance {
  const { services, routes, autoscaler, budgets } = related;
  const ownRoutes = routes.filter((route) => services.some((service) => proposeRoute(route, service).length > 0));
  const others = [...services, ...ownRoutes, ...budgets, ...(autoscaler ? [autoscaler] : [])];
  const shared = Object.entries(instance.workload.metadata.labels ?? {}).filter(([key, value]) =>
    others.every((other) => at(other, 'metadata', 'labels', key) === value),
  );
  if (shared.length === 0) return instance;
  return { ...instance, keys: { ...instance.keys, object_labels: Object.fromEntries(shared) } };
}

function withAutoscaler(instance: Instance, { autoscaler, isRunning }: Related, context: InstanceContext): Instance {
  if (!autoscaler) return instance;
  const least = at(autoscaler, 'spec', 'minReplicas') ?? 1;
  const replicas = at(instance.workload, 'spec', 'replicas');
  if (replicas === 0) return instance;
  // What runs has been scaled. A file says how many replicas a new workload has.
  const start = isRunning ? least : replicas;
  const workload = { ...instance.workload, spec: { ...recordAt(instance.workload, 'spec'), replicas: start } };
  const absorbed = proposeAutoscaler(autoscaler, workload).flatMap(
    (keys) =>
      absorbing(
        { ...instance, workload },
        [autoscaler],
        { ...without(instance.keys, 'instances'), ...keys },
        context,
      ) ?? [],
  );
  return absorbed[0] ?? instance;
}

function withBudget(instance: Instance, { budgets: [budget] }: Related, context: InstanceContext): Instance {
  if (!budget) return instance;
  const keys = defined({
    disruption_budget: defined({
      name: budget.metadata.name === instance.workload.metadata.name ? undefined : budget.metadata.name,
      max_unavailable: at(budget, 'spec', 'maxUnavailable'),
      min_available: at(budget, 'spec', 'minAvailable'),
    }),
    unhealthy_pod_eviction_policy: at(budget, 'spec', 'unhealthyPodEvictionPolicy'),
  });
  return absorbing(instance, [budget], { ...instance.keys, ...keys }, context) ?? instance;
}

function withAccount(instance: Instance, { account, isAccountShared }: Related, context: InstanceContext): Instance {
  if (!account) return instance;
  const { name, labels = {}, annotations } = account.metadata;
  const common = Object.entries(recordAt(instance.keys, 'object_labels'));
  // Instances that share an account must agree on it, whatever becomes of their own labels.
  const hasCommon = !isAccountShared && common.length > 0 && common.every(([key, value]) => labels[key] === value);
  const settings = defined({
    object_labels: hasCommon || undefined,
    labels: unlessEmpty(without(labels, ...(hasCommon ? common.map(([key]) => key) : []))),
    annotations,
    mount_token: at(account, 'automountServiceAccountToken'),
  });
  const keys = {
    ...without(instance.keys, 'service_account_name'),
    service_account: unlessEmpty(settings) ? { name, ...settings } : name,
  };
  return absorbing(instance, [account], keys, context) ?? instance;
}
