// What operators set in the cluster, for a while, to overrule the config.

import { hash } from 'node:crypto';
import * as z from 'zod';
import { windowAt } from '../../config/freeze-schedule.js';
import { SETTINGS_FILE } from '../../config/settings.js';
import type { Target } from '../../config/target.js';
import { defaultTarget } from '../../config/target.js';
import { conventionFor, PAASTA_OVERRIDES } from '../../format/convention.js';
import type { ClusterFacts, Override } from '../../format/facts.js';
import { sanitizeName } from '../../format/names.js';
import type { RenderedService } from '../../format/render.js';
import type { LiveObject } from '../../kube/live.js';
import { keyOf, type ObjectRef, refTo } from '../../kube/resources.js';
import type { Freeze } from '../../results.js';
import { at, isRecord, jsonOf, toSeconds } from '../../values.js';
import type { ZooKeeperPause } from './zookeeper.js';

export const PAUSE_KEY = 'autoscaling-paused';

export function overridesRef(target: Target): ObjectRef {
  return refTo('ConfigMap', target.stateNamespace, conventionFor(target).overridesName(stateName(target)));
}

/** Names the objects that hold one tree's state in one cluster. */
function stateName({ cluster, tree }: Target): string {
  return `aldente-${sanitizeName(cluster)}${tree === undefined ? '' : `.${tree}`}`;
}

export function controlsRef(target: Target): ObjectRef {
  return refTo('ConfigMap', target.stateNamespace, stateName(target));
}

/** The ConfigMap that the tree used before it had a name. */
function controlsRefWithoutTree(target: Target): ObjectRef {
  return controlsRef({ ...target, tree: undefined });
}

/** Where the tree kept its holds before it had a name, or before it moved to edition 2. */
export function earlierControlsRefs(target: Target): ObjectRef[] {
  if (target.tree === undefined) return [];
  const first = { ...target, stateNamespace: defaultTarget(target.cluster, target.profile).stateNamespace };
  return target.edition === 2 ? [controlsRef(first), controlsRefWithoutTree(first)] : [controlsRefWithoutTree(target)];
}

/** Whether a ConfigMap may be one of those that hold a tree's state, going by its name alone. */
export function hasStateName({ name }: ObjectRef): boolean {
  return name === PAASTA_OVERRIDES || name.startsWith('aldente-');
}

/** Whether a plan needs the ConfigMap's data. State counts in any namespace, since `state_namespace` may have changed. */
export function isStateConfigMap(ref: ObjectRef, target: Target): boolean {
  if (!hasStateName(ref)) return false;
  return (
    stateRefs(target).some((state) => keyOf(state) === keyOf(ref)) ||
    movableStateRefs(target).some(({ name }) => name === ref.name)
  );
}

/** The ConfigMaps of the holds, the overrides, the inventory and the namespaces in use. */
export function stateRefs(target: Target): ObjectRef[] {
  return [
    overridesRef(target),
    controlsRef(target),
    inventoryRef(target),
    ...earlierControlsRefs(target),
    ...(target.namespaces ?? []).map((namespace) => namespacesRef(target, namespace)),
  ];
}

/** The state whose name shows that it is this tree's, wherever it is. In edition 1 all trees share the overrides' name. */
export function movableStateRefs(target: Target): ObjectRef[] {
  return [controlsRef(target), inventoryRef(target), ...(target.edition === 2 ? [overridesRef(target)] : [])];
}

/** A tree that is limited to some namespaces notes in each of them which ones it uses. */
export function namespacesRef(target: Target, namespace: string): ObjectRef {
  return refTo('ConfigMap', namespace, `${stateName(target)}.namespaces`);
}

export function inventoryRef(target: Target): ObjectRef {
  return refTo('ConfigMap', target.stateNamespace, `${stateName(target)}.inventory`);
}

const HOLD_PREFIX = 'hold.';

export function holdKey(id: string): string {
  return HOLD_PREFIX + id;
}

export function scaleKey(id: string): string {
  return `scale.${id}`;
}

const FREEZE = 'freeze';

/** A key can't have the characters of a glob. */
export function freezeKey(selector: string | undefined): string {
  return selector === undefined ? FREEZE : `${FREEZE}.${hash('sha256', selector).slice(0, 16)}`;
}

const bound = z.int().min(0).nullish();
const StoredOverride = z.object({ min_instances: bound, max_instances: bound, expire_after: z.number() });
const StoredHold = z.object({ by: z.string(), reason: z.string(), until: z.iso.datetime() });
export type Hold = z.infer<typeof StoredHold>;
const StoredScale = StoredHold.extend({ replicas: z.int().min(0) });
export type Scale = z.infer<typeof StoredScale>;
const StoredFreeze = StoredHold.extend({ selector: z.string().optional() });

interface ConfigMaps {
  get(ref: ObjectRef): LiveObject | undefined;
}

