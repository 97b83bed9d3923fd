import type { ComponentChildren, VNode } from 'preact';
import type { Attention, InstanceRow } from '../../api.js';
import { tagsIn } from '../words.js';
import { Icon } from './icon.js';

/** An icon, and the colour that goes with it. */
export type Tone = Attention | 'idle' | 'frozen' | 'undone' | 'info';

export const ATTENTION_LABELS: Readonly<Record<Attention, string>> = {
  problem: 'Problem',
  rolling: 'Rolling out',
  held: 'Held',
  pending: 'Pending',
  fine: 'Fine',
};

interface Props {
  readonly tone: Tone;
  readonly children: ComponentChildren;
}

export function Status({ tone, children }: Props): VNode {
  return (
    <span class={`status ${tone}`}>
      <Icon name={tone} />
      {children}
    </span>
  );
}

export function Notice({ tone, children }: Props): VNode {
  return (
    <div class={`notice ${tone}`}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Warnings({ of }: { readonly of: readonly string[] }): VNode {
  return (
    <>
      {of.map((warning) => (
        <Notice key={warning} tone="info">
          <p class="lines">{warning}</p>
        </Notice>
      ))}
    </>
  );
}

/** The arrow points at the newest. A canary's version is not yet among those that run, so it comes from the change. */
export function Versions({ of: { versions, trial, next } }: { readonly of: InstanceRow }): VNode {
  const tried = trial?.stage === 'canary' ? next?.fields.flatMap((field) => tagsIn(field)?.after ?? []) : undefined;
  return <span class="versions">{[...new Set([...versions.toReversed(), ...(tried ?? [])])].join(' → ') || '–'}</span>;
}

export function readiness({
  running_instance_count: ready,
  desired_instances: wanted,
}: InstanceRow): string | undefined {
  return ready === null || wanted === null ? undefined : `${ready}/${wanted}`;
}
