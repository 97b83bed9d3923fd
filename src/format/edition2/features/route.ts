// The Ingress or the HTTPRoute that leads from a host name to a Service.

import { isIP } from 'node:net';
import * as z from 'zod';
import { ingressKeys } from '../../../config/edition2/settings.js';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { at, DNS_SUBDOMAIN, listAt, numberAt } from '../../../values.js';
import type { KubeObject, Labels } from '../../bundle.js';
import type { Draft, KeysOf } from '../draft.js';
import { addMember, recordOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { fillIn } from '../placeholders.js';
import { checkMetadata, checkName, portReference, textButNoFlag, textLike } from '../types.js';
import { secretFor } from './secrets.js';

const oneOrSeveral = z.union(
  [textButNoFlag, t.strings.refine((all) => all.length > 0, { abort: true })],
  'text, or a list of at least one',
);

export const routeKeys = (kit: Kit) => ({
  host: oneOrSeveral
    .optional()
    .describe(
      'A host name, or several, with placeholders as in `format`. It adds an Ingress, or an HTTPRoute if there is a gateway.',
    ),
  path: oneOrSeveral
    .optional()
    .describe("The path prefix, or several, that lead to the Service's first port. Default: `/`."),
  tls: z
    .union([t.boolean, textLike(/^(?!true$|false$)/)], 'true, or the name of a Secret')
    .optional()
    .describe(
      "The Secret that has the host's certificate. `true` means `<name>-tls`. `SECRET(name)` or `SHARED_SECRET(name)` is one that the tree keeps.",
    ),
  ingress: kit
    .struct({
      ...ingressKeys(kit),
      name: t.string.optional().describe("The Ingress's or the HTTPRoute's name. Default: the Service's."),
      path_type: t
        .oneOf('Prefix', 'Exact', 'ImplementationSpecific')
        .optional()
        .describe('How a request is matched with the paths. Default: `Prefix`.'),
      port: portReference
        .optional()
        .describe("The Service's port that the host leads to, by number or by name. Default: its first."),
    })
    .optional()
    .describe('This goes over the setting `ingress`, for this Service.'),
});

type Keys = KeysOf<typeof routeKeys>;
type Gateway = NonNullable<KeysOf<typeof ingressKeys>['gateway']>;

const CLASS_ANNOTATION = 'kubernetes.io/ingress.class';

interface Route {
  readonly name: string;
  readonly annotations: Labels | undefined;
  readonly hosts: readonly string[];
  readonly paths: readonly string[];
  readonly pathType: string;
  readonly backend: { readonly name: string; readonly port: number };
}

export function renderRoute(keys: Keys, service: KubeObject, draft: Draft, scope: KeyScope): void {
  const { host, path = '/', ingress: own } = keys;
  if (host === undefined) {
    for (const key of ['path', 'tls', 'ingress']) scope.noEffect([key], 'there is no host');
    return;
  }
  const isMeant = (port: unknown): boolean =>
    own?.port === undefined
      ? (at(port, 'protocol') ?? 'TCP') === 'TCP'
      : at(port, 'port') === own.port || at(port, 'name') === own.port;
  const port = numberAt(listAt(service, 'spec', 'ports').find(isMeant), 'port');
  if (port === undefined) {
    if (own?.port === undefined) scope.error(['host'], 'the Service has no TCP port for this host', 'Give it one.');
    else scope.error(['ingress', 'port'], `the Service has no port ${own.port}`, 'Name one of its ports.');
    return;
  }

  const { settings, cluster } = draft.config;
  const layers = [settings.edition2?.ingress, settings.edition2?.clusters.get(cluster)?.ingress, own];
  const annotations = new Map(layers.flatMap((layer) => [...(layer?.annotations ?? [])]));
  const route: Route = {
    name: own?.name ?? service.metadata.name,
    annotations: recordOf(annotations),
    hosts: [host].flat().flatMap((each, index) => fillIn(each, 'host', draft.config, scope, ['host', index]) ?? []),
    paths: [path].flat(),
    pathType: own?.path_type ?? 'Prefix',
    backend: { name: service.metadata.name, port },
  };
  checkMetadata(scope, ['ingress', 'annotations'], annotations, false);
  checkRoute(route, scope);
  const { gateway, class: className } = layers.findLast((layer) => layer?.gateway ?? layer?.class) ?? {};
  if (gateway) addHttpRoute(route, gateway, draft, scope);
  else addIngress(route, className, keys, draft, scope);
}

function checkRoute({ name, hosts, paths, pathType }: Route, scope: KeyScope): void {
  checkName(scope, ['ingress', 'name'], name, 'an Ingress or an HTTPRoute', DNS_SUBDOMAIN);
  for (const host of hosts) {
    if (DNS_SUBDOMAIN.test(host.replace(/^\*\./, '')) && !isIP(host)) continue;
    scope.error(
      ['host'],
      `found ${JSON.stringify(host)}, wanted a host name`,
      'Write it in lower case, with no scheme, port or path.',
    );
  }
  for (const path of paths) {
    if (!path.startsWith('/')) scope.error(['path'], 'a path starts with /', 'Add the slash.');
    else if (pathType !== 'ImplementationSpecific' && /\/\/|\/\.\.?(\/|$)|%2f/i.test(path))
      scope.error(
        ['path'],
        `${path} has an empty segment, a segment of dots or an escaped slash`,
        'Write the plain path.',
      );
  }
}

function addHttpRoute(route: Route, gateway: Gateway, draft: Draft, scope: KeyScope): void {
  const { name, annotations, hosts, paths, pathType, backend } = route;
  scope.noEffect(['tls'], "a Gateway's listener holds the certificate");
  scope.noEffect(['ingress', 'class'], 'there is a gateway');
  if (pathType === 'ImplementationSpecific') scope.noEffect(['ingress', 'path_type'], 'an HTTPRoute has no such type');
  const matches = paths.map((value) => ({ path: { type: pathType === 'Exact' ? 'Exact' : 'PathPrefix', value } }));
  const spec = {
    parentRefs: [{ name: gateway.name, namespace: gateway.namespace, sectionName: gateway.section }],
    hostnames: hosts,
    rules: [{ matches, backendRefs: [backend] }],
  };
  addMember(draft, 'gateway.networking.k8s.io/v1', 'HTTPRoute', { name, annotations }, { spec });
}

function addIngress(
  route: Route,
  className: string | undefined,
  { tls, ingress }: Keys,
  draft: Draft,
  scope: KeyScope,
): void {
  const { name, annotations, hosts, paths, pathType } = route;
  const secretName = tls ? secretFor(tls === true ? `${name}-tls` : tls, 'tls', draft, scope.within('tls')) : undefined;
  if (className !== undefined) checkName(scope, ['ingress', 'class'], className, 'an IngressClass', DNS_SUBDOMAIN);
  if (className !== undefined && (annotations?.[CLASS_ANNOTATION] ?? className) !== className)
    scope.error(
      ['ingress', 'annotations', CLASS_ANNOTATION],
      `this differs from the class ${className}`,
      'Remove it, and set class.',
    );
  const port = typeof ingress?.port === 'string' ? { name: ingress.port } : { number: route.backend.port };
  const backend = { service: { name: route.backend.name, port } };
  const spec = {
    ingressClassName: className,
    tls: secretName === undefined ? undefined : [{ hosts, secretName }],
    rules: hosts.map((host) => ({ host, http: { paths: paths.map((path) => ({ path, pathType, backend })) } })),
  };
  addMember(draft, 'networking.k8s.io/v1', 'Ingress', { name, annotations }, { spec });
}
