import type { ComponentChildren, VNode } from 'preact';
import { useLayoutEffect } from 'preact/hooks';
import type { Failure } from '../data/client.js';
import { useConnection } from '../data/connection.js';
import type { Resource } from '../data/resource.js';
import { Icon, type IconName } from './icon.js';
import { Notice } from './status.js';

interface BlankProps {
  readonly icon: IconName;
  readonly title: string;
  readonly children?: ComponentChildren;
}

/** What a view has in place of its content. */
export function Blank({ icon, title, children }: BlankProps): VNode {
  return (
    <div class="card blank">
      <Icon name={icon} />
      <p class="title">{title}</p>
      {children}
    </div>
  );
}

export function Reading(): VNode {
  return <Blank icon="pending" title="Reading the tree and the cluster…" />;
}

export function Failed({ failure: { status, message } }: { readonly failure: Failure }): VNode {
  const { clusters, failure } = useConnection();
  const isLoading = !failure && clusters.some(({ state }) => state === 'loading');
  if (isLoading && (status === 503 || status === undefined)) return <Reading />;
  const [icon, title] = headingOf(status);
  const isAbove = message === failure?.message || clusters.some(({ error }) => error === message);
  return (
    <Blank icon={icon} title={title}>
      <p class="lines">{isAbove ? 'The cause is above. The page keeps trying.' : message}</p>
    </Blank>
  );
}

function headingOf(status: number | undefined): [IconName, string] {
  if (status === undefined) return ['problem', 'No connection'];
  if (status === 403) return ['lock', 'A right is missing'];
  if (status === 404) return ['search', 'Not found'];
  return status === 503 ? ['pending', 'The cluster has not been read'] : ['problem', 'It could not be read'];
}

interface Props<T> {
  readonly resource: Resource<T>;
  readonly children: (data: T) => ComponentChildren;
}

export function Loaded<T>({ resource: { data, failure }, children }: Props<T>): VNode {
  const isConnected = !useConnection().failure;
  useKeptFocus();
  if (data === undefined) return failure ? <Failed failure={failure} /> : <Blank icon="pending" title="Loading…" />;
  return (
    <>
      {failure && isConnected && (
        <Notice tone="held">
          <strong>Stale.</strong> The last update failed: {failure.message}
        </Notice>
      )}
      {children(data)}
    </>
  );
}

/** A row that changes place is taken out of the document and put back, which drops the focus in it. */
function useKeptFocus(): void {
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (focused instanceof HTMLElement && focused !== document.body && document.activeElement === document.body) {
      (focused.isConnected ? focused : document.querySelector('main'))?.focus({ preventScroll: true });
    }
  });
}
