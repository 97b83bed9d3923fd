// The stage of a sequence of order, with a Gateway's controller, Prometheus and the rules of canaries.
import type { Json } from '../../api.js';
import type { TestCluster } from '../../cluster.js';
import { pathTo } from '../live.js';
import { type Config, imageFor } from '../order/config.js';
import { commit, type Stage, setStage, TICK_MS } from '../order/stage.js';
import { CHECKS, type Silences, startPrometheus } from './prometheus.js';
import { CanaryReferee } from './rules.js';
import { Timeline } from './timeline.js';

export interface CanaryStage extends Stage {
  readonly timeline: Timeline;
  readonly silences: Silences;
  readonly canaries: CanaryReferee;
}

function configOf({ steps, hasChecks, hasAfterDeploy, ...drawn }: Json): Config {
  return {
    ...{ image: imageFor(0, 'works'), folder: 'shop', key: 'web', workload: 'Deployment', bounce: 'rolling' },
    ...{ portNumber: 8080, servicePort: 80, isHeadless: false, path: '/' },
    ...drawn,
    keys: {
      canary: steps,
      checks: hasChecks ? CHECKS : undefined,
      after_deploy: hasAfterDeploy ? 'smoke' : undefined,
      // A route is split only over a Service that selects by the Deployment's own selector.
      selector: drawn.isServiceManifest ? { role: 'web' } : undefined,
    },
  };
}

/** The first version is committed. */
export async function setCanaryStage(cluster: TestCluster, first: Json, count: Stage['count']): Promise<CanaryStage> {
  const config = configOf(first);
  const stage = await setStage(cluster, config, count);
  const silences: Silences = new Map();
  const timeline = new Timeline(stage);
  const canaries = new CanaryReferee(stage, timeline, silences);
  stage.referee.rules.push(...canaries.rules);
  commit(stage, { ...config, settings: { prometheus: { url: await startPrometheus(stage, silences) } } });
  const tick = async () => {
    const havePodsChanged = await stage.controllers.tick();
    const haveRoutesChanged = await stage.controllers.inTurn(() => acceptRoutes(stage));
    stage.skip(TICK_MS);
    return havePodsChanged || haveRoutesChanged;
  };
  return { ...stage, tick, timeline, silences, canaries };
}

/** Says whether any was new. */
async function acceptRoutes({ live }: Stage): Promise<boolean> {
  const routes = (await live.list(['HTTPRoute'])).filter(
    ({ metadata, status }) => status?.parents[0].conditions[0].observedGeneration !== metadata.generation,
  );
  for (const route of routes) {
    const observedGeneration = route.metadata.generation;
    const conditions = ['Accepted', 'ResolvedRefs'].map((type) => ({ type, status: 'True', observedGeneration }));
    const parents = [{ parentRef: route.spec.parentRefs[0], conditions }];
    await live.api('PATCH', `${pathTo(route)}/status`, { status: { parents } });
  }
  return routes.length > 0;
}
