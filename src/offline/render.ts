import type { LoadedInstance } from '../config/instance.js';
import { isFrozenConfig } from '../config/instance.js';
import { describeProblem, isError } from '../config/problem.js';
import { Selection } from '../config/selector.js';
import type { Tree } from '../config/tree.js';
import type { Bundle } from '../format/bundle.js';
import { objectsOf } from '../format/bundle.js';
import { collisions } from '../format/collisions.js';
import { brokenDependencies } from '../format/dependencies.js';
import type { ClusterFacts } from '../format/facts.js';
import { EMPTY_CLUSTER } from '../format/facts.js';
import { asPaastaSends } from '../format/frozen/null-pool.js';
import { renderedIn, renderInstance } from '../format/render.js';
import type { RenderedResource } from '../format/resources.js';
import type { RenderOptions, SelectOptions } from '../options.js';
import type { SourceOptions, Sources } from '../reconcile/read/sources.js';
import { readSelected, renderServices } from '../reconcile/read/tree.js';
import type { Listing, Problem, Rendering } from '../results.js';
import { byCodePoint } from '../values.js';
import { refsOf } from '../wrappers/secret.js';

/** In edition 2 the custom resources count too, since they are part of every pass. */
export function instancesIn({
  run,
  services,
  resources = [],
}: Tree & Pick<Sources, 'resources'>): (LoadedInstance | RenderedResource)[] {
  const all = [...services, ...(run.edition === 2 ? resources.flatMap((kind) => kind.services) : [])];
  return all.flatMap(({ instances }): readonly (LoadedInstance | RenderedResource)[] => instances);
}

export async function listInstances(options: SourceOptions): Promise<Listing<LoadedInstance> & { tree: Sources }> {
  const selection = new Selection(options.selectors ?? []);
  const tree = await readSelected(options, selection);
  const services = tree.services.filter(({ name }) => selection.mayInclude(name));
  const instances = services.flatMap((service) => service.instances).filter((instance) => selection.includes(instance));
  return {
    tree,
    instances: instances.sort((left, right) => byCodePoint(left.id, right.id)),
    problems: [...tree.problems, ...services.flatMap(({ problems }) => problems)],
  };
}

/** The instances, and the custom resources that a pass over them would include. */
export async function listWithResources(
  options: SelectOptions,
): Promise<Listing<LoadedInstance | RenderedResource> & { tree: Sources }> {
  const selection = new Selection(options.selectors ?? []);
  const { tree, problems } = await listInstances(options);
  const ofResources = (tree.resources ?? [])
    .flatMap(({ services }) => services)
    .filter(({ name }) => selection.mayInclude(name));
  return {
    tree,
    instances: instancesIn(tree)
      .filter((instance) => selection.includes(instance))
      .sort((left, right) => byCodePoint(left.id, right.id)),
    problems: [...problems, ...ofResources.flatMap((service) => service.problems)],
  };
}

export function factsFrom(signatures: RenderOptions['signatures']): ClusterFacts {
  const known = new Map(Object.entries(signatures ?? {}));
  return { ...EMPTY_CLUSTER, signature: (namespace, name) => known.get(`${namespace}/${name}`) };
}

export async function renderInstances(options: RenderOptions): Promise<Listing<Rendering>> {
  const { tree, instances, problems } = await listWithResources(options);
  const facts = factsOf([tree], options);
  const obstacles = tree.run.edition === 2 ? await obstaclesIn(tree, facts) : undefined;
  return {
    problems,
    instances: instances.map((loaded): Rendering => {
      const instance = loaded.status === 'ok' && 'config' in loaded ? renderInstance(loaded, facts) : loaded;
      const { id } = instance;
      const problems = [
        ...instance.problems,
        ...(instance.status === 'ok' ? (obstacles?.(instance.bundle) ?? []) : []),
      ];
      if (instance.status === 'skipped') return { id, problems, skipped: instance.reason };
      if (instance.status === 'failed' || problems.some(isError))
        return { id, problems, error: problems.filter(isError).map(describeProblem).join('\n') };
      const config = 'config' in instance ? instance.config : undefined;
      const objects = objectsOf(instance.bundle).map((object) =>
        config && isFrozenConfig(config) ? asPaastaSends(config, object) : object,
      );
      // As they would be sent: plain numbers, and nothing undefined.
      return { id, problems, objects: objects.map((object) => JSON.parse(JSON.stringify(object))) };
    }),
  };
}

/**
 * Finds what keeps a pass from deploying a bundle as it is rendered: a name that two want, a dependency that can't be
 * met, or a secret with no value.
 */
async function obstaclesIn(tree: Sources, facts: ClusterFacts): Promise<(bundle: Bundle) => Problem[]> {
  const services = await renderServices(tree, facts);
  const clashes = new Map([...(tree.whole ? brokenDependencies(services) : []), ...collisions(renderedIn(services))]);
  const missing = new Map(tree.secrets?.failures.map(({ id, problems }) => [id, problems]));
  return ({ id, needs }) => [clashes.get(id) ?? [], ...needs.secrets.map((secret) => missing.get(secret) ?? [])].flat();
}

/** A signature comes from the latest version of the tree that has the secret, and otherwise from `signatures`. */
export function factsOf(versions: readonly (Sources | undefined)[], { signatures }: RenderOptions): ClusterFacts {
  const inFiles = versions
    .flatMap((sources) => sources?.secrets?.secrets ?? [])
    .map((secret) => [`${secret.namespace}/${refsOf(secret).signature.name}`, secret.signature]);
  return factsFrom({ ...signatures, ...Object.fromEntries(inFiles) });
}
