import type { AnyConfig } from '../../config/instance.js';
import { isFrozenConfig } from '../../config/instance.js';
import { namespaceOf } from '../../format/frozen/names.js';
import { paastaSelectorLabels } from '../../format/label-keys.js';
import type { KubeClient } from '../../kube/client.js';
import { labelSelector } from '../../kube/selector.js';
import { OperationFailed } from '../failure.js';
import { assertMayReadNodes } from '../reach.js';
import { listReplicas } from '../read/objects.js';
import { PART_TIMEOUT_MS, Parts, within } from '../read/parts.js';
import { type MeshRequest, readMesh } from './read.js';
import { type MeshView, meshErrors, meshView } from './view.js';

export async function observeMesh(
  client: KubeClient,
  config: AnyConfig,
  request: Omit<MeshRequest, 'backends'>,
): Promise<{ mesh: MeshView; errors: string[] }> {
  if (!isFrozenConfig(config)) {
    throw new OperationFailed(
      `${config.id} is not in the mesh, which edition 2 doesn't have`,
      `"aldente status ${config.id}" shows its replicas.`,
    );
  }
  assertMayReadNodes(config, 'The mesh');
  if (!config.mesh.joined) {
    const problem = `${config.id} is not in the mesh: its registration ${config.mesh.registrations[0]} has no proxy_port`;
    throw new OperationFailed(problem, `Give it one in ${config.service}/smartstack.yaml.`);
  }
  const parts = new Parts();
  const scope = { namespace: namespaceOf(config), labelSelector: labelSelector(paastaSelectorLabels(config)) };
  const [reading, pods = []] = await Promise.all([
    readMesh(client, config, { ...request, backends: true }),
    parts.attempt('pods', within(PART_TIMEOUT_MS.pods, 'the pods', listReplicas(client, scope))),
  ]);
  const mesh = meshView(reading, pods, true);
  return { mesh, errors: [...parts.errors, ...meshErrors(config.id, mesh)] };
}
