import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { type Address, go, serviceIn, useAddress, withQuery } from './address.js';
import { ConnectionContext, usePolledConnection } from './data/connection.js';
import { Activity } from './fleet/activity.js';
import { Instances } from './fleet/instances.js';
import { Services } from './fleet/services.js';
import { Heading } from './parts/heading.js';
import { Blank } from './parts/loaded.js';
import { Service } from './service/service.js';
import { SignIn } from './sign-in.js';
import { Liveness, Troubles } from './troubles.js';

const VIEWS = [
  { path: '/', label: 'Fleet', View: Instances },
  { path: '/services', label: 'Services', View: Services },
  { path: '/activity', label: 'Activity', View: Activity },
] as const;

export function App(): VNode {
  const address = useAddress();
  const connection = usePolledConnection();
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(address.path);
  useSearchKey();
  // As after a page load, the keyboard and a screen reader go on from the top of the new view.
  useLayoutEffect(() => {
    if (shownPath.current === address.path) return;
    shownPath.current = address.path;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [address.path]);

  const isRefused = connection.failure?.status === 401;
  const cluster = serviceIn(address.path) === undefined ? address.query.cluster : undefined;
  return (
    <ConnectionContext.Provider value={connection}>
      <header class="top">
        <a class="skip button" href="#main">
          Skip to the content
        </a>
        <a class="brand" href="/">
          <img src="/icon.svg" alt="" width="24" height="24" />
          <span>aldente</span>
        </a>
        <nav aria-label="Views">
          {VIEWS.map(({ path, label }) => (
            <a
              key={path}
              href={withQuery(path, { cluster })}
              aria-current={address.path === path ? 'page' : address.path.startsWith(`${path}/`)}
            >
              {label}
            </a>
          ))}
        </nav>
        <span class="liveness" role="status">
          <Liveness />
        </span>
      </header>
      <main id="main" ref={main} tabIndex={-1} class={connection.failure && !isRefused ? 'stale' : undefined}>
        {isRefused ? (
          <SignIn />
        ) : (
          <>
            <Troubles />
            {viewAt(address)}
          </>
        )}
      </main>
    </ConnectionContext.Provider>
  );
}

function viewAt(address: Address): VNode {
  const service = serviceIn(address.path);
  if (service !== undefined) return <Service key={service} service={service} address={address} />;
  const View = VIEWS.find(({ path }) => path === address.path)?.View;
  if (View) return <View address={address} />;
  return (
    <>
      <Heading title="Not found" />
      <Blank icon="search" title="There is no such view">
        <a href="/">Go to the fleet</a>
      </Blank>
    </>
  );
}

/** `/` goes to the view's search, or to the fleet's if it has none. */
function useSearchKey(): void {
  useLayoutEffect(() => {
    const search = (): HTMLInputElement | null => document.querySelector('input[type=search]');
    const onKey = (event: KeyboardEvent): void => {
      if (event.key !== '/' || event.ctrlKey || event.metaKey || event.altKey) return;
      if (event.target instanceof Element && event.target.matches('input:not([type=checkbox]), select')) return;
      event.preventDefault();
      if (search()) search()?.focus();
      else {
        go('/');
        setTimeout(() => search()?.focus());
      }
    };
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);
}
