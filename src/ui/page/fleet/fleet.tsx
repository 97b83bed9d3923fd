import type { VNode } from 'preact';
import type { Attention, AttentionCounts, ClusterState } from '../../api.js';
import { linkWith, withQuery } from '../address.js';
import { isRead, useConnection } from '../data/connection.js';
import { Heading } from '../parts/heading.js';
import { Icon } from '../parts/icon.js';
import { FreezeNotice, HoldNotice } from '../parts/restraints.js';
import { ATTENTION_LABELS, Notice } from '../parts/status.js';
import { plural } from '../words.js';
import type { ViewProps } from './filters.js';

const ATTENTIONS: readonly Attention[] = ['problem', 'rolling', 'held', 'pending', 'fine'];
const HOLDS_SHOWN = 3;

function useChosenClusters({ address: { query } }: ViewProps): readonly ClusterState[] {
  return useConnection().clusters.filter(({ cluster }) => !query.cluster || query.cluster.split(',').includes(cluster));
}

export function FleetHeading({ address, title }: ViewProps & { readonly title: string }): VNode {
  const clusters = useChosenClusters({ address }).filter(isRead);
  const total = clusters.flatMap(({ counts }) => Object.values(counts)).reduce((sum, count) => sum + count, 0);
  const where =
    clusters.length > 3
      ? plural(clusters.length, 'cluster')
      : new Intl.ListFormat('en').format(clusters.map(({ cluster }) => cluster));
  return (
    <Heading title={title}>
      {total > 0 && (
        <p class="quiet">
          {plural(total, 'instance')} in {where}
        </p>
      )}
    </Heading>
  );
}

/** Every freeze, and the first holds. */
export function Restraints({ address }: ViewProps): VNode {
  const clusters = useChosenClusters({ address });
  const holds = clusters
    .flatMap(({ cluster, holds }) => holds.map((hold) => ({ cluster, hold })))
    .slice(0, HOLDS_SHOWN);
  const more = clusters.reduce((sum, { holdCount }) => sum + holdCount, 0) - holds.length;
  return (
    <div class="restraints">
      {clusters.flatMap(({ cluster, freezes }) =>
        freezes.map((freeze) => (
          <FreezeNotice key={`${cluster} ${freeze.selector} ${freeze.schedule}`} freeze={freeze} cluster={cluster} />
        )),
      )}
      {holds.map(({ cluster, hold }) => (
        <HoldNotice key={`${cluster} ${hold.id}`} hold={hold} id={hold.id} cluster={cluster} />
      ))}
      {more > 0 && (
        <Notice tone="held">
          <a href={withQuery('/', { attention: 'held', cluster: address.query.cluster })}>
            {plural(more, 'more hold')}
          </a>
        </Notice>
      )}
    </div>
  );
}

/** The counts are the filter too. A second click takes it off. */
export function Tiles({ address, counts }: ViewProps & { readonly counts: AttentionCounts | undefined }): VNode {
  // "0 problems" would be a false comfort about clusters that have not been read.
  const clusters = useChosenClusters({ address });
  const isUnread = clusters.length > 0 && !clusters.some(isRead);
  return (
    <nav class="tiles" aria-label="Filter by health">
      {ATTENTIONS.map((attention) => {
        const isChosen = address.query.attention === attention;
        const count = isUnread ? undefined : counts?.[attention];
        return (
          <a
            key={attention}
            class={`tile ${count ? attention : 'idle'}`}
            aria-current={isChosen}
            href={linkWith(address, { attention: isChosen ? undefined : attention, page: undefined })}
          >
            <span class="count">{count?.toLocaleString('en') ?? '–'}</span>{' '}
            <span class="label">
              <Icon name={attention} />
              {ATTENTION_LABELS[attention]}
              {attention === 'problem' && count !== 1 && 's'}
            </span>
          </a>
        );
      })}
    </nav>
  );
}

export function StaleTag({ cluster }: { readonly cluster: string }): VNode | null {
  const isStale = useConnection().clusters.some((each) => each.cluster === cluster && each.state === 'stale');
  return isStale ? <span class="tag">stale</span> : null;
}
