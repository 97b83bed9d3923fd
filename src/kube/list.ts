import { constants } from 'node:buffer';
import { setImmediate as letIoRun } from 'node:timers/promises';
import * as z from 'zod';
import { ApiError, ConnectionError } from './api-error.js';
import type { Transport } from './connection/transport.js';
import { readPage, TOO_LARGE } from './page.js';
import { collectionPath, withQuery } from './paths.js';
import type { ResourceType } from './resources.js';

export interface ListQuery {
  /** By default the list covers all namespaces. */
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly fieldSelector?: string | undefined;
  readonly metadataOnly?: boolean | undefined;
  /** The list comes from the server's cache, which may be stale, and may come as one page however long. */
  readonly cached?: boolean | undefined;
  /** The listing stops once this many items have been kept. */
  readonly first?: number | undefined;
}

export interface ListResult<T> {
  items: T[];
  resourceVersion: string;
}

/** Gives `undefined` to leave an item out. */
export type ItemParser<T> = (item: unknown) => T | undefined;

const PAGE_SIZE = 500;
/** A page that turns out to be larger is asked for again, with fewer items. */
const MAX_PAGE_BYTES = 16 * 2 ** 20;
const RESTARTS = 3;
const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

const Page = z.object({
  kind: z.string().endsWith('List'),
  metadata: z.object({ resourceVersion: z.string().default(''), continue: z.string().optional() }),
  // An empty metadata-only list has null.
  items: z
    .array(z.unknown())
    .nullable()
    .transform((items) => items ?? []),
});
type Page = z.infer<typeof Page>;

/** The whole list as of one moment, or an error: never a part of it. */
export async function listAll<T>(
  transport: Transport,
  type: ResourceType,
  query: ListQuery,
  parse: ItemParser<T>,
): Promise<ListResult<T>> {
  let limit = PAGE_SIZE;
  const fetch = async (token?: string): Promise<Page> => {
    // The server's cache ignores the limit.
    const page = await fetchPage(
      transport,
      type,
      { ...query, cached: query.cached && limit === PAGE_SIZE },
      limit,
      token,
    );
    if (page) return page;
    limit = Math.ceil(limit / 8);
    return fetch(token);
  };
  for (let restarts = 0; ; restarts++) {
    try {
      return await readPages(fetch, query.first ?? Infinity, parse);
    } catch (error) {
      // A 410 means that the moment at which the first page was read has been compacted away.
      if (!(error instanceof ApiError && error.status === 410) || restarts === RESTARTS) throw error;
    }
  }
}

async function readPages<T>(
  fetch: (token?: string) => Promise<Page>,
  wanted: number,
  parse: ItemParser<T>,
): Promise<ListResult<T>> {
  const items: T[] = [];
  let next: Promise<Page> | undefined = fetch();
  for (;;) {
    const page: Page = await next;
    const { resourceVersion, continue: token } = page.metadata;
    next = token && items.length + page.items.length < wanted ? fetch(token) : undefined;
    if (next !== undefined) {
      // It is awaited on the next turn, unless `parse` throws first.
      next.catch(() => undefined);
      await letIoRun();
    }
    // Emptying the page frees its raw items while the next one is awaited.
    for (const raw of page.items.splice(0)) {
      const item = items.length < wanted ? parse(raw) : undefined;
      if (item !== undefined) items.push(item);
    }
    if (!token || items.length >= wanted) return { items, resourceVersion };
    next ??= fetch(token);
  }
}

/** `undefined` if the page is too large. */
async function fetchPage(
  transport: Transport,
  type: ResourceType,
  query: ListQuery,
  limit: number,
  token?: string,
): Promise<Page | undefined> {
  const { namespace, labelSelector, fieldSelector, metadataOnly, cached, first = limit } = query;
  const position =
    token === undefined
      ? { limit: String(Math.max(1, Math.min(first, limit))), resourceVersion: cached ? '0' : undefined }
      : { limit: String(limit), continue: token };
  const path = withQuery(collectionPath(type, namespace), { labelSelector, fieldSelector, ...position });
  const action = `list ${type.plural}${namespace === undefined ? '' : ` in ${namespace}`}`;
  const headers = { 'accept-encoding': 'gzip', ...(metadataOnly && { accept: METADATA_ONLY }) };
  const maxBytes = limit > 1 ? MAX_PAGE_BYTES : constants.MAX_STRING_LENGTH;

  const body = await transport.send({ method: 'GET', path, headers, resource: type.plural, action }, (response) =>
    readPage(response, { maxBytes, metadataOnly }),
  );
  if (body === TOO_LARGE && limit > 1) return undefined;
  const page = Page.safeParse(body);
  if (page.success) return page.data;
  throw new ConnectionError(
    `Could not ${action}: the answer from ${transport.server} was not a list`,
    "Check the kubeconfig's server URL, and any proxy on the way.",
  );
}
