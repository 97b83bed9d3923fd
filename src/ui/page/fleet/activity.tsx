import type { VNode } from 'preact';
import type { ActivityPage } from '../../api.js';
import { serviceLink } from '../address.js';
import { useConnection } from '../data/connection.js';
import { useResource } from '../data/resource.js';
import { Heading } from '../parts/heading.js';
import { Blank, Loaded } from '../parts/loaded.js';
import { Revision } from '../parts/revision.js';
import { Filters, filteredPath, NoRows, Pager, type ViewProps } from './filters.js';

export function Activity({ address }: ViewProps): VNode {
  const { q, cluster, page } = address.query;
  const resource = useResource<ActivityPage>(filteredPath('/activity', { ...address, query: { q, cluster, page } }));
  const hasClusters = useConnection().clusters.length > 1;
  return (
    <>
      <Heading title="Activity">
        <p class="quiet">What changed lately, newest first</p>
      </Heading>
      <Filters address={address} hint="Search by service" />
      <Loaded resource={resource}>
        {(found) =>
          found.revisions.length === 0 ? (
            <NoRows address={address}>
              <Blank icon="idle" title="No deploy is on record yet" />
            </NoRows>
          ) : (
            <>
              <ol class="card rows">
                {found.revisions.map((each) => {
                  const link = serviceLink(each.service, {
                    cluster: each.cluster,
                    tab: 'history',
                    revision: each.revision,
                  });
                  const name = (
                    <>
                      <a href={link}>
                        {each.service} #{each.revision}
                      </a>{' '}
                      {hasClusters && <span class="tag">{each.cluster}</span>}
                    </>
                  );
                  return (
                    <li key={link}>
                      <Revision of={each} name={name} />
                    </li>
                  );
                })}
              </ol>
              <Pager address={address} page={found} />
            </>
          )
        }
      </Loaded>
    </>
  );
}
