import type { VNode } from 'preact';
import type { ServiceEvents } from '../../api.js';
import { OFTEN_MS, useResource } from '../data/resource.js';
import { Blank, Loaded } from '../parts/loaded.js';
import { Status, Warnings } from '../parts/status.js';
import { Ago } from '../parts/time.js';
import { pathOf, type TabProps } from './tab.js';

export function Events({ detail }: TabProps): VNode {
  const resource = useResource<ServiceEvents>(pathOf(detail, 'events'), OFTEN_MS);
  return (
    <Loaded resource={resource}>
      {({ events, warnings }) => (
        <>
          <Warnings of={warnings} />
          {events.length === 0 && warnings.length === 0 && (
            <Blank icon="idle" title="No events">
              <p>Kubernetes keeps them for about an hour.</p>
            </Blank>
          )}
          {events.length > 0 && (
            <ol class="card rows">
              {events.map(({ time, type, reason, message, object, count }, index) => (
                <li key={`${index} ${object}`} class="revision">
                  <Status tone={type === 'Warning' ? 'problem' : 'info'}>{type}</Status>
                  <div class="story">
                    <p>
                      <strong>{reason}</strong> <code class="quiet">{object}</code>{' '}
                      {count > 1 && <span class="tag">{count} times</span>}
                    </p>
                    <p class="lines">{message}</p>
                  </div>
                  <span class="quiet">{time && <Ago time={time} />}</span>
                </li>
              ))}
            </ol>
          )}
        </>
      )}
    </Loaded>
  );
}
