// The routes of PaaSTA's API that `paasta status` and its deploy tools read, with the statuses that they expect.

import { otherTypeOf } from '../../config/paasta/other-types.js';
import { expectedCount } from '../../status/counts.js';
import type { DocumentName } from '../../status/documents/envelope.js';
import { documentOf } from '../../status/documents/envelope.js';
import { meshPart } from '../../status/documents/mesh.js';
import { OperationFailed } from '../../status/failure.js';
import { isScheduled } from '../../status/glance.js';
import { manifestsStatus } from '../../status/manifests.js';
import { observeMesh } from '../../status/mesh/instance.js';
import { errorMessageOf } from '../../status/observation.js';
import { plannedOf } from '../../status/planned.js';
import { observeInstance } from '../../status/read/instance.js';
import { Parts } from '../../status/read/parts.js';
import { assertUsable, manifestsOf, wantedOf } from '../../status/select.js';
import { findIn } from './find.js';
import type { Asked } from './request.js';
import { HttpError, notRead } from './request.js';

/** Each level has ten times the lines of each log. */
const MOST_VERBOSE = 4;
const MESH_PATIENCE_MS = 30_000;
/** PaaSTA's deploy tools ask again after this status. */
const TRY_AGAIN = 599;

export const PAASTA_ROUTES = ['status', 'bounce_status', 'mesh_status', 'autoscaler'];

/** PaaSTA's client throws at a null that its schema doesn't allow, and reads an absent field as `None`. Lists keep theirs. */
export function withoutNulls(_key: string, value: unknown): unknown {
  return value ?? undefined;
}

/** `undefined` is a 204. */
export async function paasta(
  asked: Asked,
  service: string,
  instance: string,
  route: string,
): Promise<object | undefined> {
  const [board, another] = asked.boards;
  if (!board || another) throw new HttpError(400, 'Several clusters are served here', 'Name one with cluster=.');
  const { picture, cluster, condition } = board;
  const isBounce = route === 'bounce_status';
  // These clients can't mark an answer as stale, and a deploy tool would take an old one for the end of its bounce.
  if (!picture || condition.state === 'stale')
    throw isBounce ? new HttpError(TRY_AGAIN, notRead(board).message) : notRead(board);

  const id = `${service}.${instance}`;
  const found = findIn(picture, service);
  const loaded = found?.selected.instances.find((each) => each.id === id);
  if (!found || !loaded) {
    if (found?.selected.errors.length) throw new HttpError(500, found.selected.errors.join('\n'));
    if (found?.hidden) throw new HttpError(403, `The namespaces of ${service} may not all be read.`);
    const type = otherTypeOf(picture.standing.pass.sources.root, cluster, { service, instance });
    if (type !== undefined && isBounce) return undefined;
    const unknown = `No instance named '${id}' has been configured to run in the ${cluster} cluster`;
    throw new HttpError(
      404,
      type === undefined ? unknown : `${id} is a ${type} instance, which has no such document here.`,
    );
  }

  const { client, selected, plan } = found;
  await failingWith(loaded.status === 'skipped' ? 404 : 500, async () => assertUsable(selected.target, loaded));
  const [wanted, bundle] = [wantedOf(loaded), manifestsOf(loaded)];
  if (!wanted) {
    if (isBounce) return undefined;
    if (bundle && route === 'status') return manifestsStatus(bundle, plan);
    throw new HttpError(404, `${id} has no workload, and so no such document.`);
  }
  const planned = plannedOf(plan, wanted, asked.toggle('all_namespaces', false));
  const mesh = { root: selected.root, deadline: Date.now() + MESH_PATIENCE_MS };
  const wantsEnvoy = asked.toggle('include_envoy', true);

  if (route === 'autoscaler') {
    const desired = expectedCount(planned);
    return {
      desired_instances: desired,
      calculated_instances: (wanted.isAutoscaled && planned.workload?.replicas) || desired,
    };
  }
  if (route === 'mesh_status') {
    if (!wantsEnvoy) throw new HttpError(405, 'No mesh is asked for', 'Leave out include_envoy.');
    const reading = await failingWith(405, () => observeMesh(client, wanted.config, mesh));
    return { service, instance, ...meshPart(reading.mesh), error_message: errorMessageOf(reading.errors) };
  }
  if (isBounce && isScheduled(planned)) return undefined;
  const document: DocumentName = isBounce ? 'bounce' : asked.toggle('new', false) ? 'status' : 'summary';
  const seen = await observeInstance(client, new Parts(), planned, {
    document,
    verbose: asked.number('verbose', 0, MOST_VERBOSE),
    mesh: document === 'status' || wantsEnvoy ? mesh : undefined,
  });
  return failingWith(404, async () => documentOf(seen, document));
}

async function failingWith<T>(status: number, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw error instanceof OperationFailed ? new HttpError(status, error.message) : error;
  }
}
