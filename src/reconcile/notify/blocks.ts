import { serviceOf } from '../../config/selector.js';
import type { Outcome } from '../apply/outcome.js';
import { asPlanned } from '../apply/outcome.js';
import type { Pass } from '../pass.js';
import { prunes } from '../plan/context.js';
import { jointWait, waitsIn } from '../plan/parts.js';
import type { Step } from '../plan/step.js';
import type { Cause, Wait } from '../plan/waits.js';
import { CAUSES } from '../plan/waits.js';

// Which instances a run has found blocked, and which it knows to be free. Of the others it can't tell.

export interface Block {
  readonly step: Step;
  readonly wait: Wait;
  /** Another value makes it another block, although the instance was never free in between. */
  readonly about: string | undefined;
}

export interface Findings {
  /** By key, which is `<subject>.<id>`. */
  readonly blocks: ReadonlyMap<string, Block>;
  isFree(key: string): boolean;
}

/** Any other wait, such as a hold or a freeze, may only hide the block. */
const SETTLED: readonly Cause[] = ['not-deployed', 'alias', 'kept'];

/** `outcomes` tell what became of the changes, some of which turn out to be blocked only when they are tried. */
export function findingsOf(
  { admission, input }: Pick<Pass, 'admission' | 'input'>,
  outcomes: Iterable<Outcome>,
): Findings {
  const blocks = new Map<string, Block>();
  const free = new Set<string>();
  const seen = new Set<string>();
  const inDoubt = new Set<string>();
  for (const { type, step } of [...outcomes, ...admission.steps.map(asPlanned)]) {
    const { subject, id, part, bundle } = step;
    if (part || (subject !== 'instance' && subject !== 'resource') || !input.selection.mayInclude(serviceOf(id)))
      continue;
    const key = `${subject}.${id}`.replace(/[^\w.-]/g, '_');
    const wait = step.type === 'withheld' ? step : step.type === 'change' ? jointWait(waitsIn(step)) : undefined;
    seen.add(key);
    if (step.type === 'invalid' || (wait && CAUSES[wait.cause].endedBy === 'time')) inDoubt.add(serviceOf(id));
    // The rollback has been told, with the same cause.
    if (wait?.cause === 'rejected') continue;
    // An up-to-date run can't know that another's checkout has caught up, so these keys are only ever replaced.
    if (wait?.cause === 'older-commit') blocks.set(`older-commit.${key}`, { step, wait, about: bundle?.configSha });
    else if (wait && CAUSES[wait.cause].action === 'blocked') {
      blocks.set(key, { step, wait, about: wait.cause === 'before-deploy-failed' ? bundle?.configSha : undefined });
      free.delete(key);
    } else if (wait ? SETTLED.includes(wait.cause) : step.type === 'unchanged' || type === 'applied') {
      blocks.delete(key);
      free.add(key);
    }
  }

  // Without a step it has gone, or the cache or the daemon has left it out as idle.
  const isIdle = (key: string): boolean => {
    const [subject, service = ''] = key.split('.');
    const isInRun = subject === 'instance' ? input.services : subject === 'resource' && input.resources;
    const seesAll = prunes(input) && !input.options.onlyDeletes && input.selection.mayInclude(service);
    return Boolean(isInRun) && seesAll && !seen.has(key) && !inDoubt.has(service);
  };
  return { blocks, isFree: (key) => free.has(key) || isIdle(key) };
}
