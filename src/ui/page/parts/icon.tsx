import type { VNode } from 'preact';

const CIRCLE = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5';

/** Each state has a shape of its own, so none depends on its colour. */
const PATHS = {
  problem: 'M8 2 14.5 13.5h-13zM8 6.5v3M8 11.5v.01',
  rolling: 'M13.5 8a5.5 5.5 0 1 1-1.9-4.15L13.5 5.5M13.5 2v3.5H10',
  held: 'M5.5 3.5v9M10.5 3.5v9',
  pending: `${CIRCLE}M8 5v3.2l2 1.3`,
  fine: 'M3 8.5l3.3 3.2L13 4.5',
  idle: `${CIRCLE}M5.5 8h5`,
  frozen: 'M8 1.5v13M2.4 4.75l11.2 6.5M2.4 11.25l11.2-6.5M6.3 2.6 8 4l1.7-1.4M6.3 13.4 8 12l1.7 1.4',
  undone: 'M5.5 2.5 2.5 5.5l3 3M2.5 5.5h7a3.75 3.75 0 0 1 0 7.5H6',
  info: `${CIRCLE}M8 7.5V11M8 5.2v.01`,
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.4 10.4 14 14',
  copy: 'M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1',
  lock: 'M3.5 7h9v7h-9zM5.5 7V4.5a2.5 2.5 0 0 1 5 0V7',
} as const;

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { readonly name: IconName }): VNode {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
