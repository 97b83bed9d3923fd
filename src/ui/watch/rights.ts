import PQueue from 'p-queue';
import type { Target } from '../../config/target.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import { RESOURCES } from '../../kube/resources.js';
import { queriesInScope } from '../../kube/scope.js';
import type { ListSource } from '../../reconcile/read/lists.js';
import { PREREQUISITES } from '../../status/read/plan.js';
import { rowOf } from '../../wrappers/kinds.js';

const PROBES_AT_ONCE = 16;

/** What an account lacks. */
export interface Limits {
  /** The only namespaces whose workloads it may read. */
  readonly namespaces?: readonly string[] | undefined;
  /** A refused list that a plan needs, so that nothing is said of the next pass. */
  readonly planError?: string | undefined;
  readonly lacksWorkloads?: boolean | undefined;
}

export interface Rights extends Limits {
  /** Those that it may make. */
  readonly lists: readonly ListSource[];
}

/** Tries each list. Throws the refusal if Deployments may be read neither in the whole cluster nor in any home of an instance. */
export async function findRights(
  client: KubeClient,
  lists: readonly ListSource[],
  { stateNamespace }: Target,
  readHomes: () => readonly string[],
): Promise<Rights> {
  const queue = new PQueue({ concurrency: PROBES_AT_ONCE });
  const refusalOf = ({ type, query }: ListSource): Promise<ApiError | undefined> =>
    queue.add(async () => {
      try {
        await client.list(
          type,
          { namespace: query.namespace, fieldSelector: query.fieldSelector, metadataOnly: true, first: 1 },
          () => true,
        );
        return undefined;
      } catch (error) {
        if (error instanceof ApiError && error.isForbiddenByRbac) return error;
        queue.clear();
        throw error;
      }
    });
  const inWorkloads = (namespace?: string): Promise<ApiError | undefined> =>
    refusalOf({ type: RESOURCES.Deployment, query: { namespace } });

  let namespaces: string[] | undefined;
  const refusal = await inWorkloads();
  if (refusal) {
    const homes = readHomes();
    const refusals = await Promise.all(homes.map(inWorkloads));
    namespaces = homes.filter((_, index) => !refusals[index]);
    if (namespaces.length === 0) throw refusals[0] ?? refusal;
  }

  const narrowed = lists.flatMap((list) => {
    const within = namespaces && (list.type === RESOURCES.ConfigMap ? [...namespaces, stateNamespace] : namespaces);
    const scope = { ...client.scope, namespaces: within };
    return queriesInScope(scope, list.type, list.query).map((query) => ({ ...list, query }));
  });
  const refusals = await Promise.all(narrowed.map(refusalOf));
  const missed = narrowed.flatMap(({ type }, index) => (refusals[index] ? { type, error: refusals[index] } : []));
  return {
    namespaces,
    lists: narrowed.filter((_, index) => !refusals[index]),
    planError: missed.find(({ type }) => !PREREQUISITES.includes(type.kind))?.error.message,
    lacksWorkloads: missed.some(({ type }) => rowOf(type)?.wrap),
  };
}
