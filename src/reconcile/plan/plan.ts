import { isError } from '../../config/problem.js';
import type { Target } from '../../config/target.js';
import { UserError } from '../../errors.js';
import { identityOf } from '../../format/identity.js';
import { APPLIED_TO } from '../../format/label-keys.js';
import type { RenderedService } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf } from '../../kube/resources.js';
import type { PlanInput } from './context.js';
import { planInstance } from './instance.js';
import { planInventory } from './inventory.js';
import { planNamespaceRecord } from './namespace-record.js';
import { planOrphans, prunes } from './orphans.js';
import { planNamespaces } from './prerequisites.js';
import { liveResources, planResources } from './resources.js';
import { awaitSiblingJobs } from './sibling-jobs.js';
import type { Step } from './step.js';
import { invalid } from './step.js';

/** This plans one service. The daemon passes a function that remembers the plans of services that haven't changed. */
export type ServicePlanner = (name: string, service: RenderedService | undefined, input: PlanInput) => readonly Step[];

/**
 * This gives what it takes to make the cluster match the tree, before any guard. The same input gives the same steps.
 */
export function plan(input: PlanInput, planOne: ServicePlanner = planService): Step[] {
  if (!input.options.sharedCluster) assertRightCluster(input.target, witnessesIn(input));
  const resources = input.resources?.flatMap((kind) => planResources(kind, input)) ?? [];
  return [...(input.secrets ?? []), ...planServices(input, planOne), ...resources];
}

function planServices(input: PlanInput, planOne: ServicePlanner): Step[] {
  if (!input.services) return [];
  const configured = new Map(input.services.map((service) => [service.name, service]));
  const names = new Set([...configured.keys(), ...(prunes(input) ? input.snapshot.services() : [])]);
  const steps = [...names].flatMap((name) => planOne(name, configured.get(name), input));
  // Services that share a namespace each ask for what it lacks.
  const shared = new Map(steps.flatMap((step) => (step.subject === 'cluster' ? [[step.id, step]] : [])));
  return [
    ...steps.filter(({ subject }) => subject !== 'cluster'),
    ...shared.values(),
    ...planInventory(steps, input),
    ...planNamespaceRecord(steps, input),
  ];
}

/**
 * This gives a service's instances, its orphans, and what its namespaces lack. `service` is `undefined` if it has left
 * the tree.
 */
export function planService(name: string, service: RenderedService | undefined, input: PlanInput): Step[] {
  const steps = service ? awaitSiblingJobs(planInstances(service, input), service) : [];
  return [...steps, ...(prunes(input) ? planOrphans(name, service, input) : []), ...planNamespaces(steps, input)];
}

function planInstances(service: RenderedService, input: PlanInput): Step[] {
  const { selection, snapshot, collisions } = input;
  if (service.instances.length === 0 && service.problems.some(isError)) {
    return selection.mayInclude(service.name) ? [invalid('instance', service.name, service.problems)] : [];
  }
  return service.instances
    .filter((instance) => selection.includes(instance))
    .map((instance): Step => {
      const { id, problems } = instance;
      const withheld = { type: 'withheld', subject: 'instance', id } as const;
      if (instance.status === 'failed') return invalid('instance', id, problems);
      if (instance.status === 'skipped') {
        const running = snapshot.copiesOf(id).length > 0 ? ' What is running is left as it is.' : '';
        return {
          ...withheld,
          problems,
          cause: 'not-deployed',
          reason: `Nothing to deploy: ${instance.reason}.${running}`,
        };
      }
      if (id !== instance.bundle.id) return { ...withheld, cause: 'alias', reason: `Read as ${instance.bundle.id}.` };
      const collision = collisions.get(id);
      if (collision) return invalid('instance', id, [...problems, collision]);
      const step = planInstance(instance.bundle, input);
      return problems.length > 0 ? { ...step, problems: [...problems, ...(step.problems ?? [])] } : step;
    });
}

function* witnessesIn({ snapshot, resources = [] }: PlanInput): Generator<LiveObject> {
  for (const { live } of snapshot.eachManagedWorkload()) yield live;
  for (const { kind } of resources)
    yield* liveResources(kind, snapshot).flatMap(({ isManaged, live }) => (isManaged ? live : []));
  // A tree may have nothing but manifests.
  for (const live of snapshot.eachLabelled()) if (live.annotations[APPLIED_TO] === keyOf(live)) yield live;
}

/**
 * A wrong kubeconfig must not put one cluster's services or secrets into another. The tree's own objects say which cluster
 * this is. Other trees may have their own names for it, so theirs count only where ours has nothing yet.
 */
export function assertRightCluster({ cluster, tree }: Target, managed: Iterable<LiveObject>): void {
  const [byOurTree, byOthers] = [new Set<string | undefined>(), new Set<string | undefined>()];
  for (const { labels } of managed) {
    const identity = identityOf(labels);
    const name = identity?.cluster ?? cluster;
    if (identity?.tree === tree && name === cluster) return;
    (identity?.tree === tree ? byOurTree : byOthers).add(name);
  }
  const names = byOurTree.size > 0 ? byOurTree : byOthers;
  if (names.size === 0 || names.has(cluster)) return;
  const whose = names === byOurTree && tree !== undefined ? `the objects of the tree ${tree}` : 'the managed workloads';
  throw new UserError(
    `This run is for cluster ${cluster}, but ${whose} here are labelled for ${[...names].sort().join(', ')}, and none for ${cluster}`,
    'Check --cluster and the kubeconfig. If they really share one Kubernetes cluster, give --shared-cluster.',
  );
}
