// Which nodes stand for each of an instance's locations.
import type { InstanceConfig } from '../../config/paasta/instance.js';
import { namespaceKeys } from '../../config/paasta/keys/mesh.js';
import { parseKnownKeys } from '../../config/schema/parse.js';
import { UserError } from '../../errors.js';
import { poolOf } from '../../format/frozen/labels.js';
import { byCodePoint, groupBy } from '../../values.js';

export type NodeLabels = Readonly<Record<string, string>>;

export interface Location {
  readonly name: string;
  /** The hosts are asked in this order. */
  readonly hosts: readonly string[];
}

const YELP_ATTRIBUTES = ['region', 'superregion', 'ecosystem', 'habitat', 'pool', 'hostname', 'owner'];

export function labelFor(attribute: string): string {
  if (attribute.includes('/')) return attribute;
  return `${YELP_ATTRIBUTES.includes(attribute) ? 'yelp.com' : 'paasta.yelp.com'}/${attribute}`;
}

/** The locations are sorted by name, and never empty. */
export function locationsOf(config: InstanceConfig, nodes: readonly NodeLabels[]): Location[] {
  const label = labelFor(parseKnownKeys(namespaceKeys, config.mesh.source).discover);
  const located = nodes.filter((node) => node[label]);
  if (located.length === 0) {
    const fix = 'Label the nodes, or set "discover" in smartstack.yaml to a label that they have.';
    throw new UserError(`no node has the label ${label}`, fix);
  }
  const allowed = located.filter((node) => isAllowed(config, node));
  if (allowed.length === 0) {
    throw new UserError(`every node that has ${label} is ruled out`, 'Check deploy_whitelist and deploy_blacklist.');
  }
  const groups = groupBy(allowed, (node) => node[label] ?? '');
  return Array.from(groups, ([name, members]) => ({ name, hosts: hostsOf(members, poolOf(config)) })).sort(
    (left, right) => byCodePoint(left.name, right.name),
  );
}

function isAllowed({ keys: { deploy_whitelist, deploy_blacklist } }: InstanceConfig, node: NodeLabels): boolean {
  const has = (attribute: string, value: string): boolean => node[labelFor(attribute)] === value;
  const listed = !deploy_whitelist || deploy_whitelist[1].some((value) => has(deploy_whitelist[0], value));
  return listed && !deploy_blacklist.some(([attribute, value]) => has(attribute, value));
}

/** The pool's own in random order, to spread the load. Other pools' only if it has none here. */
function hostsOf(nodes: readonly NodeLabels[], pool: string): string[] {
  const hostname = (node: NodeLabels): string | string[] => node[labelFor('hostname')] || [];
  const own = nodes.filter((node) => node[labelFor('pool')] === pool).flatMap(hostname);
  if (own.length === 0) return nodes.flatMap(hostname);
  const drawn = own.map((host) => ({ host, lot: Math.random() }));
  return drawn.sort((left, right) => left.lot - right.lot).map(({ host }) => host);
}
