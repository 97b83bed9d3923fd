import type { Selection } from '../config/selector.js';
import { hasNoErrors } from '../config/service.js';
import { collisions } from '../format/collisions.js';
import { brokenDependencies } from '../format/dependencies.js';
import type { RenderedService } from '../format/render.js';
import { renderedIn } from '../format/render.js';
import type { PlanOptions } from '../options.js';
import type { Clock } from '../timing.js';
import { SYSTEM_CLOCK } from '../timing.js';
import type { PlanInput } from './plan/context.js';
import { NO_EVIDENCE } from './plan/evidence.js';
import { planSecrets, withPlannedSignatures } from './plan/secrets.js';
import { indexTree } from './plan/tree-index.js';
import { Controls } from './read/controls.js';
import type { Snapshot } from './read/snapshot.js';
import type { Sources } from './read/sources.js';
import { renderServices } from './read/tree.js';
import type { ZooKeeperPause } from './read/zookeeper.js';

/** Plans the secrets and renders the services. The snapshot must have the ConfigMaps, and all that secrets need. */
export async function inputFrom(
  {
    sources,
    selection,
    options,
    zooKeeper,
  }: {
    readonly sources: Sources;
    readonly selection: Selection;
    readonly options: PlanOptions & { readonly clock?: Clock | undefined };
    readonly zooKeeper?: Promise<ZooKeeperPause> | undefined;
  },
  snapshot: Snapshot,
  now: number = (options.clock ?? SYSTEM_CLOCK).now(),
): Promise<PlanInput> {
  const target = sources.run;
  const controls = new Controls(snapshot, target, now, await zooKeeper);
  const secrets =
    sources.secrets && planSecrets(sources.secrets, { target, snapshot, options, isAlone: !sources.parts.instances });
  const services = sources.parts.instances
    ? await renderServices(sources, withPlannedSignatures(controls, secrets, options))
    : undefined;
  return {
    target,
    snapshot,
    controls,
    options,
    selection,
    evidence: NO_EVIDENCE,
    secrets,
    resources: sources.resources,
    ...aboutServices(sources, services),
  };
}

/** What the planner must know of the rendered services as a whole. */
export function aboutServices(
  { whole }: Sources,
  services: readonly RenderedService[] | undefined,
): Pick<PlanInput, 'services' | 'allRendered' | 'collisions' | 'tree'> {
  return {
    services,
    tree: indexTree(services ?? [], whole),
    allRendered: whole && (services?.every(hasNoErrors) ?? false),
    collisions: new Map([
      ...(whole ? brokenDependencies(services ?? []) : []),
      ...collisions(renderedIn(services ?? [])),
    ]),
  };
}
