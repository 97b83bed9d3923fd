import type { KubeClient } from '../../kube/client.js';
import { getLive } from '../../kube/live.js';
import type { ObjectRef } from '../../kube/resources.js';
import type { Clock } from '../../timing.js';
import { listAt, numberAt } from '../../values.js';

/** Proxies take changes in batches, and then need a moment to load them. */
const PAUSE_MS = 2000;
const POLLING_MS = 250;
/** How long a Gateway's controller gets to report on a route, if it has done so before, and if none ever has. */
const PATIENCE_MS = { known: 30_000, unknown: 3000 };

/** Gives controllers and proxies time to act on an object that was just written. Only a Gateway's says when it has. */
export async function pauseAfter(
  client: KubeClient,
  ref: ObjectRef,
  clock: Clock,
  signal: AbortSignal | undefined,
): Promise<void> {
  for (let waited = 0; ref.type.kind === 'HTTPRoute' && !signal?.aborted; waited += POLLING_MS) {
    const route = await getLive(client, ref);
    const seen = listAt(route?.status, 'parents')
      .flatMap((parent) => listAt(parent, 'conditions'))
      .flatMap((condition) => numberAt(condition, 'observedGeneration') ?? []);
    if (!route || seen.includes(route.generation) || waited >= PATIENCE_MS[seen.length > 0 ? 'known' : 'unknown'])
      break;
    await clock.sleep(POLLING_MS, signal);
  }
  await clock.sleep(PAUSE_MS, signal);
}
