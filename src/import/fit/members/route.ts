import type { KubeObject } from '../../../format/bundle.js';
import type { Fields } from '../../../values.js';
import { at, listAt, recordAt, textAt, unlessEmpty } from '../../../values.js';
import { defined } from '../../objects.js';
import type { Proposal } from '../keys/proposal.js';
import { isSame } from '../meaning.js';

/** The keys that an `expose` needs for an Ingress or an HTTPRoute. There are none if it leads elsewhere too. */
export function proposeRoute(route: KubeObject, service: KubeObject): Proposal {
  const { hosts, paths, backends, secret, own } = partsOf(route);
  const [backend] = backends;
  if (!backend || hosts.length === 0 || backends.some(({ name }) => name !== service.metadata.name)) return [];
  const { name, annotations } = route.metadata;
  const ingress = { name: name === service.metadata.name ? undefined : name, ...own, annotations };
  return [undefined, backend.port].map((port) =>
    defined({
      host: oneOrAll(hosts),
      path: isSame(oneOrAll(paths), '/') ? undefined : oneOrAll(paths),
      tls: secret === `${name}-tls` || secret,
      ingress: unlessEmpty(defined({ ...ingress, port })),
    }),
  );
}

/** The name of the first Service that an Ingress or an HTTPRoute leads to. */
export function backendOf(route: KubeObject): unknown {
  return partsOf(route).backends[0]?.name;
}

function partsOf(route: KubeObject): Route {
  return route.kind === 'Ingress' ? ofIngress(route) : ofHttpRoute(route);
}

interface Route {
  readonly hosts: readonly unknown[];
  readonly paths: readonly unknown[];
  readonly backends: readonly { readonly name: unknown; readonly port: unknown }[];
  readonly secret?: unknown;
  /** More keys for `ingress`. */
  readonly own: Fields;
}

function ofIngress(ingress: KubeObject): Route {
  const rules = listAt(ingress, 'spec', 'rules');
  const paths = rules.flatMap((rule) => listAt(rule, 'http', 'paths'));
  const pathType = at(paths[0], 'pathType');
  return {
    hosts: rules.flatMap((rule) => textAt(rule, 'host') ?? []),
    paths: paths.map((path) => at(path, 'path')),
    backends: paths.map((path) => {
      const { name, port } = recordAt(path, 'backend', 'service');
      return { name, port: at(port, 'number') ?? at(port, 'name') };
    }),
    secret: at(listAt(ingress, 'spec', 'tls')[0], 'secretName'),
    own: { class: at(ingress, 'spec', 'ingressClassName'), path_type: pathType === 'Prefix' ? undefined : pathType },
  };
}

function ofHttpRoute(route: KubeObject): Route {
  const rules = listAt(route, 'spec', 'rules');
  const paths = rules.flatMap((rule) => listAt(rule, 'matches')).map((match) => at(match, 'path'));
  const { name, namespace, sectionName: section } = recordAt(listAt(route, 'spec', 'parentRefs')[0]);
  return {
    hosts: listAt(route, 'spec', 'hostnames'),
    paths: paths.map((path) => at(path, 'value')),
    backends: rules
      .flatMap((rule) => listAt(rule, 'backendRefs'))
      .map((ref) => ({ name: at(ref, 'name'), port: at(ref, 'port') })),
    own: {
      gateway: defined({ name, namespace, section }),
      path_type: at(paths[0], 'type') === 'Exact' ? 'Exact' : undefined,
    },
  };
}

function oneOrAll(values: readonly unknown[]): unknown {
  const distinct = [...new Set(values)];
  return distinct.length === 1 ? distinct[0] : distinct;
}
