import type { VNode } from 'preact';
import type { InstanceDetail, ServiceDetail } from '../../api.js';
import { type Address, serviceLink } from '../address.js';
import { OFTEN_MS, useResource } from '../data/resource.js';
import { StaleTag } from '../fleet/fleet.js';
import { Heading } from '../parts/heading.js';
import { Loaded } from '../parts/loaded.js';
import { FreezeNotice } from '../parts/restraints.js';
import { Warnings } from '../parts/status.js';
import { PendingDiff } from './diff.js';
import { Events } from './events.js';
import { History } from './history.js';
import { Instance } from './instance.js';
import { Logs } from './logs.js';
import type { TabProps } from './tab.js';

const TABS = [
  { name: undefined, label: 'Overview', Tab: Overview },
  { name: 'events', label: 'Events', Tab: Events },
  { name: 'logs', label: 'Logs', Tab: Logs },
  { name: 'diff', label: 'Diff', Tab: PendingDiff },
  { name: 'history', label: 'History', Tab: History },
] as const;

export function Service({ service, address }: { readonly service: string; readonly address: Address }): VNode {
  const { cluster, instance, tab } = address.query;
  const resource = useResource<ServiceDetail>(serviceLink(service, { cluster }), OFTEN_MS);
  const chosen = TABS.find(({ name }) => name === tab) ?? TABS[0];
  const { data } = resource;
  const pending = data?.instances.filter(hasChange).length ?? 0;
  return (
    <>
      <Heading title={service}>
        {data && <StaleTag cluster={data.cluster} />}
        {data && (
          <nav class="switch" aria-label="Clusters">
            {data.clusters.map((name) => (
              <a key={name} href={serviceLink(service, { cluster: name, tab })} aria-current={name === data.cluster}>
                {name}
              </a>
            ))}
          </nav>
        )}
      </Heading>
      {resource.failure?.status !== 404 && (
        <nav class="tabs" aria-label="Parts of the service">
          {TABS.map(({ name, label }) => (
            <a
              key={label}
              href={serviceLink(service, { cluster: cluster ?? data?.cluster, instance, tab: name })}
              aria-current={name === chosen.name && 'page'}
            >
              {label}
              {name === 'diff' && pending > 0 && (
                <span class="tag">
                  {pending}
                  <span class="unseen"> pending</span>
                </span>
              )}
            </a>
          ))}
        </nav>
      )}
      <Loaded resource={resource}>
        {(detail) => <chosen.Tab key={detail.cluster} detail={detail} address={address} />}
      </Loaded>
    </>
  );
}

function hasChange({ next }: InstanceDetail): boolean {
  return (
    next !== undefined &&
    (next.planned !== undefined ||
      !['unchanged', 'skipped', 'held', 'deferred', 'blocked', 'failed'].includes(next.action))
  );
}

/** The instance that the address names comes first. */
function Overview({ detail: { instances, warnings, cluster }, address }: TabProps): VNode {
  const rank = ({ instance }: InstanceDetail): number => Number(instance !== address.query.instance);
  const freezes = new Map(
    instances.flatMap(({ freeze }) => (freeze ? [[JSON.stringify(freeze), freeze] as const] : [])),
  );
  return (
    <>
      <Warnings of={warnings} />
      {Array.from(freezes, ([key, freeze]) => (
        <FreezeNotice key={key} freeze={freeze} cluster={cluster} />
      ))}
      {instances
        .toSorted((a, b) => rank(a) - rank(b))
        .map((each) => (
          <Instance key={each.id} of={each} />
        ))}
    </>
  );
}
