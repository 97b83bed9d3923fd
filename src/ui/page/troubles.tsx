// What keeps the page from showing the truth, above every view.
import type { VNode } from 'preact';
import type { ClusterState } from '../api.js';
import { useConnection } from './data/connection.js';
import { Notice, Status } from './parts/status.js';
import { Ago } from './parts/time.js';
import { plural } from './words.js';

const HEADLINES: Readonly<Partial<Record<ClusterState['state'], string>>> = {
  forbidden: 'A right is missing in',
  unreachable: 'No answer from',
  broken: 'Cannot read',
};

/** A service whose file is broken has no row, so the cause is shown without a click. */
const FEW_WARNINGS = 3;

export function Troubles(): VNode {
  const { clusters, failure, lastHeard } = useConnection();
  return (
    <div class="troubles">
      {failure && (
        <Notice tone="problem">
          <span role="alert">
            <strong>The connection is lost.</strong> {failure.message}
          </span>{' '}
          {lastHeard && (
            <>
              What you see is stale: it was read <Ago time={lastHeard} />.{' '}
            </>
          )}
          The page keeps trying.
        </Notice>
      )}
      {clusters.map((cluster) => (
        <ClusterTroubles key={cluster.cluster} of={cluster} isAlone={clusters.length === 1} />
      ))}
    </div>
  );
}

function ClusterTroubles({
  of: { cluster, state, error, staleSince, warnings },
  isAlone,
}: {
  readonly of: ClusterState;
  readonly isAlone: boolean;
}): VNode {
  return (
    <>
      {state === 'loading' && !isAlone && <Notice tone="pending">Still reading {cluster}…</Notice>}
      {state === 'stale' && (
        <Notice tone="held">
          <strong role="alert">{cluster} is stale.</strong>{' '}
          {staleSince && (
            <>
              It was last read <Ago time={staleSince} />.
            </>
          )}
          <p class="lines">{error}</p>
        </Notice>
      )}
      {HEADLINES[state] && (
        <Notice tone="problem">
          <strong role="alert">
            {HEADLINES[state]} {cluster}.
          </strong>
          <p class="lines">{error}</p>
        </Notice>
      )}
      {warnings.length > 0 && (
        <Notice tone="info">
          <details open={warnings.length <= FEW_WARNINGS}>
            <summary>
              Some of {cluster} is left out: {plural(warnings.length, 'warning')}
            </summary>
            {warnings.map((warning) => (
              <p key={warning} class="lines">
                {warning}
              </p>
            ))}
          </details>
        </Notice>
      )}
    </>
  );
}

export function Liveness(): VNode {
  const { version, clusters, failure } = useConnection();
  if (failure)
    return failure.status === 401 ? <Status tone="idle">No token</Status> : <Status tone="problem">Offline</Status>;
  if (version === undefined || clusters.some(({ state }) => state === 'loading'))
    return <Status tone="idle">Loading</Status>;
  const behind = clusters.filter(({ state }) => state !== 'ready' && state !== 'empty');
  if (behind.length === 0) return <Status tone="fine">Live</Status>;
  return <Status tone="held">{behind.length < clusters.length ? 'Partly live' : 'Not live'}</Status>;
}
