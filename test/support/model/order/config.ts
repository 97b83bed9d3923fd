// One service of an edition 2 tree: what its config asks for, and the files that say so.
import { GATEWAY } from '../../../../tools/traffic/rig/gateway-api.js';
import type { Json } from '../../api.js';
import { type Files, settings } from '../../shop.js';

export const HOST = 'shop.test';
/** The autoscaler's bounds, and where it keeps the workload. */
export const AUTOSCALED = { min: 1, busy: 3, max: 4 };

export interface Config {
  readonly image: string;
  readonly migrates: boolean;
  readonly rollsBack: boolean;

  readonly folder: string;
  readonly key: string;
  readonly name: string | undefined;
  readonly namespace: string | undefined;
  readonly workload: 'Deployment' | 'StatefulSet' | 'manifest';
  readonly replicas: number | 'autoscaled';
  readonly bounce: 'rolling' | 'downthenup' | 'stopped';
  /** A sibling with the same image: an instance's key, or the name of a Deployment among the manifests. */
  readonly worker: 'worker' | 'jobs' | 'manifest-worker' | undefined;

  readonly portName: string | undefined;
  readonly portNumber: number;
  readonly hasAdminPort: boolean;
  /** A label of the pods, which the Service then selects by. */
  readonly tier: string | undefined;
  readonly serviceName: string | undefined;
  readonly servicePort: number;
  readonly isHeadless: boolean;
  readonly isServiceManifest: boolean;
  readonly route: 'Ingress' | 'HTTPRoute' | undefined;
  readonly path: string;

  readonly file: string | undefined;
  /** These three name objects among the manifests, which the pods use. */
  readonly configMap: string | undefined;
  readonly secret: string | undefined;
  readonly account: string | undefined;
  /** The data of that ConfigMap. */
  readonly level: string;

  /** Further keys of the instance that serves, and of the tree's settings. */
  readonly keys?: Json;
  readonly settings?: object;
}

/** An image's tag says what its pods and its migration do. */
export const imageFor = (number: number, fate: string) => `registry.example.com/shop:${number}-${fate}`;
export const namespaceOf = ({ namespace, folder }: Config) => namespace ?? folder;
/** Only an instance can have `before_deploy`. */
export const isManifest = ({ workload, migrates }: Config) => workload === 'manifest' && !migrates;
const hasOwnService = (config: Config) => !isManifest(config) && !config.isServiceManifest;
const hasAdminPort = (config: Config) => config.hasAdminPort && config.portName !== undefined;

export function workloadNameOf(config: Config): string {
  return isManifest(config)
    ? `manifest-${config.name ?? config.key}`
    : (config.name ?? `${config.folder}-${config.key}`);
}

export function replicasOf(config: Config): number {
  if (config.bounce === 'stopped') return 0;
  if (config.replicas !== 'autoscaled') return config.replicas;
  return isManifest(config) ? AUTOSCALED.busy : AUTOSCALED.max;
}

/** The Service that is asked for, and the instance that has it. */
export function serviceOf(config: Config): Json {
  const isOwn = hasOwnService(config);
  return {
    instance: isOwn ? config.key : 'manifests',
    namespace: namespaceOf(config),
    name: config.serviceName ?? (isOwn ? workloadNameOf(config) : 'web'),
    ports: [config.servicePort, ...(hasAdminPort(config) ? [70] : [])],
    isHeadless: config.isHeadless,
  };
}

export function filesOf(config: Config): Files {
  const { folder, key, worker, image, namespace, file } = config;
  const shared = { image, namespace, on_failure: config.rollsBack ? 'rollback' : 'stay' };
  const instances = {
    ...(!isManifest(config) && { [key]: { ...shared, ...webOf(config), ...config.keys } }),
    ...(worker && worker !== 'manifest-worker' && { [worker]: { ...shared, env: { ROLE: 'worker' } } }),
  };
  const manifests = manifestsOf(config).map((object) => ({ ...object, metadata: { ...object.metadata, namespace } }));
  return {
    ...settings(config.settings),
    ...(Object.keys(instances).length > 0 && { [`${folder}/kubernetes.yaml`]: instances }),
    ...(manifests.length > 0 && { [`${folder}/manifests/objects.yaml`]: manifests }),
    ...(file && !isManifest(config) && { [`${folder}/app.conf`]: file }),
  };
}

