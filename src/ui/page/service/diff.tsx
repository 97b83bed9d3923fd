import { structuredPatch } from 'diff';
import type { VNode } from 'preact';
import type { FieldChange, InstanceReport, ObjectName } from '../../../results.js';
import type { ServiceDiff } from '../../api.js';
import { useResource } from '../data/resource.js';
import { Command } from '../parts/command.js';
import { Blank, Loaded } from '../parts/loaded.js';
import { Notice, Warnings } from '../parts/status.js';

import { asLabel, plural } from '../words.js';
import { commandIn, pathOf, type TabProps } from './tab.js';

export function PendingDiff({ detail }: TabProps): VNode {
  const resource = useResource<ServiceDiff>(pathOf(detail, 'diff'));
  return (
    <Loaded resource={resource}>
      {({ instances }) =>
        instances.length === 0 ? (
          <Blank icon="fine" title="Nothing is pending">
            <p>
              The next pass would change nothing of {detail.service} in {detail.cluster}.
            </p>
          </Blank>
        ) : (
          <>
            {instances.map((report) => (
              <div key={report.id} class="card">
                <InstanceDiff of={report} />
              </div>
            ))}
            {instances.some(({ writes }) => writes.length > 0) && (
              <Command label="Deploy it now" command={commandIn(detail, 'apply', detail.service, '--wait')} />
            )}
          </>
        )
      }
    </Loaded>
  );
}

function nameOf({ kind, name }: ObjectName): string {
  return `${kind} ${name}`;
}

export function InstanceDiff({ of: report }: { readonly of: InstanceReport }): VNode {
  const {
    id,
    action,
    planned,
    reason,
    pods,
    changes,
    drift,
    steps = [],
    objects = [],
    problems,
    warnings = [],
  } = report;
  return (
    <div class="instance">
      <header>
        <h2>{id}</h2>
        <span class="tag">{planned && planned !== action ? `${asLabel(planned)}, ${action}` : asLabel(action)}</span>
        {report.restartsPods && pods > 0 && <span class="quiet">restarts {plural(pods, 'pod')}</span>}
      </header>
      {reason && (
        <Notice tone={action === 'failed' || action === 'blocked' ? 'problem' : action === 'held' ? 'held' : 'pending'}>
          <p class="lines">{reason}</p>
        </Notice>
      )}
      {problems.map(({ file, line, message, fix, severity }) => (
        <Notice key={`${file} ${line} ${message}`} tone={severity === 'error' ? 'problem' : 'info'}>
          <code>
            {file}
            {line && `:${line}`}
          </code>{' '}
          {message}. {fix}
        </Notice>
      ))}
      <Warnings of={warnings} />
      {objects.length > 0 && (
        <ul class="plain">
          {objects.map((object) => (
            <li key={`${object.namespace} ${nameOf(object)}`}>
              {asLabel(object.action)} <code>{nameOf(object)}</code> <span class="quiet">{object.reason}</span>
            </li>
          ))}
        </ul>
      )}
      <Changes of={changes} />
      {drift.length > 0 && (
        <>
          <h3>Edited by hand: what runs (−), and what the config says (+)</h3>
          <Changes of={drift} />
        </>
      )}
      {steps.length > 0 && (
        <div>
          <h3>In this order</h3>
          <ol class="order">
            {steps.map(({ step, objects: names, waitsFor }, index) => (
              <li key={`${index} ${step}`}>
                {asLabel(step)} <code>{names.map(nameOf).join(', ')}</code>{' '}
                {waitsFor && <span class="quiet">waits for {waitsFor.replaceAll('-', ' ')}</span>}
              </li>
            ))}
          </ol>
        </div>
      )}
    </div>
  );
}

function Changes({ of: changes }: { readonly of: readonly FieldChange[] }): VNode | null {
  if (changes.length === 0) return null;
  return (
    <dl class="changes">
      {changes.map((change, place) => (
        <div key={`${place} ${change.field}`}>
          <dt>
            {change.field} <span class="quiet">{change.kind}</span>
          </dt>
          <dd>
            {linesOf(change).map((line, index) => {
              const key = `${index} ${line}`;
              if (line.startsWith('-')) return <del key={key}>− {line.slice(1)}</del>;
              return line.startsWith('+') ? (
                <ins key={key}>+ {line.slice(1)}</ins>
              ) : (
                <span key={key}> {line.slice(1)}</span>
              );
            })}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** Each starts with `-`, `+` or a space. A long value, such as a config file, has only what is near a change. */
function linesOf({ before, after }: FieldChange): string[] {
  const patch =
    before !== null && after !== null
      ? structuredPatch('', '', before, after, '', '', { context: 2, maxEditLength: 500 })
      : undefined;
  if (patch?.hunks.length)
    return patch.hunks.flatMap(({ lines }, index) => [
      ...(index > 0 ? [' …'] : []),
      ...lines.filter((line) => !line.startsWith('\\')),
    ]);
  const marked = (mark: string, text: string | null): string[] => text?.split('\n').map((line) => mark + line) ?? [];
  return [...marked('-', before), ...marked('+', after)];
}
