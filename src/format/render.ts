import type { LoadedInstance } from '../config/instance.js';
import { isFrozenConfig, isManifestsConfig } from '../config/instance.js';
import type { InstanceConfig } from '../config/paasta/instance.js';
import { collectProblems, dedupe, isError } from '../config/problem.js';
import { isNearMiss } from '../config/schema/explain.js';
import type { Service } from '../config/service.js';
import type { Problem } from '../results.js';
import type { Bundle } from './bundle.js';
import { withKeyProblems } from './edition2/keys.js';
import { renderManifests } from './edition2/manifests.js';
import { renderEdition2 } from './edition2/render.js';
import type { ClusterFacts } from './facts.js';
import { bundleOf } from './frozen/bundle.js';
import { withPitfalls } from './frozen/checks/pitfalls.js';
import { renderObjects } from './frozen/render.js';
import { adviseOnNamespaces, withoutNamespaces } from './namespace-limit.js';

/** An instance after rendering. The planner reads only its bundle. */
export type RenderedInstance =
  Exclude<LoadedInstance, { status: 'ok' }> | (Extract<LoadedInstance, { status: 'ok' }> & { readonly bundle: Bundle });

export interface RenderedService extends Omit<Service, 'instances'> {
  readonly instances: readonly RenderedInstance[];
  /** The signature ConfigMaps that rendering asked for. */
  readonly signatures: readonly { readonly namespace: string; readonly name: string }[];
}

export function renderService(service: Service, facts: ClusterFacts): RenderedService {
  const signatures: { namespace: string; name: string }[] = [];
  const noting: ClusterFacts = {
    signature: (namespace, name) => {
      signatures.push({ namespace, name });
      return facts.signature(namespace, name);
    },
    override: (id) => facts.override(id),
    isAutoscalingPaused: () => facts.isAutoscalingPaused(),
  };
  const instances = service.instances.map((instance) => renderInstance(instance, noting));
  return { ...service, instances, signatures };
}

/** With `advise`, the problems also have the warnings that only `validate` gives. */
export function renderInstance(loaded: LoadedInstance, facts: ClusterFacts, { advise = false } = {}): RenderedInstance {
  if (loaded.status !== 'ok') return withKeyProblems(loaded, advise);
  const { id, service, instance, config } = loaded;
  const problems = [...loaded.problems];
  const bundle = collectProblems(problems, () => {
    if (isManifestsConfig(config)) return renderManifests(withoutNamespaces(config, problems), problems);
    return isFrozenConfig(config)
      ? renderFrozen(config, facts, problems, advise)
      : renderEdition2(config, facts, problems, advise)?.bundle;
  });
  if (bundle && advise) problems.push(...adviseOnNamespaces(config, bundle));
  if (bundle && !problems.some(isError)) return { bundle, ...loaded, problems };
  return {
    id,
    service,
    instance,
    status: 'failed',
    problems: dedupe(problems),
    source: isFrozenConfig(config) ? undefined : config.source,
    image: isManifestsConfig(config) ? undefined : config.release.image,
  };
}

function renderFrozen(config: InstanceConfig, facts: ClusterFacts, problems: Problem[], advise: boolean): Bundle {
  const read = [...problems];
  const objects = renderObjects(config, facts, problems);
  if (advise && !problems.some(isError)) problems.splice(0, Infinity, ...withPitfalls(problems, read, objects));
  return bundleOf(objects);
}

/** Leaves out ids of four parts, which only repeat another instance. */
export function renderedIn(
  services: readonly Pick<RenderedService, 'instances'>[],
): Extract<RenderedInstance, { status: 'ok' }>[] {
  return services.flatMap(({ instances }) =>
    instances.filter((instance) => instance.status === 'ok').filter(({ id, bundle }) => id === bundle.id),
  );
}

export function bundlesIn(services: readonly RenderedService[]): Bundle[] {
  return renderedIn(services).map(({ bundle }) => bundle);
}

/** Whether an instance that could not be rendered asks for a `before_deploy`. Its error may be that the key is misspelt. */
export function hasBeforeDeploy({ source }: Extract<RenderedInstance, { status: 'failed' }>): boolean {
  return [...(source?.entries.keys() ?? [])].some(
    (key) => key === 'before_deploy' || isNearMiss(key, ['before_deploy']),
  );
}
