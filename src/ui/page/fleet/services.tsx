import type { VNode } from 'preact';
import type { ServiceCell } from '../../../results.js';
import type { ServicesPage } from '../../api.js';
import { serviceLink } from '../address.js';
import { isRead, useConnection } from '../data/connection.js';
import { useResource } from '../data/resource.js';
import { Loaded } from '../parts/loaded.js';
import { Status, type Tone } from '../parts/status.js';
import { asLabel } from '../words.js';
import { Filters, filteredPath, NoRows, Pager, type ViewProps } from './filters.js';
import { FleetHeading, Restraints, StaleTag } from './fleet.js';

const TONES: Readonly<Record<ServiceCell['health'], Tone>> = {
  problem: 'problem',
  'rolling-out': 'rolling',
  held: 'held',
  pending: 'pending',
  'not-deployed': 'idle',
  stopped: 'idle',
  healthy: 'fine',
};

export function Services({ address }: ViewProps): VNode {
  const resource = useResource<ServicesPage>(filteredPath('/services', address));
  return (
    <>
      <FleetHeading address={address} title="Services" />
      <Restraints address={address} />
      <Filters address={address} hint="Name, state or version" />
      <Loaded resource={resource}>
        {(page) =>
          page.services.length === 0 ? (
            <NoRows address={address} />
          ) : (
            <>
              <div class="card scrolls">
                <table class="grid">
                  <caption class="unseen">Services by clusters</caption>
                  <thead>
                    <tr>
                      <th scope="col">Service</th>
                      {page.clusters.map((cluster) => (
                        <th key={cluster} scope="col">
                          {cluster} <StaleTag cluster={cluster} />
                        </th>
                      ))}
                    </tr>
                  </thead>
                  <tbody>
                    {page.services.map(({ service, clusters }) => (
                      <tr key={service}>
                        <th scope="row">
                          <a href={serviceLink(service)}>{service}</a>
                        </th>
                        {page.clusters.map((cluster) => (
                          <td key={cluster}>
                            <Cell
                              service={service}
                              cluster={cluster}
                              cell={Object.hasOwn(clusters, cluster) ? clusters[cluster] : undefined}
                            />
                          </td>
                        ))}
                      </tr>
                    ))}
                  </tbody>
                </table>
              </div>
              <Pager address={address} page={page} />
            </>
          )
        }
      </Loaded>
    </>
  );
}

function Cell({
  service,
  cluster,
  cell,
}: {
  readonly service: string;
  readonly cluster: string;
  readonly cell: ServiceCell | undefined;
}): VNode {
  const isKnown = useConnection().clusters.some((each) => each.cluster === cluster && isRead(each));
  if (!cell) return <span class="quiet">{isKnown ? 'Not here' : 'Unknown'}</span>;
  return (
    <a class="cell" href={serviceLink(service, { cluster })}>
      <Status tone={TONES[cell.health]}>{asLabel(cell.health)}</Status>
      <span class="versions">{cell.versions.join(', ')}</span>
      {cell.wanted > 0 && (
        <span class="quiet">
          {cell.ready}/{cell.wanted} ready
        </span>
      )}
    </a>
  );
}
