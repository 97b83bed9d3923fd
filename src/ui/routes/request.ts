import { UserError } from '../../errors.js';
import type { Paged } from '../api.js';
import type { Board, Picture } from '../board/board.js';

const PAGE = { usual: 50, most: 500 };

export class HttpError extends UserError {
  constructor(
    readonly status: number,
    problem: string,
    fix?: string,
  ) {
    super(problem, fix);
  }
}

/** A request's parameters, and the clusters that it may be about. An empty parameter counts as absent. */
export class Asked {
  private readonly known = new Set(['cluster']);

  constructor(
    private readonly query: URLSearchParams,
    private readonly served: readonly Board[],
  ) {}

  text(name: string): string | undefined {
    this.known.add(name);
    return this.query.get(name) || undefined;
  }

  list(name: string): string[] {
    this.known.add(name);
    return this.query.getAll(name).flatMap((value) => value.split(',').filter(Boolean));
  }

  /** For when the route has read its parameters. A misspelt filter would otherwise give the whole fleet. */
  assertNoOthers(): void {
    const stranger = [...this.query.keys()].find((name) => name !== 'token' && !this.known.has(name));
    if (stranger === undefined) return;
    const known = [...this.known].sort().join(', ');
    throw new HttpError(400, `There is no parameter ${JSON.stringify(stranger)} here`, `This route takes ${known}.`);
  }

  /** More than `most` counts as that. */
  number(name: string, usual: number, most = Number.MAX_SAFE_INTEGER): number {
    const text = this.text(name) ?? String(usual);
    if (!/^\d+$/.test(text)) throw badValue(name, text, 'a whole number');
    return Math.min(Number(text), most);
  }

  /** PaaSTA's client writes `True` and `False`. */
  toggle(name: string, usual: boolean): boolean {
    const text = this.text(name) ?? String(usual);
    if (!/^(true|false|1|0)$/i.test(text)) throw badValue(name, text, 'true or false');
    return /^(true|1)$/i.test(text);
  }

  /** Whether a text in lower case has each word of `q`. */
  get search(): (text: string) => boolean {
    const words = [...new Set(this.text('q')?.toLowerCase().split(/\s+/))];
    if (words.length > 20) throw new HttpError(400, 'q has over 20 words', 'Search for fewer.');
    return (text) => words.every((word) => text.includes(word));
  }

  page<T>(all: readonly T[]): [Paged, T[]] {
    const [offset, limit] = [this.number('offset', 0), this.number('limit', PAGE.usual, PAGE.most)];
    return [{ total: all.length, offset, limit }, all.slice(offset, offset + limit)];
  }

  /** Those that `cluster` names, or all. */
  get boards(): readonly Board[] {
    const names = this.list('cluster');
    const known = this.served.map(({ cluster }) => cluster);
    const stranger = names.find((name) => !known.includes(name));
    if (stranger !== undefined)
      throw new HttpError(
        404,
        `There is no cluster ${JSON.stringify(stranger)} here`,
        `Use one of ${known.join(', ')}.`,
      );
    return names.length > 0 ? this.served.filter(({ cluster }) => names.includes(cluster)) : this.served;
  }

  /** Of the boards that have been read. An empty answer must not be taken for an empty cluster, so one must have been. */
  get pictures(): Picture[] {
    const { boards } = this;
    const unread = boards.filter(({ picture, condition }) => !picture && condition.state !== 'empty');
    if (unread[0] && unread.length === boards.length) throw notRead(unread[0]);
    return boards.flatMap(({ picture }) => picture ?? []);
  }

  clustersWith(service: string): string[] {
    return this.served.filter(({ picture }) => picture?.standing.services.has(service)).map(({ cluster }) => cluster);
  }
}

export function badValue(name: string, found: string, wanted: string): HttpError {
  return new HttpError(400, `${name}: found ${JSON.stringify(found)}, wanted ${wanted}.`);
}

export function notRead({ cluster, condition: { state, error } }: Board): HttpError {
  return new HttpError(
    state === 'forbidden' ? 403 : 503,
    error ?? `Cluster ${cluster} is still being read. Try again.`,
  );
}

export function clusterOf({ standing }: Picture): string {
  return standing.pass.input.target.cluster;
}
