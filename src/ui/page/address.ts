// All that chooses a view is in its address, so that it can be shared and reloaded.
import { useLayoutEffect, useState } from 'preact/hooks';

export type Query = Readonly<Record<string, string | number | undefined>>;

export interface Address {
  readonly path: string;
  readonly query: Readonly<Record<string, string | undefined>>;
}

export function withQuery(path: string, query: Query): string {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, String(value)]],
  );
  return pairs.length > 0 ? `${path}?${new URLSearchParams(pairs)}` : path;
}

export function servicePath(service: string): string {
  return `/services/${encodeURIComponent(service)}`;
}

export function serviceLink(service: string, query: Query = {}): string {
  return withQuery(servicePath(service), query);
}

/** The service that a path names, if it names one. */
export function serviceIn(path: string): string | undefined {
  const encoded = /^\/services\/([^/]+)\/?$/.exec(path)?.[1];
  try {
    return encoded && decodeURIComponent(encoded);
  } catch {
    return undefined;
  }
}

export function linkWith({ path, query }: Address, changes: Query): string {
  return withQuery(path, { ...query, ...changes });
}

/** `replace` is for typing, which shouldn't fill the browser's history. */
export function go(link: string, how: 'push' | 'replace' = 'push'): void {
  if (how === 'push') history.pushState(null, '', link);
  else history.replaceState(null, '', link);
  dispatchEvent(new PopStateEvent('popstate'));
}

/** Makes a plain click on one of our links change the view with no page load. */
export function followLinks(): void {
  addEventListener('click', (event) => {
    const link = event.target instanceof Element ? event.target.closest('a[href^="/"]') : null;
    if (!(link instanceof HTMLAnchorElement) || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)
      return;
    event.preventDefault();
    go(link.href, link.href === location.href ? 'replace' : 'push');
  });
}

function currentAddress(): Address {
  return { path: location.pathname, query: Object.fromEntries(new URLSearchParams(location.search)) };
}

export function useAddress(): Address {
  const [address, setAddress] = useState(currentAddress);
  useLayoutEffect(() => {
    const update = (): void => setAddress(currentAddress());
    addEventListener('popstate', update);
    return () => removeEventListener('popstate', update);
  }, []);
  return address;
}
