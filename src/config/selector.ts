import { hash } from 'node:crypto';
import picomatch from 'picomatch/posix.js';
import { UserError } from '../errors.js';
import type { Shard } from '../options.js';
import { didYouMean } from './schema/explain.js';

interface Selectable {
  readonly id: string;
  readonly service: string;
}

const GLOB = /[*?[{]/;

/** Which instances a run is about: `service`, `service.instance` or a glob. With none, all of them. */
export class Selection {
  private readonly exact = new Set<string>();
  private readonly globs = new Map<string, (text: string) => boolean>();

  constructor(
    selectors: readonly string[],
    private readonly shard?: Shard,
  ) {
    for (const selector of selectors) {
      if (GLOB.test(selector)) this.globs.set(selector, picomatch(selector, { nonegate: true }));
      else this.exact.add(selector.replace(/^([^.]+\.[^.]+)\.[^.]+\.[^.]+$/, '$1'));
    }
  }

  get isEverything(): boolean {
    return this.exact.size === 0 && this.globs.size === 0;
  }

  /** The only services that can match, or `undefined` if any can. */
  get services(): string[] | undefined {
    if (this.isEverything || this.globs.size > 0) return undefined;
    return [...new Set(Array.from(this.exact, serviceOf))];
  }

  includes({ id, service }: Selectable): boolean {
    if (!this.inShard(service)) return false;
    if (this.isEverything || this.exact.has(id) || this.exact.has(service)) return true;
    return [...this.globs.values()].some((matches) => matches(id) || matches(service));
  }

  /** Whether it could match in a service whose instances are unknown. */
  mayInclude(service: string): boolean {
    if (!this.inShard(service)) return false;
    return this.isEverything || [...this.exact, ...this.globs.keys()].some((selector) => couldMatch(selector, service));
  }

  /** Must never change: if shards of two versions disagreed, a service would have two writers or none. */
  private inShard(service: string): boolean {
    return (
      !this.shard || Number.parseInt(hash('sha256', service).slice(0, 8), 16) % this.shard.count === this.shard.index
    );
  }

  /** The selectors that match nothing. One that names an unreadable service gets the benefit of the doubt. */
  unmatched(instances: readonly Selectable[], unreadable: readonly string[]): string[] {
    const names = new Set(instances.flatMap(({ id, service }) => [id, service]));
    return [
      ...[...this.exact].filter((selector) => !names.has(selector)),
      ...[...this.globs].filter(([, matches]) => ![...names].some((name) => matches(name))).map(([glob]) => glob),
    ].filter((selector) => !unreadable.some((service) => couldMatch(selector, service)));
  }
}

export function serviceOf(id: string): string {
  const dot = id.indexOf('.');
  return dot < 0 ? id : id.slice(0, dot);
}

function couldMatch(selector: string, service: string): boolean {
  const part = serviceOf(selector);
  return GLOB.test(part) ? picomatch(part, { nonegate: true })(service) : part === service;
}

export function noMatch(selector: string, cluster: string, known: readonly string[]): UserError {
  const suggestion = didYouMean(selector, known);
  const fix = suggestion ? `Did you mean ${suggestion}?` : `"aldente list -c ${cluster}" shows the instances.`;
  return new UserError(`${JSON.stringify(selector)} matches no instance of cluster ${cluster}`, fix);
}

export function instanceOf(id: string): string {
  return id.slice(id.indexOf('.') + 1);
}