/** The ConfigMaps of a cluster, as of one moment. An entry that is malformed or has run out counts for nothing. */
export class Controls implements ClusterFacts {
  private readonly overrides: unknown;
  private readonly holds: unknown;
  private readonly earlierHolds: unknown;
  private inForce: readonly Freeze[] | undefined;

  constructor(
    private readonly configMaps: ConfigMaps,
    private readonly target: Target,
    readonly now: number,
    /** PaaSTA's own pause, which counts beside ours. */
    readonly zooKeeper: ZooKeeperPause = {},
  ) {
    this.overrides = configMaps.get(overridesRef(target))?.data;
    this.holds = configMaps.get(controlsRef(target))?.data;
    this.earlierHolds = Object.assign({}, ...earlierControlsRefs(target).map((ref) => configMaps.get(ref)?.data));
  }

  signature(namespace: string, name: string): string | undefined {
    return this.configMaps.get(refTo('ConfigMap', namespace, name))?.data.signature;
  }

  override(id: string): Override | undefined {
    const stored = parseEntry(at(this.overrides, id), StoredOverride);
    if (!stored || stored.expire_after * 1000 <= this.now) return undefined;
    return { min: stored.min_instances ?? undefined, max: stored.max_instances ?? undefined };
  }

  hold(id: string): Hold | undefined {
    return this.timed(holdKey(id));
  }

  earlierHold(id: string): Hold | undefined {
    return this.timed(holdKey(id), this.earlierHolds);
  }

  scale(id: string): Scale | undefined {
    const stored = parseEntry(at(this.holds, scaleKey(id)), StoredScale);
    return stored && Date.parse(stored.until) > this.now ? stored : undefined;
  }

  /** Those that are in force, by hand or by the settings. The one that ends last comes first. */
  get freezes(): readonly Freeze[] {
    const { now, holds, target } = this;
    this.inForce ??= [
      ...keysOf(holds).flatMap((key) => (key.startsWith(FREEZE) && parseEntry(at(holds, key), StoredFreeze)) || []),
      ...(target.freeze ?? []).flatMap((schedule) => {
        const { start, end } = windowAt(schedule, now);
        const { from, reason = '' } = schedule;
        return start <= now ? { by: SETTINGS_FILE, reason, until: toSeconds(end), schedule: from } : [];
      }),
    ]
      .filter(({ until }) => Date.parse(until) > now)
      .sort((left, right) => Date.parse(right.until) - Date.parse(left.until));
    return this.inForce;
  }

  /** The instances that may be held. Some of their holds may have run out. */
  get idsWithHolds(): string[] {
    const keys = [this.holds, this.earlierHolds].flatMap(keysOf);
    return keys.filter((key) => key.startsWith(HOLD_PREFIX)).map((key) => key.slice(HOLD_PREFIX.length));
  }

  /** Our pause or ZooKeeper's, whichever ends later. */
  get pause(): Hold | undefined {
    const own = this.timed(PAUSE_KEY);
    const { until = 0 } = this.zooKeeper;
    if (until <= (own ? Date.parse(own.until) : this.now)) return own;
    return { by: 'ZooKeeper', reason: '', until: new Date(until).toISOString() };
  }

  isAutoscalingPaused(): boolean {
    return this.pause !== undefined;
  }

  /** When the next of these runs out, or a freeze begins. */
  get nextExpiry(): number {
    const ends = [
      this.zooKeeper.until ?? 0,
      ...(this.target.freeze ?? [])
        .map((schedule) => windowAt(schedule, this.now))
        .flatMap(({ start, end }) => [start, end]),
      ...[this.holds, this.earlierHolds].flatMap((data) =>
        keysOf(data).map((key) => Date.parse(this.timed(key, data)?.until ?? '')),
      ),
      ...keysOf(this.overrides).map(
        (id) => (parseEntry(at(this.overrides, id), StoredOverride)?.expire_after ?? 0) * 1000,
      ),
    ];
    return Math.min(...ends.filter((end) => end > this.now));
  }

  private timed(key: string, from: unknown = this.holds): Hold | undefined {
    const stored = parseEntry(at(from, key), StoredHold);
    return stored && Date.parse(stored.until) > this.now ? stored : undefined;
  }
}

function keysOf(data: unknown): string[] {
  return isRecord(data) ? Object.keys(data) : [];
}

function parseEntry<T>(text: unknown, schema: z.ZodType<T>): T | undefined {
  return typeof text === 'string' ? schema.safeParse(jsonOf(text)).data : undefined;
}

export function signatureRefs(service: RenderedService | undefined): ObjectRef[] {
  return service?.signatures.map(({ namespace, name }) => refTo('ConfigMap', namespace, name)) ?? [];
}

/** Whether an entry of the holds or the overrides has run out. One that is neither, as the inventory's are, never does. */
export function hasRunOut(entry: string, now: number): boolean {
  const until = parseEntry(entry, StoredHold)?.until;
  const end =
    until === undefined ? (parseEntry(entry, StoredOverride)?.expire_after ?? Infinity) * 1000 : Date.parse(until);
  return end <= now;
}
