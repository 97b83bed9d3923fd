import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { InstanceDetail, ManifestRow, PodRow } from '../../api.js';
import { serviceLink } from '../address.js';
import { Status, type Tone } from '../parts/status.js';
import { Ago } from '../parts/time.js';
import { asLabel, plural } from '../words.js';

const PODS_SHOWN = 8;
const POD_TONES: Readonly<Record<PodRow['health'], Tone>> = {
  healthy: 'fine',
  starting: 'rolling',
  warning: 'undone',
  failing: 'problem',
  ended: 'idle',
};

function rankOf({ health, role }: PodRow): number {
  if (health === 'failing' || health === 'warning') return 0;
  return role === 'canary' ? 1 : 2;
}

export function Pods({ of: { service, cluster, instance, pods, podCount } }: { readonly of: InstanceDetail }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  const shown = pods.toSorted((a, b) => rankOf(a) - rankOf(b)).slice(0, showsAll ? undefined : PODS_SHOWN);
  return (
    <div>
      <table class="objects">
        <caption class="unseen">Pods</caption>
        <thead>
          <tr>
            <th scope="col" class="health">
              Status
            </th>
            <th scope="col">Pod</th>
            <th scope="col" class="fact">
              Version
            </th>
            <th scope="col" class="fact">
              Restarts
            </th>
            <th scope="col" class="when">
              Created
            </th>
          </tr>
        </thead>
        <tbody>
          {shown.map((pod) => (
            <tr key={`${pod.namespace}/${pod.name}`}>
              <td class="health">
                <Status tone={POD_TONES[pod.health]}>
                  {pod.status === 'Running' && !pod.ready ? 'Not ready' : pod.status}
                </Status>
              </td>
              <th scope="row">
                <a
                  href={serviceLink(service, { cluster, instance, tab: 'logs', pod: pod.name })}
                  title={pod.node ? `Logs. It runs on ${pod.node}.` : 'Logs'}
                >
                  <code>{pod.name}</code>
                </a>{' '}
                {pod.role !== 'replica' && <span class="tag">{pod.role}</span>}
                {pod.cause && <p class="cause lines">{pod.cause}</p>}
              </th>
              <td class="fact">
                <span class="versions">{pod.version}</span>
              </td>
              <td class="fact">
                {pod.restarts}
                <span class="narrow"> restarts</span>
              </td>
              <td class="when">{pod.created && <Ago time={pod.created} />}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {pods.length > PODS_SHOWN && (
        <p class="pager">
          <span class="quiet">
            {shown.length} of {plural(podCount, 'pod')}, those in trouble first
          </span>
          <button type="button" class="button" onClick={() => setShowsAll(!showsAll)}>
            {showsAll ? 'Show fewer' : 'Show more'}
          </button>
        </p>
      )}
    </div>
  );
}

function toneOf({ state, health }: ManifestRow): Tone {
  if (health === 'failed') return 'problem';
  if (state !== 'applied') return 'pending';
  return health === 'progressing' ? 'rolling' : 'fine';
}

export function Manifests({ objects }: { readonly objects: readonly ManifestRow[] }): VNode {
  return (
    <table class="objects">
      <caption class="unseen">Manifests</caption>
      <thead>
        <tr>
          <th scope="col" class="health">
            Status
          </th>
          <th scope="col">Object</th>
          <th scope="col" class="when">
            Pods
          </th>
        </tr>
      </thead>
      <tbody>
        {objects.map((object) => {
          const { kind, namespace, name, state, health, cause, waits, pods } = object;
          const path = [namespace, name].filter(Boolean).join('/');
          return (
            <tr key={`${kind} ${path}`}>
              <td class="health">
                <Status tone={toneOf(object)}>
                  {asLabel(health === 'failed' || (health && state === 'applied') ? health : state)}
                </Status>
              </td>
              <th scope="row">
                {kind} <code>{path}</code>
                {cause && <p class="cause lines">{cause}</p>}
                {waits && <p class="quiet lines">{waits}</p>}
              </th>
              <td class={pods ? 'when' : 'when none'}>{pods ? `${pods.ready}/${pods.wanted} ready` : '–'}</td>
            </tr>
          );
        })}
      </tbody>
    </table>
  );
}
