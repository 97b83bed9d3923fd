import { isFrozenConfig } from '../../config/instance.js';
import type { KubeClient } from '../../kube/client.js';
import { getLive } from '../../kube/live.js';
import { refTo } from '../../kube/resources.js';
import type { DocumentName } from '../documents/envelope.js';
import { type MeshRequest, readMesh } from '../mesh/read.js';
import { meshErrors, meshView } from '../mesh/view.js';
import type { Observation } from '../observation.js';
import type { Planned } from '../planned.js';
import { DetailReader } from './details.js';
import { observe } from './observe.js';
import type { Parts } from './parts.js';

export interface DetailRequest {
  readonly document: DocumentName;
  readonly verbose: number;
  /** Without it, no proxy is asked. */
  readonly mesh?: Omit<MeshRequest, 'backends'> | undefined;
}

const MOST_LOG_LINES = 100_000;

/** Reads what that document needs at that verbosity, and no more. */
export async function observeInstance(
  client: KubeClient,
  parts: Parts,
  planned: Planned,
  { document, verbose, mesh: meshRequest }: DetailRequest,
): Promise<Observation> {
  const { wanted, now } = planned;
  const { config } = wanted;
  const hpaName = document === 'summary' || (document === 'status' && verbose >= 2) ? wanted.hpa : undefined;
  const hpaRef =
    hpaName === undefined ? undefined : refTo('HorizontalPodAutoscaler', wanted.workload.namespace, hpaName);
  const [[found = planned], hpa] = await Promise.all([
    observe(client, parts, [planned], document !== 'bounce'),
    hpaRef && parts.timed('the HPA', getLive(client, hpaRef).then(orNull)),
  ]);
  const { pods } = found;

  const reader = new DetailReader(client, parts, now);
  const inDetail = document === 'status' || verbose >= 1;
  const detailed = inDetail ? (pods ?? []) : [];
  // The mesh and the hosts' names come from Nodes, which are outside any namespace.
  const readsNodes = config.namespaces === undefined;
  const wantsMesh = meshRequest && readsNodes && isFrozenConfig(config) && config.mesh.joined && document !== 'bounce';
  const [details, hostnames, reading] = await Promise.all([
    reader.details(detailed, verbose < 2 ? 0 : Math.min(10 ** (verbose - 1), MOST_LOG_LINES)),
    document === 'summary' && readsNodes && config.edition === 1 ? reader.hostnames(detailed) : undefined,
    wantsMesh ? parts.attempt('the mesh', readMesh(client, config, { ...meshRequest, backends: inDetail })) : undefined,
  ]);
  const mesh = reading && meshView(reading, pods ?? [], inDetail);
  const errors = [...parts.errors, ...(mesh ? meshErrors(config.id, mesh) : [])];
  return { ...found, hpa, details, hostnames, mesh, errors };
}

function orNull<T>(value: T | undefined): T | null {
  return value ?? null;
}
