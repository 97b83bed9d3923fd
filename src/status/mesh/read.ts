// Asks one proxy in each location. One that fails leaves the others standing.
import PQueue from 'p-queue';
import type { Folder } from '../../config/folder.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import { UserError } from '../../errors.js';
import type { KubeClient } from '../../kube/client.js';
import { parseLive } from '../../kube/live.js';
import { RESOURCES } from '../../kube/resources.js';
import { PART_TIMEOUT_MS, within } from '../read/parts.js';
import { type Address, envoyAddress, haproxyAddress } from './address.js';
import { type Answer, type LocationReading, type MeshReading, PROXY_TITLES, type ProxyName } from './backends.js';
import { download } from './download.js';
import { parseEnvoy } from './envoy.js';
import { readExpected } from './expected.js';
import { parseHaproxy } from './haproxy.js';
import { type Location, labelFor, locationsOf, type NodeLabels } from './locations.js';
import { reverseNames } from './reverse-dns.js';

export interface MeshRequest {
  /** The tree that the instance is from, which has its siblings. */
  readonly root: Folder;
  /** By default the setting `mesh_proxy` decides. */
  readonly proxy?: ProxyName | undefined;
  readonly backends: boolean;
  /** The time is in milliseconds since the epoch. No proxy is waited for after it. */
  readonly deadline?: number | undefined;
}

interface Reader {
  readonly address: Address;
  readonly timeoutMs: number;
  readonly deadline: number;
  readonly parse: (body: string) => Answer;
  readonly fix: string;
}

const TRIES = 3;
const LOCATIONS_AT_ONCE = 16;
/** All locations together get this many times the timeout of one answer. */
const TIMEOUTS_IN_ALL = 10;

const PROXIES = {
  envoy: { seconds: 3, addressOf: envoyAddress, parse: parseEnvoy, settings: 'envoy_admin_*' },
  haproxy: { seconds: 1, addressOf: haproxyAddress, parse: parseHaproxy, settings: 'synapse_*' },
};

export async function readMesh(client: KubeClient, config: InstanceConfig, request: MeshRequest): Promise<MeshReading> {
  try {
    return await readLocations(client, config, request);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    throw new UserError(`Could not read the mesh of ${config.id}: ${error.message}`);
  }
}

async function readLocations(client: KubeClient, config: InstanceConfig, request: MeshRequest): Promise<MeshReading> {
  const { keys } = config.settings;
  const proxy = request.proxy ?? keys.mesh_proxy;
  const [registration = config.id] = config.mesh.registrations;
  const [nodes, expected] = await Promise.all([
    within(PART_TIMEOUT_MS.others, 'the nodes', listNodes(client)),
    readExpected(client, request.root, config, registration),
  ]);
  const places = locationsOf(config, nodes);

  const { seconds, addressOf, parse, settings } = PROXIES[proxy];
  const timeoutMs = Math.round(Number(keys.mesh_timeout_seconds ?? seconds) * 1000);
  const reader: Reader = {
    address: addressOf(keys, registration),
    timeoutMs,
    deadline: Math.min(request.deadline ?? Infinity, Date.now() + TIMEOUTS_IN_ALL * timeoutMs),
    parse: (body) => parse(body, registration),
    fix: `Check that ${PROXY_TITLES[proxy]} runs there, and the ${settings} settings.`,
  };
  const queue = new PQueue({ concurrency: LOCATIONS_AT_ONCE });
  const locations = await Promise.all(places.map((place) => queue.add(() => ask(reader, place))));

  const named = request.backends && proxy === 'envoy' && keys.mesh_reverse_dns;
  const ips = locations.flatMap(({ backends }) => backends.flatMap(({ ip }) => ip ?? []));
  return { proxy, registration, ...expected, locations, hostnames: named ? await reverseNames(ips) : new Map() };
}

async function listNodes(client: KubeClient): Promise<NodeLabels[]> {
  const type = RESOURCES.Node;
  return (await client.list(type, { metadataOnly: true }, (item) => parseLive(type, item).labels)).items;
}

/** Each try is on another node, for as long as there is one. */
async function ask(reader: Reader, { name, hosts }: Location): Promise<LocationReading> {
  const failed = (error: string): LocationReading => ({ name, backends: [], error });
  const causes = new Set<string>();
  for (let attempt = 0; attempt < TRIES; attempt++) {
    const host = hosts[attempt % hosts.length];
    if (host === undefined) return failed(`no node there has the label ${labelFor('hostname')}. Label one.`);
    const timeoutMs = Math.min(reader.timeoutMs, reader.deadline - Date.now());
    if (timeoutMs <= 0) break;
    try {
      return { name, ...(await download(reader.address(host), timeoutMs, reader.parse)) };
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      causes.add(error.message.replace(/\.$/, ''));
    }
  }
  if (causes.size === 0) return failed('time ran out before it was asked. Try again.');
  return failed(`${[...causes].join('; ')}. ${reader.fix}`);
}
