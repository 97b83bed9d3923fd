import type { ListQuery } from '../../kube/list.js';
import { at, isRecord, stringsAt, textAt } from '../../values.js';
import type { Terms } from './selector.js';
import { matcherOf } from './selector.js';

interface Stored {
  readonly item: unknown;
  readonly namespace: string;
  readonly terms: Terms;
}

/** They are most of an object's size, no view needs them, and a variable may hold a secret. */
const LEFT_OUT = new Set(['managedFields', 'env', 'envFrom', 'volumes', 'volumeMounts', 'affinity', 'tolerations']);
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** The objects of one watch, indexed by their labels. A key of the index changes whenever one of its objects does. */
export class Shelf {
  private readonly objects = new Map<string, Stored>();
  private readonly index = new Map<string, Set<Stored>>();

  constructor(private readonly onChange: (key: string) => void) {}

  put(item: unknown): void {
    const known = this.objects.get(nameOf(item));
    if (known && versionOf(known.item) === versionOf(item)) return;
    this.remove(item);
    const subject = at(item, 'involvedObject');
    const terms = subject
      ? { 'involvedObject.kind': textAt(subject, 'kind'), 'involvedObject.name': textAt(subject, 'name') }
      : stringsAt(item, 'metadata', 'labels');
    const stored = { item, terms, namespace: textAt(item, 'metadata', 'namespace') ?? '' };
    this.objects.set(nameOf(item), stored);
    for (const key of keysOf(stored)) {
      this.index.set(key, (this.index.get(key) ?? new Set()).add(stored));
      this.onChange(key);
    }
  }

  remove(item: unknown): void {
    const stored = this.objects.get(nameOf(item));
    if (!stored) return;
    this.objects.delete(nameOf(item));
    for (const key of keysOf(stored)) {
      this.index.get(key)?.delete(stored);
      if (this.index.get(key)?.size === 0) this.index.delete(key);
      this.onChange(key);
    }
  }

  removeAllBut(items: readonly unknown[]): void {
    const kept = new Set(items.map(nameOf));
    for (const [name, { item }] of this.objects) if (!kept.has(name)) this.remove(item);
  }

  /** The answer holds until `key` changes. */
  find(query: ListQuery): { items: unknown[]; key: string } {
    const { required, matches } = matcherOf(query);
    const sizeOf = (key: string): number => this.index.get(key)?.size ?? 0;
    const [key = ''] = [...required, `in ${query.namespace ?? ''}`].sort((left, right) => sizeOf(left) - sizeOf(right));
    const found = [...(this.index.get(key) ?? [])].filter(
      ({ namespace, terms }) => namespace === (query.namespace ?? namespace) && matches(terms),
    );
    return { items: found.map(({ item }) => item).sort(byName), key };
  }
}

export function slimmed(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(slimmed);
  if (!isRecord(value)) return value;
  // A label may have such a name too, but its value is text.
  const kept = Object.entries(value).filter(([key, inner]) =>
    typeof inner === 'object' ? !LEFT_OUT.has(key) : key !== LAST_APPLIED,
  );
  return Object.fromEntries(kept.map(([key, inner]) => [key, slimmed(inner)]));
}

function keysOf({ namespace, terms }: Stored): string[] {
  return ['in ', `in ${namespace}`, ...Object.entries(terms).map(([key, value]) => `${key}=${value}`)];
}

function nameOf(item: unknown): string {
  return `${textAt(item, 'metadata', 'namespace')}/${textAt(item, 'metadata', 'name')}`;
}

/** The API server's order. */
function byName(left: unknown, right: unknown): number {
  return nameOf(left) < nameOf(right) ? -1 : 1;
}

function versionOf(item: unknown): string | undefined {
  return textAt(item, 'metadata', 'resourceVersion');
}
