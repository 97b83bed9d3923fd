import { COLLECTION_STYLE, type Document, dump, SCALAR_STYLE, visit, type Node as YamlNode } from 'js-yaml';
import { looksSwallowed } from '../../config/edition2/indentation.js';
import type { Fields } from '../../values.js';
import { isRecord } from '../../values.js';
import { defined } from '../objects.js';

const STYLE = { lineWidth: -1, noRefs: true, quoteStyle: 'double' } as const;
const WIDTH = 100;

/** What the instance is comes first, then its container, its pods, and Kubernetes' own fields. */
const KEY_ORDER =
  `name namespace kind image image_pull_policy pull_secret container_name container_after schedule time_zone overlap restart_policy runs desired_state cmd args instances min_instances max_instances
  autoscaling cpus cpu_limit mem mem_limit disk disk_limit gpus ports container_port expose readiness liveness startup env env_from
  mounts persistent_volumes restart_with before_deploy pre_stop grace_period security run_as non_root seccomp fs_group
  fs_group_change_policy supplemental_groups read_only_root cap_drop cap_add privileged privilege_escalation
  container_security service_account service_account_name mount_token init sidecars
  * selector labels annotations object_labels workload_labels workload_annotations container pod workload`.split(/\s+/);

export function inKeyOrder(keys: Fields): Fields {
  const rank = (key: string): number => KEY_ORDER.indexOf(KEY_ORDER.includes(key) ? key : '*');
  const entries = Object.entries(keys).map(([key, value]): [string, unknown] => {
    if (/^(pod|workload)$/.test(key) && isRecord(value)) return [key, defined({ metadata: undefined, ...value })];
    if (!/^(init|sidecars)$/.test(key) || !isRecord(value)) return [key, value];
    const containers = Object.entries(value).map(([name, own]) => [name, isRecord(own) ? inKeyOrder(own) : own]);
    return [key, Object.fromEntries(containers)];
  });
  return Object.fromEntries(entries.sort(([left], [right]) => rank(left) - rank(right)));
}

/** A manifest is written as kubectl prints one. */
export function manifestText(object: unknown): string {
  return dump(object, STYLE);
}

/** The mappings of the first `blockLevels` levels have a line for each key. Below them, what is short takes one line. */
export function configText(fields: Fields, blockLevels: number): string {
  const transform = (documents: Document[]): void =>
    visit(documents, (node, { depth, parent, isKey }) => {
      const isInline =
        (parent?.kind === 'sequence' || parent?.kind === 'mapping') && parent.style === COLLECTION_STYLE.FLOW;
      // Within braces, PyYAML takes any `?` for the start of a key.
      if (node.kind === 'scalar' && (!isKey || node.value.includes('?'))) quote(node, isInline);
      if (node.kind === 'mapping') for (const { key, value } of node.items) quoteNames(key, value);
      if (node.kind !== 'mapping' || depth < blockLevels - 1) return;
      for (const { key, value } of node.items) {
        const isListing =
          key.kind === 'scalar' &&
          /^(env|mounts|init|sidecars|container|pod|workload|clusters|defaults)$/.test(key.value);
        if (!isListing) fold(value, WIDTH - 2 * depth - widthOf(key) - 2);
      }
    });
  return dump(fields, { ...STYLE, transform });
}

/** YAML would do without these quotes, and a reader would not. JSON goes in single quotes, which need no escapes. */
function quote(node: Extract<YamlNode, { kind: 'scalar' }>, isInline: boolean): void {
  if (/^[[{][ -&(-~]*$/.test(node.value) && node.value.includes('"')) node.style = SCALAR_STYLE.SINGLE_QUOTED;
  else if ((isInline ? /[\s:?]/ : /^\d+:\S+$/).test(node.value)) node.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

function quoteNames(parent: YamlNode, mapping: YamlNode): void {
  if (parent.kind !== 'scalar' || mapping.kind !== 'mapping') return;
  for (const { key } of mapping.items)
    if (key.kind === 'scalar' && looksSwallowed(parent.value, key.value)) key.style = SCALAR_STYLE.DOUBLE_QUOTED;
}

function fold(node: YamlNode, room: number): void {
  if (node.kind !== 'mapping' && node.kind !== 'sequence') return;
  const isListOfRecords = node.kind === 'sequence' && node.items.some(({ kind }) => kind === 'mapping');
  if (!isListOfRecords && heightOf(node) <= 2 && widthOf(node) <= room) node.style = COLLECTION_STYLE.FLOW;
  if (node.kind === 'sequence') for (const item of node.items) fold(item, room - 2);
}

function childrenOf(node: YamlNode): YamlNode[] {
  if (node.kind === 'mapping') return node.items.flatMap(({ key, value }) => [key, value]);
  return node.kind === 'sequence' ? node.items : [];
}

/** About how many columns it takes on one line. */
function widthOf(node: YamlNode): number {
  if (node.kind === 'scalar') return node.value.includes('\n') ? Infinity : node.value.length;
  return childrenOf(node).reduce((sum, inner) => sum + widthOf(inner) + 2, 0);
}

function heightOf(node: YamlNode): number {
  return node.kind === 'scalar' ? 0 : 1 + childrenOf(node).reduce((most, inner) => Math.max(most, heightOf(inner)), 0);
}
