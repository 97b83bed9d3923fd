// What nerve should announce for a node's pods. A bad pod or registration costs only itself.

import * as z from 'zod';
import type { Folder } from '../../config/folder.js';
import { child, type Node, textOf } from '../../config/node.js';
import { namespaceKeys } from '../../config/paasta/keys/mesh.js';
import { parseKnownKeys } from '../../config/schema/parse.js';
import type { SettingKeys } from '../../config/schema/setting-keys.js';
import { UserError } from '../../errors.js';
import { SIDECAR_NAME } from '../../format/frozen/pod/sidecar.js';
import { ANNOTATION, JOB_TYPE_LABEL, PAASTA_LABEL } from '../../format/label-keys.js';
import { type Pod, podRef } from '../../kube/pods.js';
import { describeRef } from '../../kube/resources.js';
import { jsonOf } from '../../values.js';

interface Endpoint {
  readonly service_ip: string;
  readonly port: number;
  readonly weight: number;
}

export type NerveSettings = Endpoint & Readonly<Record<string, unknown>>;
export type Registration = readonly [name: string, settings: NerveSettings];

type SmartstackOf = (service: string) => Node | undefined;

const DEFAULT_WEIGHT = 10;
const COPIED_KEYS = [
  ...['proxy_port', 'discover', 'advertise', 'retries', 'lb_policy', 'endpoint_timeouts', 'extra_healthcheck_headers'],
  ...['timeout_connect_ms', 'timeout_server_ms', 'updown_timeout_s'],
  ...['mode', 'uri', 'port', 'timeout_s', 'body_expect'].map((name) => `healthcheck_${name}`),
];

export function smartstackIn(root: Folder): SmartstackOf {
  const files = new Map<string, Node | undefined>();
  return (service) => {
    if (!files.has(service)) files.set(service, root.folder(service)?.mapping('smartstack.yaml', []));
    return files.get(service);
  };
}

export function registrationsOf(
  pods: readonly Pod[],
  keys: SettingKeys,
  smartstackOf: SmartstackOf,
): { registrations: Registration[]; warnings: string[] } {
  // The settings are read before the loop, so that a bad one fails the list instead of emptying it.
  const { nerve_register_k8s_terminating: keepTerminating, kubernetes_use_hacheck_sidecar: sidecar } = keys;
  const warnings: string[] = [];
  const orSkip = (subject: string, build: () => Registration[]): Registration[] => {
    try {
      return build();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      warnings.push(`Skipped ${subject}: ${error.message}`);
      return [];
    }
  };
  const ofPod = (pod: Pod, subject: string): Registration[] => {
    const names = namesOf(pod);
    const endpoint = endpointOf(pod);
    return names.flatMap((name) =>
      orSkip(`${JSON.stringify(name)} of ${subject}`, () => {
        const namespace = namespaceNamed(name, smartstackOf);
        if (!namespace || !child(namespace, 'proxy_port')) return [];
        return [[name, settingsOf(namespace, endpoint, sidecar === true)]];
      }),
    );
  };
  const registrations = pods
    .filter((pod) => isAnnounced(pod) && (keepTerminating || pod.metadata.deletionTimestamp === undefined))
    .flatMap((pod) => {
      const subject = describeRef(podRef(pod));
      return orSkip(subject, () => ofPod(pod, subject));
    });
  return { registrations, warnings };
}

function isAnnounced({ metadata: { labels, annotations }, status }: Pod): boolean {
  return status.phase === 'Running' && ANNOTATION.registrations in annotations && !(JOB_TYPE_LABEL in labels);
}

function namesOf({ metadata }: Pod): string[] {
  const names = z.array(z.string()).safeParse(jsonOf(metadata.annotations[ANNOTATION.registrations] ?? ''));
  if (names.success) return names.data;
  throw new UserError(`its ${ANNOTATION.registrations} is not a JSON list of names`, 'Correct the annotation.');
}

function endpointOf({ metadata: { labels }, spec, status }: Pod): Endpoint {
  const lacks = (what: string): UserError => new UserError(`it has no ${what}`, 'Check what created it.');
  for (const label of [PAASTA_LABEL.service, PAASTA_LABEL.instance]) if (!labels[label]) throw lacks(`label ${label}`);
  if (!status.podIP) throw lacks('IP');
  const port = spec.containers.find(({ name }) => name !== SIDECAR_NAME)?.ports[0]?.containerPort;
  if (port === undefined) throw lacks('container port');
  const weight = labels[PAASTA_LABEL.weight] ?? '';
  return { port, service_ip: status.podIP, weight: /^\d+$/.test(weight) ? Number(weight) : DEFAULT_WEIGHT };
}

function namespaceNamed(registration: string, smartstackOf: SmartstackOf): Node | undefined {
  const [service, namespace, ...rest] = registration.split('.');
  if (!service || !namespace || (rest.length !== 0 && rest.length !== 2)) {
    throw new UserError('it is not service.namespace', "Correct the instance's registrations.");
  }
  return child(smartstackOf(service), namespace);
}

function settingsOf(namespace: Node, endpoint: Endpoint, sidecar: boolean): NerveSettings {
  const keys = parseKnownKeys(namespaceKeys, namespace);
  const copied = COPIED_KEYS.flatMap((key) => {
    const value = child(namespace, key);
    return value ? [[key, plain(value)] as const] : [];
  });
  const ip = endpoint.service_ip;
  return {
    ...Object.fromEntries(copied),
    mode: keys.mode ?? 'http',
    routes: keys.routes?.flatMap(({ source, destinations }) => pairs([source, destinations])),
    extra_advertise: keys.extra_advertise && [...keys.extra_advertise].flatMap(pairs),
    ...endpoint,
    ...(sidecar
      ? { hacheck_ip: ip }
      : {
          extra_healthcheck_headers: {
            ...Object.fromEntries(keys.extra_healthcheck_headers ?? []),
            'X-Nerve-Check-IP': ip,
          },
        }),
  };
}

function pairs([source, destinations]: readonly [string, readonly string[]]): string[][] {
  return destinations.map((destination) => [source, destination]);
}

function plain(node: Node): unknown {
  if (node.kind === 'scalar') return typeof node.value === 'bigint' ? Number(node.value) : node.value;
  if (node.kind === 'list') return node.items.map(plain);
  return Object.fromEntries(Array.from(node.entries.values(), ({ key, value }) => [textOf(key), plain(value)]));
}
