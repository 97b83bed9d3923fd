import { isError } from '../../config/problem.js';
import type { Target } from '../../config/target.js';
import { UserError } from '../../errors.js';
import { identityOf } from '../../format/identity.js';
import { APPLIED_TO } from '../../format/label-keys.js';
import type { RenderedInstance, RenderedService } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf } from '../../kube/resources.js';
import { extend } from '../../values.js';
import { signatureRefOf } from '../../wrappers/secret.js';
import { awaitCanaries } from './canary/siblings.js';
import { withConfigRestarts } from './config-restarts.js';
import type { FamilyContext, PlanInput, ServiceContext } from './context.js';
import { prunes } from './context.js';
import { awaitDependencies } from './depends-on.js';
import type { ServiceDeploy } from './deploy.js';
import {
  advanceService,
  bundlesByName,
  planPinned,
  servicesWithActiveRecords,
  unlessManifestsRejected,
  unlessRejected,
  wayBack,
  withDeploy,
  withTrials,
} from './deploy.js';
import type { Question } from './evidence.js';
import { holdOn } from './hold.js';
import { planInstance } from './instance.js';
import { planInventory } from './inventory.js';
import { awaitMigrations } from './migrations.js';
import { planNamespaceRecord } from './namespace-record.js';
import { planOrphans } from './orphans.js';
import { planNamespaces } from './prerequisites.js';
import { liveResources, planResources } from './resources.js';
import { withScales } from './scale.js';
import { withPlannedSignatures } from './secrets.js';
import type { Step } from './step.js';
import { invalid } from './step.js';
import { withWaysBack } from './tree-index.js';

/** Plans one service. The memo passes a function that remembers the plans of services that haven't changed. */
export type ServicePlanner = (name: string, service: RenderedService | undefined) => readonly Step[];

/** What it takes to make the cluster match the tree, before any guard. The same input gives the same steps. */
export function plan(
  input: PlanInput,
  planOne: ServicePlanner = (name, service) => planService(name, service, serviceContextOf(input)),
): Step[] {
  if (!input.options.sharedCluster) assertRightCluster(input.target, witnessesIn(input));
  const resources = input.resources?.flatMap((kind) => planResources(kind, input)) ?? [];
  return [...(input.secrets ?? []), ...planServices(input, planOne), ...resources];
}

function planServices(input: PlanInput, planOne: ServicePlanner): Step[] {
  if (!input.services) return [];
  const configured = new Map(input.services.map((service) => [service.name, service]));
  const departed = prunes(input) ? [...input.snapshot.services(), ...servicesWithActiveRecords(input)] : [];
  const names = new Set([...configured.keys(), ...departed]);
  const steps = [...names].flatMap((name) => planOne(name, configured.get(name)));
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
 * A service's instances, its orphans, and what its namespaces lack. `service` is `undefined` if it has left the tree.
 */
export function planService(name: string, rendered: RenderedService | undefined, outer: ServiceContext): Step[] {
  const asked: Question[] = [];
  const noting = { ...outer, evidence: outer.evidence.noting(asked) };
  const configured = rendered && withScales(withConfigRestarts(rendered, noting), noting);
  const deploy = advanceService(name, configured, noting);
  const service = configured && withTrials(configured, deploy, noting);
  const family = bundlesByName(service);
  for (const [instance, { bundle, isOver }] of deploy?.aims ?? []) if (!isOver) family.set(instance, bundle);
  const bundles = [...family.values()];
  const context = extend(noting, { service, family: bundles, tree: withWaysBack(outer.tree, bundles) });

  const planned = service
    ? awaitDependencies(
        awaitCanaries(
          awaitMigrations(unlessManifestsRejected(planInstances(service, context, deploy), deploy, context), context),
          context,
        ),
        context,
      )
    : [];
  const steps = [...planned, ...(prunes(context) ? planOrphans(name, context) : [])];
  const [first, ...others] = [...withDeploy(steps, name, deploy, context), ...planNamespaces(planned, context)];
  if (!first) return [];
  return [asked.length > 0 ? { ...first, questions: [...(first.questions ?? []), ...asked] } : first, ...others];
}

export function serviceContextOf(input: PlanInput): ServiceContext {
  const { target, snapshot, options, tree, allRendered, evidence, selection, controls, collisions, secrets } = input;
  return {
    ...{ target, snapshot, options, tree, allRendered, evidence, selection },
    now: controls.now,
    collisionOf: (id) => collisions.get(id),
    scaleOf: (id) => controls.scale(id)?.replicas,
    isHeld: (id) => holdOn(id, input) !== undefined,
    signatureOf: (secret) => {
      const { namespace = '', name } = signatureRefOf(secret);
      return withPlannedSignatures(controls, secrets, options).signature(namespace, name);
    },
  };
}

function planInstances(service: RenderedService, context: FamilyContext, deploy: ServiceDeploy | undefined): Step[] {
  const { selection, options } = context;
  if (options.onlyGoesBack) {
    const aims = [...(deploy?.aims.values() ?? [])].filter(({ bundle }) => selection.includes(bundle));
    return aims.map((aim) => wayBack(aim, context) ?? planInstance(aim.bundle, context));
  }
  if (service.instances.length === 0 && service.problems.some(isError)) {
    const waysBack = [...(deploy?.aims.values() ?? [])].flatMap((aim) => wayBack(aim, context) ?? []);
    return selection.mayInclude(service.name) ? [invalid('instance', service.name, service.problems), ...waysBack] : [];
  }
  return service.instances.flatMap((instance) => {
    const aim = deploy?.aims.get(instance.instance);
    // An instance goes back with a sibling that the run names, even if it is not named itself.
    if (!selection.includes(instance))
      return (aim && selection.mayInclude(service.name) && wayBack(aim, context)) || [];
    const step = planConfigured(instance, context);
    return aim ? planPinned(step, aim, context) : unlessRejected(step, deploy);
  });
}

function planConfigured(instance: RenderedInstance, context: FamilyContext): Step {
  const { id, problems } = instance;
  const withheld = { type: 'withheld', subject: 'instance', id } as const;
  if (instance.status === 'failed') return invalid('instance', id, problems);
  if (instance.status === 'skipped') {
    const running = context.snapshot.copiesOf(id).length > 0 ? ' What is running is left as it is.' : '';
    return { ...withheld, problems, cause: 'not-deployed', reason: `Nothing to deploy: ${instance.reason}.${running}` };
  }
  if (id !== instance.bundle.id) return { ...withheld, cause: 'alias', reason: `Read as ${instance.bundle.id}.` };
  const collision = context.collisionOf(id);
  if (collision) return invalid('instance', id, [...problems, collision]);
  const step = planInstance(instance.bundle, context);
  return problems.length > 0 ? { ...step, problems: [...problems, ...(step.problems ?? [])] } : step;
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
