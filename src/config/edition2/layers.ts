import type { Entry, MappingNode, Node, ScalarNode } from '../node.js';
import { child, emptyMapping, isNull, nearest, textOf } from '../node.js';
import type { Run } from '../target.js';
import { innerPart, isNullAValue } from './parts.js';

// An instance's keys come from several files. Later beats earlier: mappings merge, lists replace, and null removes.

/** A later layer that sets one key of a group replaces the other keys of that group. */
const ALTERNATIVES: Readonly<Record<string, readonly (readonly string[])[]>> = {
  container: [['ports', 'container_port']],
  instance: [
    ['ports', 'container_port'],
    ['instances', 'max_instances'],
    ['instances', 'min_instances'],
    ['service_account', 'service_account_name'],
  ],
  probe: [['http', 'tcp', 'grpc', 'cmd']],
  source: [['value', 'secret', 'config_map', 'field', 'resource', 'format', 'file', 'shared_file', 'claim', 'scratch']],
  expose: [['port', 'ports']],
  disruption_budget: [['max_unavailable', 'min_available']],
};

/** The keys of an instance that take the place of this one. */
export function alternativesTo(key: string): string[] {
  return (ALTERNATIVES.instance ?? [])
    .filter((group) => group.includes(key))
    .flatMap((group) => group.filter((other) => other !== key));
}

/** `layers` are weakest first, and there is at least one. */
export function mergeLayers(layers: readonly (MappingNode | undefined)[]): MappingNode {
  const merged = layers
    .filter((layer) => layer !== undefined)
    .reduce((weaker, stronger) => merge(weaker, stronger, 'instance'));
  return withoutNulls(merged, 'instance');
}

function merge(weaker: MappingNode, stronger: MappingNode, part: string): MappingNode {
  if (weaker.entries.size === 0) return stronger;
  const entries = new Map(weaker.entries);
  const sets = (key: string): boolean => stronger.entries.has(key) && !isNull(nearest(stronger, [key]));
  for (const group of ALTERNATIVES[part] ?? []) {
    if (group.some(sets)) for (const key of group) if (!stronger.entries.has(key)) entries.delete(key);
  }
  for (const [key, entry] of stronger.entries) {
    const inner = innerPart(part, key);
    const under = entry.value.kind === 'mapping' ? longForm(entries.get(key)?.value, inner) : undefined;
    const both = under?.kind === 'mapping' && entry.value.kind === 'mapping';
    entries.set(key, both ? { key: entry.key, value: merge(under, entry.value, inner) } : entry);
  }
  const isOrdered = part === 'sources' || part === 'containers';
  return { ...stronger, entries: isOrdered ? inOrderOfBoth(entries, weaker, stronger) : entries };
}

/** The key that a short form stands for, as `/healthz` does for `http: /healthz`. */
const SHORT_FORM_OF: Readonly<Record<string, string>> = {
  probe: 'http',
  expose: 'port',
  service_account: 'name',
  before_deploy: 'cmd',
};

/** A later mapping adds to a short form, so `readiness: {timeout: 5}` keeps the path of `readiness: /healthz`. */
function longForm(node: Node | undefined, part: string): Node | undefined {
  const key = SHORT_FORM_OF[part];
  if (!node || key === undefined || node.kind === 'mapping' || isNull(node)) return node;
  if (node.kind === 'list' ? part !== 'before_deploy' : typeof node.value === 'boolean') return node;
  const scalar = (value: string | boolean): ScalarNode => ({
    kind: 'scalar',
    value,
    source: String(value),
    file: node.file,
    offset: node.offset,
  });
  const isProbeKind = part === 'probe' && /^(tcp|grpc)$/.test(textOf(node));
  const entry = isProbeKind ? { key: scalar(textOf(node)), value: scalar(true) } : { key: scalar(key), value: node };
  return { ...emptyMapping(node), entries: new Map([[entry.key.source, entry]]) };
}

/**
 * A variable that is set again keeps its place. A new one that is written above it goes before it, so that `$(NAME)`
 * works as it reads in either file. The same holds for init containers.
 */
function inOrderOfBoth(entries: Map<string, Entry>, weaker: MappingNode, stronger: MappingNode): Map<string, Entry> {
  const order = [...weaker.entries.keys()];
  let added: string[] = [];
  for (const [key, { value }] of stronger.entries) {
    if (!weaker.entries.has(key)) added.push(key);
    else if (!isNull(value)) {
      order.splice(order.indexOf(key), 0, ...added);
      added = [];
    }
  }
  const places = new Map([...order, ...added].map((key, index) => [key, index]));
  return new Map([...entries].sort(([left], [right]) => (places.get(left) ?? 0) - (places.get(right) ?? 0)));
}

/** In Kubernetes' own fields a null stays, since there it also removes what aldente would have rendered. */
function withoutNulls(node: MappingNode, part: string): MappingNode {
  if (part === 'kubernetes') return node;
  let entries: Map<string, Entry> | undefined;
  for (const [key, entry] of node.entries) {
    const { value } = entry;
    const inner =
      isNull(value) && !isNullAValue(part, key) ? undefined : withoutInnerNulls(value, innerPart(part, key));
    if (inner === value) continue;
    entries ??= new Map(node.entries);
    if (inner) entries.set(key, { key: entry.key, value: inner });
    else entries.delete(key);
  }
  return entries ? { ...node, entries } : node;
}

function withoutInnerNulls(node: Node, part: string): Node {
  if (node.kind === 'mapping') return withoutNulls(node, part);
  if (node.kind !== 'list' || part !== 'expose') return node;
  return { ...node, items: node.items.map((item) => withoutInnerNulls(item, part)) };
}

export function treeDefaults({ settings, cluster }: Pick<Run, 'settings' | 'cluster'>): MappingNode[] {
  const nodes = [
    child(settings.source, 'defaults'),
    ['clusters', cluster, 'defaults'].reduce<Node | undefined>(child, settings.source),
  ];
  return nodes.filter((node) => node?.kind === 'mapping');
}

export function everyTreeDefault(run: Run): MappingNode[] {
  return [...new Set(clusterNames(run).flatMap((cluster) => treeDefaults({ settings: run.settings, cluster })))];
}

export function clusterNames({ settings }: Run): string[] {
  return [...(settings.edition2?.clusters.keys() ?? [])];
}
