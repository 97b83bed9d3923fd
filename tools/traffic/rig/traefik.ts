import { onExit } from 'signal-exit';
import { UserError } from '../../../src/errors.js';
import { findOrInstall } from '../../cluster/conda.js';
import { Processes } from '../../cluster/processes.js';
import type { Cluster } from '../../cluster/start.js';
import { installGatewayApi } from './gateway-api.js';

/** The network namespace is ours, so the ports are free. */
export const ENTRY_POINT = { host: '127.0.0.1', port: 8000 };
export const METRICS_ADDRESS = '127.0.0.1:8082';

/** The folder that has the program. */
export async function findTraefik(): Promise<string> {
  const folder = await findOrInstall({ name: 'traefik', packages: ['traefik=3.7.1'], programs: ['traefik'] });
  if (folder !== undefined) return folder;
  throw new UserError('Traefik comes from conda-forge', 'Put micromamba, mamba or conda on the PATH.');
}

/** Serves the cluster's Ingresses and HTTPRoutes at `ENTRY_POINT`. It retries no request. */
export async function startTraefik(cluster: Cluster): Promise<Processes> {
  await installGatewayApi(cluster, ENTRY_POINT.port);
  const processes = new Processes(await findTraefik(), cluster.dir, false);
  onExit(() => void processes.kill());
  const flags = {
    'global.checknewversion': false,
    'global.sendanonymoususage': false,
    'entrypoints.web.address': `${ENTRY_POINT.host}:${ENTRY_POINT.port}`,
    'entrypoints.metrics.address': METRICS_ADDRESS,
    'metrics.prometheus.entrypoint': 'metrics',
    'providers.kubernetesgateway': true,
    'providers.kubernetesingress': true,
    'providers.providersthrottleduration': '100ms',
  };
  processes.start('traefik', flags, { KUBECONFIG: cluster.kubeconfig });
  return processes;
}
