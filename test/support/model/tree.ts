// The model of one config tree: what its authors have asked for. It knows nothing of how aldente plans.

import type { Json } from '../api.js';
import { TestTree, tempDir } from '../tree.js';

/** Both trees use these, so they share namespaces. */
export const SERVICES = ['one', 'two', 'three', 'four', 'five'];

export interface Instance {
  readonly id: string;
  /** The name of its image, which a rename keeps. */
  readonly repository: string;
  readonly version: number;
  readonly level: number;
  readonly replicas: number;
  readonly autoscaled: boolean;
  readonly exposed: boolean;
  readonly stopped: boolean;
  readonly moved: boolean;
  readonly stateful: boolean;
  readonly downthenup: boolean;
  readonly usesSecret: boolean;
  readonly flaw?: string;
}

export const serviceOf = (id: string) => id.split('.')[0];
export const instanceOf = (id: string) => id.split('.')[1];
// A StatefulSet can't change namespace, so in this model it stays in its first.
export const namespaceOf = ({ id, moved, stateful }: Instance) =>
  moved && !stateful ? 'moved' : `paastasvc-${serviceOf(id)}`;
export const kindOf = ({ stateful }: Instance) => (stateful ? 'StatefulSet' : 'Deployment');

/** The key of one of an instance's objects, by default of its workload. */
export function placeOf(instance: Instance, kind: string = kindOf(instance)): string {
  return `${kind} ${namespaceOf(instance)}/${instance.id.replace('.', '-')}`;
}

export class Tree {
  readonly files: TestTree;
  readonly cacheDir = tempDir();
  readonly instances = new Map<string, Instance>();
  /** The instances that were removed and not renamed, as they last were. */
  readonly removed = new Map<string, Instance>();
  /** Each service has one secret, once it has been set. This is its value. */
  readonly secrets = new Map<string, string>();
  /** What has happened to each service's files, and to the settings. */
  readonly damage = new Map<string, string>();
  settingsDamage: string | undefined;
  /** A variable in every `service.yaml`. */
  sharedDefault = 0;
  readonly holds = new Set<string>();
  /** For each instance that was renamed, the id that it has now. */
  readonly successors = new Map<string, string>();
  /** The instances whose delete the kill threshold has blocked. */
  readonly blockedDeletes = new Set<string>();

  constructor(
    readonly name: string | undefined,
    readonly profile: 'paasta' | 'standalone' | 'edition 2',
    /** No other tree has these. */
    readonly instanceNames: readonly string[],
  ) {
    this.files = new TestTree(profile === 'paasta' ? profile : 'standalone');
  }

  get label(): string {
    return this.name ?? 'unnamed';
  }

  get services(): string[] {
    return [...new Set([...this.instances.keys()].map(serviceOf))];
  }

  /** The instances that its files name at present. */
  get configured(): Instance[] {
    const isHidden = (service) => /^(folder|instance file)/.test(this.damage.get(service) ?? '');
    return [...this.instances.values()].filter(({ id }) => !isHidden(serviceOf(id)));
  }

  /** Those of them that can be rendered. */
  get deployable(): Instance[] {
    return this.configured.filter(({ flaw }) => flaw !== 'skipped' && flaw !== 'broken');
  }

  isConfigured(id: string): boolean {
    return this.configured.some((instance) => instance.id === id);
  }

  instancesOf(service: string): Instance[] {
    return [...this.instances.values()].filter(({ id }) => serviceOf(id) === service);
  }

  isUnreadable(service: string): boolean {
    const damage = this.damage.get(service) ?? '';
    if (/^(folder empty|instance file set aside)/.test(damage)) return this.profile !== 'paasta';
    return /^instance file (empty|garbled)/.test(damage);
  }

  hasErrors(service: string): boolean {
    const isBroken = ({ id, flaw }: Instance) => serviceOf(id) === service && flaw === 'broken';
    return this.isUnreadable(service) || this.configured.some(isBroken);
  }

  /** The value in the service's secret file, if that is there. */
  secretOf(service: string): string | undefined {
    return this.damage.get(service) === 'secret file gone' ? undefined : this.secrets.get(service);
  }

  secretKeyOf(instance: Instance): string {
    const namespace = namespaceOf(instance);
    return `Secret ${namespace}/${namespace}-secret-${serviceOf(instance.id)}-${this.label}`;
  }

  set(instance: Json): void {
    this.instances.set(instance.id, instance);
    this.removed.delete(instance.id);
    this.successors.delete(instance.id);
    this.damage.delete(serviceOf(instance.id));
  }

  remove(id: string, successor?: string): void {
    const instance = this.instances.get(id);
    if (instance && successor === undefined) this.removed.set(id, instance);
    this.instances.delete(id);
    this.damage.delete(serviceOf(id));
    const predecessors = [...this.successors].flatMap(([old, current]) => (current === id ? old : []));
    for (const old of [id, ...predecessors]) {
      if (successor === undefined) this.successors.delete(old);
      else this.successors.set(old, successor);
    }
  }
}
