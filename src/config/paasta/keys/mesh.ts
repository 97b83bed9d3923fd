// Only `aldente mesh` and `aldente status` read these. Rendering never does.
import * as z from 'zod';
import { defineKeys, type Kit } from '../../schema/kit.js';
import * as t from '../../schema/types.js';

export const meshSettingKeys = (kit: Kit) => ({
  mesh_proxy: t.oneOf('envoy', 'haproxy').default('envoy').describe('The proxy that is asked for mesh status.'),
  mesh_timeout_seconds: t
    .amount(0.01, 60)
    .optional()
    .describe("The time limit for each of a proxy's answers. Default: 3 for Envoy, 1 for HAProxy."),
  mesh_reverse_dns: kit.flag.default(true).describe("Look up the host names of Envoy's backends."),
  envoy_admin_endpoint_format: t.string
    .default('http://{host:s}:{port:d}/{endpoint:s}')
    .describe("The URL of a node's Envoy admin endpoint."),
  envoy_admin_port: t
    .whole(1, 65_535)
    .optional()
    .describe('The port of that endpoint. Default: that of `envoy_admin_domain_name`.'),
  envoy_admin_domain_name: t.string.default('envoy-admin').describe("That port's name in `/etc/services`."),
  synapse_haproxy_url_format: t.string
    .default('http://{host:s}:{port:d}/;csv;norefresh;scope={scope:s}')
    .describe("The URL of a node's HAProxy statistics."),
  synapse_port: kit.either(t.whole(1, 65_535), portAsText).default(3212).describe('The port of those statistics.'),
  register_k8s_pods: kit.flag.default(false).describe('Unless it is true, `aldente mesh registrations` lists nothing.'),
  nerve_register_k8s_terminating: kit.flag.default(true).describe('Keep terminating pods in that list.'),
  kubernetes_use_hacheck_sidecar: kit.flag.default(true).describe("Have nerve check a pod through the pod's sidecar."),
});

const portAsText = t.anyText.transform(Number).pipe(z.int('a whole number from 1 to 65535').min(1).max(65_535));

export const namespaceKeys = defineKeys((kit) => ({
  discover: t.string.default('region'),
  mode: t.nullable(t.oneOf('http', 'http2', 'https', 'tcp')).optional(),
  routes: t.list(kit.struct({ source: t.string, destinations: t.strings })).optional(),
  extra_advertise: t.pairs(t.strings).optional(),
  extra_healthcheck_headers: t.whenSet(t.pairs(t.anyText)),
}));
