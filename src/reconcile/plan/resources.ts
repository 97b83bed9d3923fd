import { isError } from '../../config/problem.js';
import type { PrimaryBundle } from '../../format/bundle.js';
import { PAASTA_LABEL } from '../../format/label-keys.js';
import type { KindResources, ResourceKind } from '../../format/resources.js';
import type { ObjectRef, ResourceType } from '../../kube/resources.js';
import { groupKind, groupOf, refTo } from '../../kube/resources.js';
import { textAt } from '../../values.js';
import { CustomResourceWrapper } from '../../wrappers/custom-resource.js';
import { keepMarkOf } from '../../wrappers/keep.js';
import { creation } from '../../wrappers/update.js';
import type { Snapshot } from '../read/snapshot.js';
import type { PlanContext, PlanInput } from './context.js';
import { prunes } from './context.js';
import { outsideNamespaces } from './obstacles.js';
import { keptStep, orphanDelete } from './orphans.js';
import { asOnePart } from './parts.js';
import { missingFromNamespace } from './prerequisites.js';
import { needingSecrets } from './secrets.js';
import type { Step } from './step.js';
import { invalid } from './step.js';

export function planResources({ kind, services }: KindResources, input: PlanInput): Step[] {
  const { selection, snapshot } = input;
  const listed = snapshot.listing(kind.type);
  if (listed && 'error' in listed && !listed.isUnserved)
    return [{ type: 'invalid', subject: 'resource', id: groupKind(kind.type), reason: listed.error.message }];
  if (!listed || whyInactive(kind, snapshot)) return [];
  const steps = services.flatMap(({ name, instances, problems }) => {
    const unexplained = problems.filter(
      (problem) => isError(problem) && !instances.some((loaded) => loaded.problems.includes(problem)),
    );
    const own = instances
      .filter((instance) => selection.includes(instance))
      .map((instance): Step => {
        const { id } = instance;
        if (instance.status === 'failed') return invalid('resource', id, instance.problems);
        if (instance.status === 'ok')
          return { ...needingSecrets(planResource(instance.bundle, kind.type, input)), problems: instance.problems };
        return {
          type: 'withheld',
          subject: 'resource',
          id,
          cause: 'not-deployed',
          reason: `Nothing to deploy: ${instance.reason}.`,
        };
      });
    return unexplained.length > 0 && selection.mayInclude(name)
      ? [invalid('resource', name, unexplained), ...own]
      : own;
  });
  return prunes(input) ? [...steps, ...planOrphanResources({ kind, services }, input)] : steps;
}

export function planResource(bundle: PrimaryBundle, type: ResourceType, context: PlanContext): Step {
  const { id, namespace, primary } = bundle;
  const about = { subject: 'resource', id, target: { type, namespace, name: primary.metadata.name }, bundle } as const;
  const change = { type: 'change', ...about, prerequisites: [], restarts: 0 } as const;
  const outside = outsideNamespaces([about.target], context.target);
  if (outside) return { type: 'withheld', ...about, ...outside };
  const found = context.snapshot.get(about.target);
  if (!found) {
    return {
      ...change,
      action: 'create',
      ...asOnePart('template', creation(about.target, primary)),
      prerequisites: missingFromNamespace(namespace, context),
    };
  }

  const live = new CustomResourceWrapper(found);
  const stranger = live.whyNotOf(id, context.target);
  if (stranger) {
    return {
      type: 'withheld',
      ...about,
      cause: 'stranger',
      reason: `${live} ${stranger}. Rename the instance, or delete that object.`,
    };
  }
  if (live.isTerminating) {
    return {
      type: 'withheld',
      ...about,
      cause: 'terminating',
      reason: `${live} is being deleted, and is made again once it has gone.`,
    };
  }
  const update = live.update(primary);
  if (update.writes.length === 0) {
    const labels = live.relabel(context.target);
    return labels.writes.length > 0
      ? { ...change, action: 'related', ...asOnePart('add', labels) }
      : { type: 'unchanged', ...about };
  }
  return {
    ...change,
    action: live.runsOtherCode(primary) ? 'new-code' : 'config-bounce',
    ...asOnePart('template', update),
  };
}

function planOrphanResources({ kind, services }: KindResources, context: PlanContext): Step[] {
  const byName = new Map(services.map((service) => [service.name, service]));
  const configured = new Set(services.flatMap(({ instances }) => instances.map(({ id }) => id)));
  return ownedResources(kind, context)
    .filter(({ id }) => !configured.has(id))
    .map((resource) => {
      const about = { subject: 'resource', id: resource.id, target: resource.ref } as const;
      if (keepMarkOf(resource.live)) return keptStep(about, [resource.live]);
      const orphan = { copies: [resource], objects: [resource.live], service: byName.get(resource.service) };
      return orphanDelete(about, resource.deepDelete([]), orphan);
    });
}

export function liveResources({ type, namespace }: ResourceKind, snapshot: Snapshot): CustomResourceWrapper[] {
  return snapshot
    .all(type)
    .flatMap((live) => (live.namespace === (namespace ?? live.namespace) ? new CustomResourceWrapper(live) : []));
}

/** A resource that was made from a file prefix which these settings lack is another run's. */
export function ownedResources(kind: ResourceKind, { snapshot, target }: PlanContext): CustomResourceWrapper[] {
  return liveResources(kind, snapshot).filter(
    (resource) => resource.isDeletableBy(target) && !resource.isTerminating && kind.eks.includes(resource.isEks),
  );
}

export function definitionOf({ type }: ResourceKind): ObjectRef {
  return refTo('CustomResourceDefinition', undefined, `${type.plural}.${groupOf(type.apiVersion)}`);
}

/** A kind is active if its CRD is there, and in edition 1 is labelled as meant for us. Otherwise this says how to make it so. */
export function whyInactive(kind: ResourceKind, snapshot: Snapshot): string | undefined {
  const ref = definitionOf(kind);
  if (!kind.needsLabelledCrd) {
    const listed = snapshot.listing(kind.type);
    return listed && 'error' in listed && listed.isUnserved ? `Install the CRD ${ref.name}.` : undefined;
  }
  const crd = snapshot.get(ref);
  if (textAt(crd?.spec, 'names', 'kind') !== kind.type.kind) return `Install the CRD ${ref.name}.`;
  return crd?.labels[PAASTA_LABEL.service] === undefined
    ? `Give the CRD ${ref.name} the label ${PAASTA_LABEL.service}.`
    : undefined;
}
