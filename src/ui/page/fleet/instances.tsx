import type { VNode } from 'preact';
import type { InstanceRow, InstancesPage } from '../../api.js';
import { serviceLink } from '../address.js';
import { useConnection } from '../data/connection.js';
import { useResource } from '../data/resource.js';
import { Loaded } from '../parts/loaded.js';
import { remarksOf, stageOf } from '../parts/remarks.js';
import { ATTENTION_LABELS, readiness, Status, Versions } from '../parts/status.js';
import { Ago } from '../parts/time.js';
import { TrialFacts } from '../parts/trial-facts.js';
import { plural } from '../words.js';
import { Filters, filteredPath, NoRows, Pager, type ViewProps } from './filters.js';
import { FleetHeading, Restraints, StaleTag, Tiles } from './fleet.js';

export function Instances({ address }: ViewProps): VNode {
  const resource = useResource<InstancesPage>(filteredPath('/instances', address));
  const hasClusters = useConnection().clusters.length > 1;
  return (
    <>
      <FleetHeading address={address} title="Fleet" />
      <Tiles address={address} counts={resource.data?.counts} />
      <Restraints address={address} />
      <Filters address={address} hint="Name, state or version" />
      <p class="unseen" role="status">
        {address.query.q && resource.data && `${plural(resource.data.total, 'instance')} found`}
      </p>
      <Loaded resource={resource}>
        {(page) =>
          page.instances.length === 0 ? (
            <NoRows address={address} />
          ) : (
            <>
              <div class="card">
                <table class="instances">
                  <caption class="unseen">Instances, those with problems first</caption>
                  <thead>
                    <tr>
                      <th scope="col">Health</th>
                      <th scope="col">Instance</th>
                      {hasClusters && <th scope="col">Cluster</th>}
                      <th scope="col">Ready</th>
                      <th scope="col">Version</th>
                      <th scope="col">State</th>
                      <th scope="col" class="when">
                        Changed
                      </th>
                    </tr>
                  </thead>
                  <tbody>
                    {page.instances.map((row) => (
                      <Row key={`${row.cluster} ${row.id}`} row={row} hasClusters={hasClusters} />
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

function Row({ row, hasClusters }: { readonly row: InstanceRow; readonly hasClusters: boolean }): VNode {
  const { service, instance, cluster, attention, trial, revision } = row;
  const notes = [...row.notes, ...remarksOf(row)].flatMap((text) => text.split('\n', 1));
  const ready = readiness(row);
  return (
    <tr>
      <td class="health">
        <Status tone={attention}>{ATTENTION_LABELS[attention]}</Status>
      </td>
      <th scope="row">
        <a href={serviceLink(service, { cluster, instance })}>{row.id}</a> <StaleTag cluster={cluster} />
      </th>
      {hasClusters && <td class="fact">{cluster}</td>}
      <td class={ready ? 'fact' : 'fact none'}>
        {ready ?? '–'}
        <span class="narrow"> ready</span>
      </td>
      <td class={row.versions.length > 0 ? 'fact' : 'fact none'}>
        <Versions of={row} />
      </td>
      <td class={trial || notes.length > 0 ? 'state has-notes' : 'state'}>
        <p title={notes.join('\n')}>
          {trial ? stageOf(trial) : row.state}
          <span class="quiet">
            {trial && <TrialFacts of={trial} />}
            {notes.map((note) => ` · ${note}`)}
          </span>
        </p>
      </td>
      <td class="when">{revision && <Ago time={revision.time} />}</td>
    </tr>
  );
}
