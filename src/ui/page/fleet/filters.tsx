import type { VNode } from 'preact';
import type { Paged } from '../../api.js';
import { type Address, go, linkWith, withQuery } from '../address.js';
import { useConnection } from '../data/connection.js';
import { Command } from '../parts/command.js';
import { Icon } from '../parts/icon.js';
import { Blank, Reading } from '../parts/loaded.js';

const PAGE_SIZE = 50;

export interface ViewProps {
  readonly address: Address;
}

function pageIn({ query }: Address): number {
  return /^[1-9]\d{0,6}$/.test(query.page ?? '') ? Number(query.page) : 1;
}

/** The path under /api/v1 of the page that the address asks for. */
export function filteredPath(route: string, address: Address): string {
  const { q, cluster, attention, namespace } = address.query;
  return withQuery(route, {
    q,
    cluster,
    attention,
    namespace,
    offset: (pageIn(address) - 1) * PAGE_SIZE,
    limit: PAGE_SIZE,
  });
}

export function Filters({ address, hint }: ViewProps & { readonly hint: string }): VNode {
  const names = useConnection().clusters.map(({ cluster }) => cluster);
  const { q = '', cluster = '' } = address.query;
  return (
    <search class="filters">
      <label class="search">
        <Icon name="search" />
        <span class="unseen">Search</span>
        <input
          type="search"
          value={q}
          placeholder={hint}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          aria-keyshortcuts="/"
          onInput={({ currentTarget }) => go(linkWith(address, { q: currentTarget.value, page: undefined }), 'replace')}
        />
        <kbd>/</kbd>
      </label>
      {names.length > 1 && (
        <select
          aria-label="Cluster"
          value={cluster}
          onChange={({ currentTarget }) => go(linkWith(address, { cluster: currentTarget.value, page: undefined }))}
        >
          <option value="">All clusters</option>
          {names.map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      )}
    </search>
  );
}

export function Pager({ address, page: { total, offset, limit } }: ViewProps & { readonly page: Paged }): VNode | null {
  if (offset === 0 && total <= limit) return null;
  const number = pageIn(address);
  const [first, last, all] = [offset + 1, Math.min(offset + limit, total), total].map((count) =>
    count.toLocaleString('en'),
  );
  const toTop = (): void => scrollTo(0, 0);
  return (
    <nav class="pager" aria-label="Pages">
      <span class="quiet">
        {first}–{last} of {all}
      </span>
      {offset > 0 && (
        <a class="button" href={linkWith(address, { page: number > 2 ? number - 1 : undefined })} onClick={toTop}>
          Previous
        </a>
      )}
      {offset + limit < total && (
        <a class="button" href={linkWith(address, { page: number + 1 })} onClick={toTop}>
          Next
        </a>
      )}
    </nav>
  );
}

/** Says why a list has no rows. `children` is for when the clusters have instances, and no filter is set. */
export function NoRows({ address, children }: ViewProps & { readonly children?: VNode }): VNode {
  const { q, attention, namespace, cluster, page } = address.query;
  const clusters = useConnection().clusters.filter((each) => !cluster || each.cluster === cluster);
  const states = new Set(clusters.map(({ state }) => state));
  if (states.has('loading')) return <Reading />;
  if (states.size === 1 && states.has('empty')) {
    return (
      <Blank icon="idle" title="The tree has no instances">
        <p>Add a service for {clusters.map((each) => each.cluster).join(' or ')}, and it shows here by itself.</p>
        <Command label="Check the tree" command="aldente validate" />
      </Blank>
    );
  }
  if (states.size > 0 && !states.has('ready') && !states.has('stale')) {
    return (
      <Blank icon={states.has('forbidden') ? 'lock' : 'problem'} title="Nothing could be read">
        <p>The cause is above. The page keeps trying.</p>
      </Blank>
    );
  }
  if (q || attention || namespace || page)
    return (
      <Blank icon="search" title="Nothing matches">
        <a href={withQuery(address.path, { cluster })}>Clear the search and the filters</a>
      </Blank>
    );
  if (!children && clusters.some(({ warnings }) => warnings.length > 0)) {
    return (
      <Blank icon="problem" title="No instance can be shown">
        <p>The cause is above. The page keeps trying.</p>
      </Blank>
    );
  }
  return children ?? <Blank icon="pending" title="Loading…" />;
}
