// As much of the Gateway API as Traefik needs: the kinds that it watches, and the defaults that a route is given.

import { callApi } from '../../../test/support/api.js';
import { type Access, waitForPath } from '../../cluster/control-plane.js';

const GROUP = 'gateway.networking.k8s.io';

export const GATEWAY = { name: 'public', namespace: 'default' };

const object = (properties: object = {}): object => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
});
const listOf = (properties: object): object => ({ type: 'array', items: object(properties) });
const text = (byDefault: string): object => ({ type: 'string', default: byDefault });

export const ROUTE_SPEC = object({
  parentRefs: listOf({ group: text(GROUP), kind: text('Gateway') }),
  rules: listOf({
    matches: {
      ...listOf({ path: object({ type: text('PathPrefix'), value: text('/') }) }),
      default: [{ path: { type: 'PathPrefix', value: '/' } }],
    },
    backendRefs: listOf({ group: text(''), kind: text('Service'), weight: { type: 'integer', default: 1 } }),
  }),
});

const KINDS = [
  { kind: 'GatewayClass', plural: 'gatewayclasses', scope: 'Cluster' },
  { kind: 'Gateway', plural: 'gateways' },
  { kind: 'HTTPRoute', plural: 'httproutes', spec: ROUTE_SPEC },
  { kind: 'GRPCRoute', plural: 'grpcroutes' },
  { kind: 'TLSRoute', plural: 'tlsroutes' },
  { kind: 'BackendTLSPolicy', plural: 'backendtlspolicies' },
  { kind: 'ReferenceGrant', plural: 'referencegrants' },
];

export function versionsWith(spec: object): object[] {
  return ['v1', 'v1beta1'].map((name) => ({
    name,
    served: true,
    storage: name === 'v1',
    subresources: { status: {} },
    schema: { openAPIV3Schema: { type: 'object', properties: { spec, status: object() } } },
  }));
}

/** Also creates `GATEWAY`, which takes routes from every namespace. */
export async function installGatewayApi(access: Access, port: number): Promise<void> {
  for (const { kind, plural, scope = 'Namespaced', spec = object() } of KINDS) {
    await callApi(access, 'POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', {
      metadata: { name: `${plural}.${GROUP}`, annotations: { 'api-approved.kubernetes.io': 'unapproved, for tests' } },
      spec: { group: GROUP, scope, names: { kind, plural }, versions: versionsWith(spec) },
    });
  }
  for (const { plural } of KINDS) await waitForPath(access, `/apis/${GROUP}/v1/${plural}`);

  const apiVersion = `${GROUP}/v1`;
  await callApi(access, 'POST', `/apis/${apiVersion}/gatewayclasses`, {
    apiVersion,
    kind: 'GatewayClass',
    metadata: { name: 'traefik' },
    spec: { controllerName: 'traefik.io/gateway-controller' },
  });
  await callApi(access, 'POST', `/apis/${apiVersion}/namespaces/${GATEWAY.namespace}/gateways`, {
    apiVersion,
    kind: 'Gateway',
    metadata: GATEWAY,
    spec: {
      gatewayClassName: 'traefik',
      listeners: [{ name: 'web', protocol: 'HTTP', port, allowedRoutes: { namespaces: { from: 'All' } } }],
    },
  });
}
