import { at, isRecord, recordAt } from '../../values.js';

/** The lists that a strategic merge joins item by item, and the field that identifies an item. Others are replaced. */
const MERGE_KEYS = new Map(
  Object.entries({
    containers: 'name',
    initContainers: 'name',
    env: 'name',
    volumes: 'name',
    imagePullSecrets: 'name',
    schedulingGates: 'name',
    resourceClaims: 'name',
    volumeMounts: 'mountPath',
    volumeDevices: 'devicePath',
    // A Service's ports go by `port`.
    ports: 'containerPort',
    hostAliases: 'ip',
    topologySpreadConstraints: 'topologyKey',
  }),
);

const ACTIONS = ['httpGet', 'tcpSocket', 'grpc', 'exec', 'sleep'];

/** The value of each of these fields has only one field of its group, so a patch that sets one removes the others. */
const ALTERNATIVES = new Map(
  Object.entries({
    env: ['value', 'valueFrom'],
    valueFrom: ['secretKeyRef', 'configMapKeyRef', 'fieldRef', 'resourceFieldRef', 'fileKeyRef'],
    readinessProbe: ACTIONS,
    livenessProbe: ACTIONS,
    startupProbe: ACTIONS,
    postStart: ACTIONS,
    preStop: ACTIONS,
  }),
);

/** Merges as `kubectl patch` does: null removes a field, and `$patch` may say `delete` or `replace`. */
export function strategicMerge(base: unknown, patch: unknown): unknown {
  return patch === undefined ? base : merge(base, patch, '');
}

function merge(base: unknown, patch: unknown, field: string): unknown {
  if (Array.isArray(patch)) return mergeLists(Array.isArray(base) ? base : [], patch, field);
  if (!isRecord(patch)) return patch;
  const { $patch: directive, ...changes } = patch;
  if (directive === 'delete') return undefined;
  const merged = new Map(isRecord(base) && directive !== 'replace' ? Object.entries(base) : []);
  for (const replaced of replacedBy(changes, [...merged.keys()], field)) merged.delete(replaced);
  for (const [key, value] of Object.entries(changes)) {
    const inner = value === null ? undefined : merge(merged.get(key), value, key);
    if (inner === undefined) merged.delete(key);
    else merged.set(key, inner);
  }
  return Object.fromEntries(merged);
}

function replacedBy(changes: Readonly<Record<string, unknown>>, existing: readonly string[], field: string): string[] {
  const sets = (key: string): boolean => (at(changes, key) ?? undefined) !== undefined;
  if (field === 'strategy') return changes.type === 'Recreate' ? ['rollingUpdate'] : [];
  // A volume has a name and one source.
  const group =
    field === 'volumes'
      ? [...existing, ...Object.keys(changes)].filter((key) => key !== 'name')
      : (ALTERNATIVES.get(field) ?? []);
  return group.some(sets) ? group.filter((key) => !sets(key)) : [];
}

function mergeLists(base: readonly unknown[], patch: readonly unknown[], field: string): unknown[] {
  const isServicePorts = field === 'ports' && base.some((item) => at(item, 'port') !== undefined);
  const key = isServicePorts ? 'port' : MERGE_KEYS.get(field);
  const items = patch.filter((item) => !(at(item, '$patch') === 'replace' && Object.keys(recordAt(item)).length === 1));
  if (key === undefined || items.length < patch.length || items.some((item) => at(item, key) === undefined)) {
    return items.map((item) => merge(undefined, item, field));
  }
  const isSame = (left: unknown, right: unknown): boolean =>
    at(left, key) === at(right, key) &&
    (field !== 'ports' || (at(left, 'protocol') ?? 'TCP') === (at(right, 'protocol') ?? 'TCP'));
  const changes = (change: unknown, item: unknown): boolean =>
    isServicePorts && !base.some((other) => isSame(change, other))
      ? isPortOfOtherProtocol(change, item)
      : isSame(change, item);
  const patched = base.map((item) =>
    items.filter((change) => changes(change, item)).reduce((merged, change) => merge(merged, change, field), item),
  );
  const added = items
    .filter((change) => !base.some((item) => changes(change, item)))
    .map((change) => merge(undefined, change, field));
  return [...patched, ...added].filter((item) => item !== undefined);
}

/** Kubernetes goes by the number alone. Another protocol under another name is a second port, as DNS has. */
function isPortOfOtherProtocol(change: unknown, port: unknown): boolean {
  const name = at(port, 'name');
  const isSecond = at(change, 'protocol') !== undefined && (at(change, 'name') ?? name) !== name;
  return at(change, 'port') === at(port, 'port') && !isSecond;
}
