// The edits that are played. Each also brings a new image, whose pods get ready or never do.
import type { Config, Site } from './cases.js';
import { configMap, deployment, route, service } from './manifests.js';

export interface Edit {
  readonly name: string;
  /** By default, the plain instance of `cases.ts`. */
  readonly before?: Config;
  readonly after: Config;
  /** Each tool is asked to go back if the new pods don't get ready. */
  readonly rollsBack?: boolean;
  /** An autoscaler has brought the Deployment to this many pods. With under half of them, they answer 503. */
  readonly busyPods?: number;
  /** Why no order of writes can keep every request from failing. Failures are then counted, and tolerated. */
  readonly unavoidable?: string;
}

const UNNAMED = { ports: null, container_port: 8080 };
const TWO_PORTS = { ports: { http: 8080, v2: 9090 } };
const BOTH_EXPOSED = { port: null, ports: { http: 80, v2: 90 } };
const AUTOSCALED = { instances: null, cpus: '100m', min_instances: 1, max_instances: 20 };
const NEW_LABEL = { web: { labels: { tier: 'front' } }, expose: { selector: { tier: 'front' } } };

const withFile = (text: string): Config => ({
  web: { mounts: { '/etc/app.conf': { file: 'app.conf' } } },
  files: { 'app.conf': text },
});
const withConfigMap = (name: string): Config => ({
  web: { env_from: [{ config_map: name }] },
  manifests: () => [configMap(name)],
});
const inManifests = (name: string, port: number): Config => ({
  web: null,
  manifests: (site: Site) => [deployment(site, name, port), service('web', { app: name }, port), route(site, 'web')],
});
const SERVICE_IN_MANIFESTS: Config = {
  expose: null,
  manifests: (site) => [service('web', { 'app.kubernetes.io/name': site.id }, 'http'), route(site, 'web')],
};

export const EDITS: readonly Edit[] = [
  { name: 'image', after: {} },
  { name: 'min-ready', after: { web: { bounce_health_params: { min_task_uptime: 3 } } } },
  { name: 'config-file', before: withFile('one'), after: withFile('two') },
  { name: 'account', before: { web: { service_account: 'one' } }, after: { web: { service_account: 'two' } } },

  { name: 'name-port', before: { web: UNNAMED }, after: {} },
  { name: 'rename-port', after: { web: { ports: { web: 8080 } } } },
  { name: 'renumber-port', after: { web: { ports: { http: 9090 } } } },
  { name: 'renumber-unnamed-port', before: { web: UNNAMED }, after: { web: { ...UNNAMED, container_port: 9090 } } },
  { name: 'replace-port', after: { web: { ports: { web: 9090 } } } },
  { name: 'service-port', after: { expose: { port: 81 } } },
  { name: 'route-to-new-port', after: { web: TWO_PORTS, expose: { ...BOTH_EXPOSED, ingress: { port: 90 } } } },
  { name: 'remove-port', before: { web: TWO_PORTS, expose: { ...BOTH_EXPOSED, ingress: { port: 90 } } }, after: {} },

  { name: 'select-new-label', after: NEW_LABEL },
  { name: 'drop-selected-label', before: NEW_LABEL, after: {} },
  { name: 'rename-service', after: { expose: { name: 'front' } } },
  { name: 'to-headless', after: { expose: { headless: true } } },
  { name: 'from-headless', before: { expose: { headless: true } }, after: {} },
  { name: 'path', before: { expose: { path: '/shop' } }, after: { expose: { path: ['/shop/cart', '/store'] } } },
  { name: 'route-kind', after: { hasOtherRoute: true } },

  { name: 'rename-workload', after: { web: { name: 'front' } } },
  { name: 'rename-key', after: { key: 'front' } },
  { name: 'rename-folder', after: { isInNewFolder: true } },
  { name: 'rename-busy', before: { web: AUTOSCALED }, after: { web: { ...AUTOSCALED, name: 'front' } }, busyPods: 6 },
  { name: 'move-namespace', after: { web: { namespace: '{service}-new' } } },
  { name: 'to-stateful-set', after: { web: { kind: 'StatefulSet' } } },

  { name: 'rename-config-map', before: withConfigMap('one'), after: withConfigMap('two'), rollsBack: true },
  { name: 'rename-manifest', before: inManifests('one', 8080), after: inManifests('two', 8080) },
  { name: 'renumber-manifest-port', before: inManifests('one', 8080), after: inManifests('one', 9090) },
  { name: 'service-to-manifests', before: { expose: { name: 'web' } }, after: SERVICE_IN_MANIFESTS },
  { name: 'service-from-manifests', before: SERVICE_IN_MANIFESTS, after: { expose: { name: 'web' } } },

  { name: 'rollback-port', after: { web: { ports: { web: 9090 } }, expose: { port: 81 } }, rollsBack: true },
  { name: 'rollback-selector', after: NEW_LABEL, rollsBack: true },
];
