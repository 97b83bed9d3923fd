import type { ComponentChildren, VNode } from 'preact';
import type { InstanceDetail } from '../../api.js';
import { serviceLink } from '../address.js';
import { Command } from '../parts/command.js';
import { remarksOf } from '../parts/remarks.js';
import { HoldNotice } from '../parts/restraints.js';
import { Byline } from '../parts/revision.js';
import { ATTENTION_LABELS, Notice, readiness, Status, Versions } from '../parts/status.js';
import { Manifests, Pods } from './objects.js';
import { Trial } from './trial.js';

/** Where a person may have to act, this many commands are in sight. */
const COMMANDS_SHOWN = 2;

export function Instance({ of: instance }: { readonly of: InstanceDetail }): VNode {
  const { id, service, cluster, attention, revision, hold, trial, objects, errors, commands } = instance;
  const ready = readiness(instance);
  // A hold has a notice of its own.
  const remarks = [...instance.notes.filter((note) => !(hold && note.startsWith('held by'))), ...remarksOf(instance)];
  const shown = attention === 'problem' || hold || trial ? COMMANDS_SHOWN : 0;
  const asCommand = (each: InstanceDetail['commands'][number]): VNode => <Command key={each.label} {...each} />;
  return (
    <section class="card instance" aria-label={id}>
      <header>
        <h2>{id}</h2>
        <Status tone={attention}>{ATTENTION_LABELS[attention]}</Status>
        <span class="quiet">{[instance.kind, instance.namespace].filter(Boolean).join(' in namespace ')}</span>
      </header>
      <dl class="facts">
        <Fact name="State">{instance.state}</Fact>
        {ready && <Fact name="Ready">{ready}</Fact>}
        {instance.versions.length > 0 && (
          <Fact name="Version">
            <Versions of={instance} />
          </Fact>
        )}
        {revision && (
          <Fact name="Revision">
            <a href={serviceLink(service, { cluster, tab: 'history', revision: revision.revision })}>
              #{revision.revision}
            </a>{' '}
            <bdi>{revision.subject}</bdi> <Byline of={revision} />
          </Fact>
        )}
      </dl>
      {errors.map((error) => (
        <Notice key={error} tone="problem">
          <p class="lines">{error}</p>
        </Notice>
      ))}
      {hold && <HoldNotice hold={hold} id={id} cluster={cluster} />}
      {remarks.length > 0 && (
        <Notice tone={attention === 'problem' ? 'problem' : 'info'}>
          {remarks.map((remark) => (
            <p key={remark} class="lines sentence">
              {remark}
            </p>
          ))}
        </Notice>
      )}
      {trial && <Trial of={trial} />}
      {objects && objects.length > 0 && <Manifests objects={objects} />}
      {instance.pods.length > 0 && <Pods of={instance} />}
      {shown > 0 && commands.length > 0 && <div class="commands">{commands.slice(0, shown).map(asCommand)}</div>}
      {commands.length > shown && (
        <details>
          <summary>{shown > 0 ? 'More commands' : 'Commands'}</summary>
          <div class="commands">{commands.slice(shown).map(asCommand)}</div>
        </details>
      )}
    </section>
  );
}

function Fact({ name, children }: { readonly name: string; readonly children: ComponentChildren }): VNode {
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}
