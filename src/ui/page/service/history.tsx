import type { VNode } from 'preact';
import type { RevisionReport } from '../../../results.js';
import type { ServiceDetail, ServiceHistory } from '../../api.js';
import { linkWith } from '../address.js';
import { useResource } from '../data/resource.js';
import { Command } from '../parts/command.js';
import { Blank, Loaded } from '../parts/loaded.js';
import { Revision } from '../parts/revision.js';
import { Warnings } from '../parts/status.js';

import { InstanceDiff } from './diff.js';
import { commandIn, pathOf, type TabProps } from './tab.js';
import { Checks } from './trial.js';

export function History({ detail, address }: TabProps): VNode {
  const resource = useResource<ServiceHistory>(pathOf(detail, 'history'));
  const chosen = address.query.revision;
  return (
    <Loaded resource={resource}>
      {({ revisions, warnings }) => (
        <>
          <Warnings of={warnings} />
          {chosen && !revisions.some(({ revision }) => String(revision) === chosen) && (
            <Warnings of={[`Revision ${chosen} is not among those that are kept.`]} />
          )}
          {revisions.length === 0 ? (
            <Blank icon="idle" title="No deploy is on record yet" />
          ) : (
            <ol class="card rows">
              {revisions.map((each, index) => {
                const isOpen = String(each.revision) === chosen;
                const name = (
                  <a
                    class="opener"
                    href={linkWith(address, { revision: isOpen ? undefined : each.revision })}
                    aria-expanded={isOpen}
                  >
                    Revision {each.revision}
                  </a>
                );
                return (
                  <li key={each.revision}>
                    <Revision of={each} name={name} />
                    {isOpen && <Opened revision={each} detail={detail} isLatest={index === 0} />}
                  </li>
                );
              })}
            </ol>
          )}
        </>
      )}
    </Loaded>
  );
}

interface OpenedProps {
  readonly revision: RevisionReport;
  readonly detail: ServiceDetail;
  readonly isLatest: boolean;
}

function Opened({ revision: { service, revision, outcome, trials = {} }, detail, isLatest }: OpenedProps): VNode {
  const resource = useResource<ServiceHistory>(pathOf(detail, `history/${revision}`));
  return (
    <div class="opened">
      <Loaded resource={resource}>
        {({ diff, warnings }) => (
          <>
            <Warnings of={warnings} />
            <p class="quiet">
              {typeof diff?.from !== 'number'
                ? 'No earlier revision is kept.'
                : `${diff.instances.length > 0 ? 'How it differs' : 'Its objects do not differ'} from revision ${diff.from}.`}
            </p>
            {diff?.instances.map((report) => (
              <InstanceDiff key={report.id} of={report} />
            ))}
          </>
        )}
      </Loaded>
      {Object.entries(trials)
        .filter(([, { checks }]) => checks.length > 0)
        .map(([id, { checks }]) => (
          <div key={id}>
            <p class="quiet">The last readings of {id}</p>
            <Checks of={checks} />
          </div>
        ))}
      {!isLatest && outcome === 'healthy' && (
        <Command
          label="Go back to it, with your own reason"
          command={commandIn(detail, 'rollback', service, '--to', String(revision), '--reason', 'WHY')}
        />
      )}
    </div>
  );
}
