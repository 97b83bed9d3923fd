// Objects as people write them by hand, for the edits of `manifests/`.
import type { Site } from './cases.js';
import { GATEWAY } from './rig/gateway-api.js';

export function configMap(name: string): object {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name }, data: { NAME: name } };
}

export function deployment({ image }: Site, name: string, port: number): object {
  const labels = { app: name };
  const container = { name: 'web', image, ports: [{ containerPort: port }], readinessProbe: { tcpSocket: { port } } };
  const template = { metadata: { labels }, spec: { containers: [container] } };
  const spec = { replicas: 2, selector: { matchLabels: labels }, template };
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec };
}

export function service(name: string, selector: object, targetPort: number | string): object {
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name },
    spec: { selector, ports: [{ port: 80, targetPort }] },
  };
}

/** Leads to port 80 of the Service with the same name. */
export function route({ host, route: kind }: Site, name: string): object {
  const metadata = { name };
  if (kind === 'HTTPRoute') {
    const spec = { parentRefs: [GATEWAY], hostnames: [host], rules: [{ backendRefs: [{ name, port: 80 }] }] };
    return { apiVersion: 'gateway.networking.k8s.io/v1', kind, metadata, spec };
  }
  const paths = [{ path: '/', pathType: 'Prefix', backend: { service: { name, port: { number: 80 } } } }];
  return { apiVersion: 'networking.k8s.io/v1', kind, metadata, spec: { rules: [{ host, http: { paths } }] } };
}
