import { SERVICE_SHAPE } from '../../diff/kind-shapes.js';
import type { KubeObject } from '../../format/bundle.js';
import { conventionOf } from '../../format/convention.js';
import { PAASTA_LABEL } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import { at, listAt, recordAt, stringsAt, textAt } from '../../values.js';
import { ownedFieldsOf, portKey } from '../owned-fields.js';
import { creation, refToLive, replacement, specOf } from '../update.js';
import type { Patcher } from './patcher.js';
import { patchMember, patchOwnedFields } from './patcher.js';

export const SERVICE: Patcher = {
  needsOwnedFields: (live) => listAt(live.spec, 'ports').length > 1 && PAASTA_LABEL.service in live.labels,
  worksWith(wanted, template) {
    const labels = stringsAt(template, 'metadata', 'labels');
    const ports = ['containers', 'initContainers']
      .flatMap((field) => listAt(template, 'spec', field))
      .flatMap((container) => listAt(container, 'ports'));
    const isServed = (target: unknown): boolean =>
      ports.some((port) => at(port, 'containerPort') === target || at(port, 'name') === target);
    return (
      Object.entries(stringsAt(wanted, 'spec', 'selector')).every(([key, value]) => labels[key] === value) &&
      listAt(wanted, 'spec', 'ports').every((port) => isServed(at(port, 'targetPort') ?? at(port, 'port')))
    );
  },
  update(wanted, live) {
    const { selector } = specOf(wanted);
    if (differInHeadlessness(live, wanted)) {
      return replacement(live, wanted, creation(refToLive(live), wanted));
    }
    if (conventionOf(wanted).listsFields)
      return patchOwnedFields(SERVICE_SHAPE, live, wanted, { ports: mergeOwnedPorts(wanted, live) });
    return patchMember(SERVICE_SHAPE, live, wanted, {
      selector,
      ports: mergePorts(listAt(wanted, 'spec', 'ports'), live),
    });
  },
};

/** Someone may have named our port, given it a node port, or added another port. All of that stays. */
function mergePorts(wanted: readonly unknown[], live: LiveObject): unknown[] {
  const livePorts = listAt(live.spec, 'ports');
  const liveKeys = livePorts.map(portKey);
  const wantedKeys = wanted.map(portKey);
  const ownedKeys =
    livePorts.length === 1
      ? liveKeys
      : listAt(live.owned, 'spec', 'ports')
          .filter((port) => at(port, 'port'))
          .map(portKey);
  const added = wanted.filter((port) => !liveKeys.includes(portKey(port)));
  const merged = livePorts.flatMap((port) => {
    const same = wanted[wantedKeys.indexOf(portKey(port))];
    if (same === undefined && !ownedKeys.includes(portKey(port))) return [port];
    // A port of ours that is no longer wanted has been renumbered, or removed.
    const successor = same ?? added.shift();
    return successor === undefined ? [] : [Object.assign({}, port, successor)];
  });
  // Every port needs a name once there are several.
  const named = added.map((port) => Object.assign(merged.length > 0 ? { name: `port-${at(port, 'port')}` } : {}, port));
  return [...merged, ...named];
}

/** Our ports are exactly as they are written, and keep their node ports. The ports that others have added stay. */
function mergeOwnedPorts(wanted: KubeObject, live: LiveObject): unknown[] | undefined {
  const ports = listAt(wanted, 'spec', 'ports');
  const livePorts = listAt(live.spec, 'ports');
  const owned = [...ownedFieldsOf(live).ports, ...ports.map(portKey)];
  const hasNodePorts = /^(NodePort|LoadBalancer)$/.test(
    textAt(wanted, 'spec', 'type') ?? (ownedFieldsOf(live).spec.includes('type') ? '' : String(live.spec.type)),
  );
  // A port that has been renumbered is known by its name.
  const earlierOf = (port: unknown): unknown =>
    livePorts.find((other) => portKey(other) === portKey(port)) ??
    livePorts.find(
      (other) =>
        at(other, 'name') === at(port, 'name') &&
        owned.includes(portKey(other)) &&
        !ports.some((kept) => portKey(kept) === portKey(other)),
    );
  const ours = new Map(
    ports.map((port) => [
      port,
      {
        ...recordAt(port),
        nodePort: at(port, 'nodePort') ?? (hasNodePorts ? at(earlierOf(port), 'nodePort') : undefined),
      },
    ]),
  );
  const others = livePorts.filter((port) => !owned.includes(portKey(port)));
  // Every port needs a name once there are several.
  const named = [...ours].map(([port, merged]) =>
    others.length > 0
      ? { ...merged, name: at(port, 'name') ?? at(earlierOf(port), 'name') ?? `port-${at(port, 'port')}` }
      : merged,
  );
  const positionOf = (port: unknown): number => livePorts.findIndex((other) => portKey(other) === portKey(port));
  const all = [...named, ...others];
  if (all.length === 0) return undefined;
  return all.every((port) => positionOf(port) >= 0)
    ? all.sort((left, right) => positionOf(left) - positionOf(right))
    : all;
}

/** A cluster IP can be neither added nor taken away, so the Service must then be made again. */
export function differInHeadlessness(live: unknown, wanted: KubeObject): boolean {
  return (at(live, 'spec', 'clusterIP') === 'None') !== (at(wanted, 'spec', 'clusterIP') === 'None');
}
