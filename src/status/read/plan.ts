import { UserError } from '../../errors.js';
import { ApiError, ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ListResult } from '../../kube/list.js';
import type { ResourceType } from '../../kube/resources.js';
import { groupKind, keyOf, RESOURCES } from '../../kube/resources.js';
import type { PassOptions } from '../../options.js';
import type { Pass } from '../../reconcile/pass.js';
import { planPass } from '../../reconcile/pass.js';
import type { Controls } from '../../reconcile/read/controls.js';
import { earlierControlsRefs } from '../../reconcile/read/controls.js';
import { baseKinds } from '../../reconcile/read/lists.js';
import { rowOf } from '../../wrappers/kinds.js';
import type { Selected } from '../select.js';
import { homeOf } from '../select.js';
import type { InstanceView } from '../view.js';
import { questionsOfViews, viewsOf } from '../view.js';
import { FEW_NAMESPACES, readControls } from './objects.js';
import type { Parts } from './parts.js';
import { PART_TIMEOUT_MS, within } from './parts.js';

// A pass stops at the first read that fails. Status plans from what it could read, and says what that leaves unknown.

export interface Plan {
  readonly pass: Pass;
  readonly views: ReadonlyMap<string, InstanceView>;
  readonly controls: Controls;
  /** A workload that the snapshot lacks is not in the cluster. */
  readonly knowsWorkloads: boolean;
  /** The first read that failed. With one, the steps may be wrong. */
  readonly error: string | undefined;
}

export interface PlanRequest extends PassOptions {
  readonly allNamespaces?: boolean | undefined;
  /** Without them, it is no error if the holds can't be read. */
  readonly showsHolds: boolean;
}

/** They decide only what is made along with a new instance. */
export const PREREQUISITES: readonly string[] = ['Namespace', 'RoleBinding', 'LimitRange'];

export async function readPlan(
  client: KubeClient,
  parts: Parts,
  selected: Selected,
  request: PlanRequest,
): Promise<Plan> {
  const { target, instances } = selected;
  let knowsWorkloads = true;
  let error: string | undefined;
  const lenient = lenientClient(client, selected, request.allNamespaces === true, (type, failure) => {
    const isWorkload = rowOf(type)?.wrap !== undefined;
    if (isWorkload || !isForbidden(failure)) parts.note(isWorkload ? 'workloads' : type.plural, failure);
    if (isWorkload) knowsWorkloads = false;
    if (!PREREQUISITES.includes(type.kind)) error ??= failure.message;
  });
  const options = {
    ...request,
    dryRun: true,
    cacheDir: undefined,
    isLenient: true,
    sharedCluster: true,
    tolerateUnmatched: true,
  };
  const read = (readsAll: boolean): Promise<Pass> =>
    planPass(lenient, { ...options, readsAll, alsoAsk: questionsOfViews });
  let pass = await read(false);
  // In edition 1 an instance that can't be rendered is still shown, and a pass that names it reads nothing of it.
  const shown = new Set(instances.flatMap(({ id, status }) => (status === 'ok' ? id : [])));
  if (
    !pass.sources.whole &&
    pass.planned.some(({ id, type, bundle }) => type === 'invalid' && !bundle && shown.has(id))
  )
    pass = await read(true);

  const { controls } = pass.input;
  const again = { target, now: controls.now, holds: true, autoscaling: true };
  return {
    pass,
    views: viewsOf(pass),
    controls: error !== undefined && request.showsHolds ? await readControls(client, parts, again) : controls,
    knowsWorkloads,
    error,
  };
}

function isForbidden(error: unknown): boolean {
  return error instanceof ApiError && error.isForbiddenByRbac;
}

/** What it can't read counts as absent. A team that may not list the cluster gets the lists of its own namespaces. */
function lenientClient(
  client: KubeClient,
  { target, instances }: Selected,
  allNamespaces: boolean,
  onFailure: (type: ResourceType, error: UserError) => void,
): KubeClient {
  const homes = [...new Set(instances.flatMap((loaded) => homeOf(loaded) ?? []))];
  const needed = new Set(baseKinds(target, {}).map(({ type }) => groupKind(type)));
  const missed = (type: ResourceType, error: unknown): undefined => {
    if (!(error instanceof UserError) || (error instanceof ConnectionError && rowOf(type)?.wrap)) throw error;
    onFailure(type, error);
  };
  const list: KubeClient['list'] = async (type, query, parse) => {
    try {
      return await client.list(type, query, parse);
    } catch (error) {
      const mayNarrow =
        query.namespace === undefined && !type.clusterScoped && type !== RESOURCES.Secret && !allNamespaces;
      if (isForbidden(error) && mayNarrow && homes.length <= FEW_NAMESPACES) {
        const namespaces = new Set(type === RESOURCES.ConfigMap ? [...homes, target.stateNamespace] : homes);
        return joined(
          await Promise.all(Array.from(namespaces, (namespace) => list(type, { ...query, namespace }, parse))),
        );
      }
      // The planner has its own way to do without the other kinds.
      const isAnswer = isForbidden(error) || (error instanceof ApiError && error.status === 404);
      if (isAnswer && !needed.has(groupKind(type))) throw error;
      return missed(type, error) ?? joined([]);
    }
  };
  // Holds are looked for where the tree may once have kept them, which a team need not be able to read.
  const optional = new Set(earlierControlsRefs(target).map(keyOf));
  const get: KubeClient['get'] = (ref) =>
    within(PART_TIMEOUT_MS.others, ref.type.plural, client.get(ref)).catch((error: unknown) =>
      isForbidden(error) && optional.has(keyOf(ref)) ? undefined : missed(ref.type, error),
    );
  return client.withReads({ get, list });
}

function joined<T>(lists: readonly ListResult<T>[]): ListResult<T> {
  return { items: lists.flatMap(({ items }) => items), resourceVersion: '' };
}
