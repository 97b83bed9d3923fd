// Every write to the cluster, in the order that etcd took them, whoever made it and even if that process was killed.
import { createInterface } from 'node:readline';
import { expect, vi } from 'vitest';
import type { Json } from '../api.js';
import { keyOf, type Live, listPath, type Snapshot } from './live.js';

export interface Write {
  /** `undefined` for a create. */
  readonly before: Json;
  /** `undefined` for a delete. */
  readonly after: Json;
  /** All the watched objects, just after the write. */
  readonly cluster: Snapshot;
}
export type WriteRule = (write: Write) => void;

const versionOf = ({ metadata }: Json) => Number(metadata.resourceVersion);

export class Journal {
  /** As far as the watches have got. */
  readonly latest: Snapshot = new Map();
  /** Called as each write is seen, in no certain order. */
  onEvent: ((type: string, object: Json) => void) | undefined;
  private readonly checked: Snapshot = new Map();
  private readonly unchecked: Json[] = [];

  private constructor(
    private readonly live: Live,
    private readonly kinds: readonly string[],
  ) {}

  /** Watches an empty cluster, until the connections of `live` close. */
  static async open(live: Live, kinds: readonly string[]): Promise<Journal> {
    const journal = new Journal(live, kinds);
    await Promise.all(kinds.map((kind) => journal.watch(kind)));
    return journal;
  }

  /** Call while nothing writes. Gives each write since the last check to every rule. */
  async check(rules: readonly WriteRule[]): Promise<void> {
    await this.catchUp();
    const events = this.unchecked.splice(0).sort((left, right) => versionOf(left.object) - versionOf(right.object));
    for (const event of events) {
      const before = this.checked.get(keyOf(event.object));
      store(this.checked, event);
      const write = { before, after: this.checked.get(keyOf(event.object)), cluster: this.checked };
      for (const rule of rules) rule(write);
    }
  }

  async catchUp(): Promise<void> {
    const versions = (objects: Json[]) => objects.map(versionOf).sort();
    const expectSame = async () => {
      const stored = versions(await this.live.list(this.kinds));
      expect(versions([...this.latest.values()])).toEqual(stored);
    };
    await vi.waitFor(expectSame, { timeout: 30_000, interval: 5 });
  }

  private async watch(kind: string): Promise<void> {
    const { resourceVersion } = (await this.live.api('GET', listPath(kind))).metadata;
    const input = await this.live.open('GET', `${listPath(kind)}&watch=true&resourceVersion=${resourceVersion}`);
    const lines = createInterface({ input }).on('error', () => {});
    lines.on('line', (line) => {
      const event = JSON.parse(line);
      this.unchecked.push(event);
      store(this.latest, event);
      this.onEvent?.(event.type, event.object);
    });
  }
}

function store(objects: Snapshot, { type, object }: Json): void {
  if (type === 'DELETED') objects.delete(keyOf(object));
  else objects.set(keyOf(object), object);
}
