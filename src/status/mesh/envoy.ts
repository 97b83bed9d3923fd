import * as z from 'zod';
import { UserError } from '../../errors.js';
import { jsonOf } from '../../values.js';
import type { Answer, EnvoyBackend } from './backends.js';

// Envoy leaves out a field that has its type's default. A host on a Unix socket has no `socket_address`.
const Host = z.object({
  address: z
    .object({ socket_address: z.object({ address: z.string(), port_value: z.number().default(0) }).optional() })
    .optional(),
  health_status: z
    .object({
      eds_health_status: z.string().default('UNKNOWN'),
      failed_active_health_check: z.boolean().default(false),
      failed_outlier_check: z.boolean().default(false),
    })
    .prefault({}),
  weight: z.number().default(0),
});

const Cluster = z.object({ name: z.string(), host_statuses: z.array(Host).default([]) });
const Clusters = z.object({ cluster_statuses: z.array(Cluster) });

const CASPER_CLUSTER = /^spectre\..*\.egress_cluster$/;

export function parseEnvoy(body: string, registration: string): Answer {
  const parsed = Clusters.safeParse(jsonOf(body));
  if (!parsed.success) throw new UserError("did not answer with Envoy's clusters as JSON");
  const backendsIn = (isWanted: (name: string) => boolean): EnvoyBackend[] =>
    parsed.data.cluster_statuses
      .filter(({ name }) => isWanted(name))
      .flatMap(({ host_statuses }) => host_statuses.flatMap(backendOf));

  const own = `${registration}.egress_cluster`;
  const all = backendsIn((name) => name === own);
  const casper = new Set(CASPER_CLUSTER.test(own) ? [] : backendsIn((name) => CASPER_CLUSTER.test(name)).map(endpoint));
  const backends = all.filter((backend) => !casper.has(endpoint(backend)));
  return { backends, throughCasper: backends.length < all.length };
}

function backendOf({ address, health_status, weight }: z.infer<typeof Host>): EnvoyBackend[] {
  if (address?.socket_address === undefined) return [];
  const { address: ip, port_value: port } = address.socket_address;
  const health = health_status.eds_health_status;
  // Envoy's own checks leave `eds_health_status` as service discovery gave it.
  const ejectedBy = health_status.failed_active_health_check
    ? 'health check'
    : health_status.failed_outlier_check
      ? 'outlier detection'
      : undefined;
  return [{ proxy: 'envoy', ip, port, health, running: health === 'HEALTHY' && !ejectedBy, weight, ejectedBy }];
}

function endpoint({ ip, port }: EnvoyBackend): string {
  return `${ip}:${port}`;
}