function webOf(config: Config): object {
  const { name, portName, portNumber, replicas, bounce, tier, configMap, secret, file } = config;
  const sources = [...(configMap ? [{ config_map: configMap }] : []), ...(secret ? [{ secret }] : [])];
  return {
    name,
    // A workload that keeps its name under another key must keep its selector.
    selector: name && { app: name },
    // Its serviceName would follow a headless Service, and can't be changed.
    ...(config.workload === 'StatefulSet' && { kind: 'StatefulSet', workload: { spec: { serviceName: 'peers' } } }),
    ...(replicas === 'autoscaled'
      ? { min_instances: AUTOSCALED.min, max_instances: AUTOSCALED.max }
      : { instances: replicas }),
    ...(bounce === 'downthenup' && config.workload !== 'StatefulSet' && { bounce_method: bounce }),
    ...(bounce === 'stopped' && { desired_state: 'stop' }),
    ...(config.migrates && { before_deploy: 'migrate' }),
    ...(portName
      ? { ports: { [portName]: portNumber, ...(hasAdminPort(config) && { admin: 7070 }) } }
      : { container_port: portNumber }),
    labels: { role: 'web', tier },
    env: { ROLE: 'web' },
    env_from: sources.length > 0 ? sources : undefined,
    service_account_name: config.account,
    mounts: file && { '/etc/app.conf': { file: 'app.conf' } },
    expose: hasOwnService(config) ? exposeOf(config) : undefined,
  };
}

function exposeOf(config: Config): object {
  const { serviceName, servicePort, portName = '', isHeadless, tier, route, path } = config;
  return {
    name: serviceName,
    ...(hasAdminPort(config) ? { ports: { [portName]: servicePort, admin: 70 } } : { port: servicePort }),
    headless: isHeadless || undefined,
    selector: tier && { tier },
    ...(route && { host: HOST, path }),
    ...(route === 'HTTPRoute' && { ingress: { gateway: GATEWAY } }),
  };
}

/** Whatever is used comes after its user, so that the order of the file is no help. */
function manifestsOf(config: Config): Json[] {
  const { configMap, secret, account, level } = config;
  const core = (kind: string, name: string | undefined, rest = {}) =>
    name && { apiVersion: 'v1', kind, metadata: { name }, ...rest };
  const isExposed = !hasOwnService(config);
  return [
    isExposed && config.route && routeOf(config),
    isExposed && core('Service', serviceOf(config).name, { spec: serviceSpecOf(config) }),
    isManifest(config) && webDeploymentOf(config),
    config.worker === 'manifest-worker' && deploymentOf(config.worker, 'worker', config.image, { replicas: 1 }),
    core('ConfigMap', configMap, { data: { LEVEL: level } }),
    core('Secret', secret, { type: 'Opaque' }),
    core('ServiceAccount', account),
  ].filter(Boolean);
}

function serviceSpecOf(config: Config): object {
  const { portName, portNumber, servicePort, tier, isHeadless } = config;
  const main = { name: portName, port: servicePort, targetPort: portName ?? portNumber };
  return {
    selector: tier ? { tier } : { role: 'web' },
    ports: [main, ...(hasAdminPort(config) ? [{ name: 'admin', port: 70, targetPort: 7070 }] : [])],
    clusterIP: isHeadless ? 'None' : undefined,
  };
}

function routeOf(config: Config): object {
  const { route: kind, path, servicePort: port } = config;
  const { name } = serviceOf(config);
  if (kind === 'HTTPRoute') {
    const rules = [{ matches: [{ path: { type: 'PathPrefix', value: path } }], backendRefs: [{ name, port }] }];
    const spec = { parentRefs: [GATEWAY], hostnames: [HOST], rules };
    return { apiVersion: 'gateway.networking.k8s.io/v1', kind, metadata: { name }, spec };
  }
  const paths = [{ path, pathType: 'Prefix', backend: { service: { name, port: { number: port } } } }];
  return {
    apiVersion: 'networking.k8s.io/v1',
    kind,
    metadata: { name },
    spec: { rules: [{ host: HOST, http: { paths } }] },
  };
}

function webDeploymentOf(config: Config): object {
  const { portName, portNumber, configMap, secret, tier, account } = config;
  const ports = [
    { name: portName, containerPort: portNumber },
    hasAdminPort(config) && { name: 'admin', containerPort: 7070 },
  ];
  const envFrom = [configMap && { configMapRef: { name: configMap } }, secret && { secretRef: { name: secret } }];
  return deploymentOf(workloadNameOf(config), 'web', config.image, {
    replicas: replicasOf(config),
    labels: { tier },
    pod: { serviceAccountName: account },
    container: { ports: ports.filter(Boolean), envFrom: envFrom.filter(Boolean) },
  });
}

function deploymentOf(name: string, role: string, image: string, { replicas, labels, pod, container }: Json): object {
  const containers = [{ name: role, image, env: [{ name: 'ROLE', value: role }], ...container }];
  const template = { metadata: { labels: { app: name, role, ...labels } }, spec: { containers, ...pod } };
  const spec = { replicas, selector: { matchLabels: { app: name } }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec };
}
