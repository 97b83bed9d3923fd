import { messageOf, UserError } from '../../errors.js';
import { ApiError, ConnectionError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { SessionOptions } from '../../kube/session.js';
import { withClient } from '../../kube/session.js';
import type { WaitOptions } from '../../options.js';
import { Deadline } from '../../reconcile/engine/deadline.js';
import { planPass } from '../../reconcile/pass.js';
import type { WaitReport } from '../../results.js';
import { SYSTEM_CLOCK, sleepUnlessAborted, untilAborted } from '../../timing.js';
import { questionsOfViews } from '../view.js';
import { judgePass } from './judge.js';

const SHORTEST_PAUSE_MS = 1000;

/** Gets each look that doesn't end the wait, or why it has failed. */
export type WaitListener = (look: WaitReport | UserError) => void;

/** Plans again and again, and writes nothing, until something else has deployed the checkout or has failed to. */
export async function runWait(
  options: WaitOptions & SessionOptions,
  listener: WaitListener = () => {},
): Promise<WaitReport> {
  const { signal } = options;
  const deadline = new Deadline(options.timeoutMs, SYSTEM_CLOCK);
  const end = new AbortController();
  const stop = (): void => end.abort('The wait was stopped');
  deadline.signal.addEventListener('abort', () => end.abort(messageOf(deadline.signal.reason)));
  if (signal?.aborted) stop();
  signal?.addEventListener('abort', stop);
  try {
    return await withClient({ ...options, timeoutMs: 0 }, (client) =>
      keepLooking(() => look(client, options, deadline), end.signal, listener),
    );
  } finally {
    deadline.clear();
    signal?.removeEventListener('abort', stop);
  }
}

async function look(client: KubeClient, options: WaitOptions, deadline: Deadline): Promise<WaitReport> {
  const pass = await planPass(client, { ...options, dryRun: true, cacheDir: undefined, alsoAsk: questionsOfViews });
  for (const { standing } of pass.planned) if (standing?.trial && standing.dueAt) deadline.allowFor(standing.dueAt);
  const instances = judgePass(pass, deadline.endsAt);
  return { ok: instances.every(({ state }) => state === 'done'), cluster: pass.input.target.cluster, instances };
}

async function keepLooking(
  read: () => Promise<WaitReport>,
  end: AbortSignal,
  listener: WaitListener,
): Promise<WaitReport> {
  let last: WaitReport | undefined;
  let failure: UserError | undefined;
  while (!end.aborted) {
    const start = performance.now();
    try {
      last = await untilAborted(read(), end);
      failure = undefined;
      if (last.ok || last.instances.some(({ state }) => state === 'failed')) return last;
      listener(last);
    } catch (error) {
      if (end.aborted) break;
      // An API server that has just restarted may even refuse what it allowed before.
      if (!(error instanceof UserError) || !(last || isOutage(error))) throw error;
      failure = error;
      listener(error);
    }
    // A large fleet is looked at less often.
    await sleepUnlessAborted(Math.max(SHORTEST_PAUSE_MS, failure ? 0 : 2 * (performance.now() - start)), end);
  }
  if (!last)
    throw (
      failure ??
      new UserError(`${end.reason}, before the cluster was read`, 'Check that it can be reached, or raise --timeout.')
    );
  return { ...last, stopped: failure ? `${end.reason}. The last look failed: ${failure.message}` : `${end.reason}.` };
}

function isOutage(error: UserError): boolean {
  return (
    error instanceof ConnectionError || (error instanceof ApiError && (error.status >= 500 || error.status === 429))
  );
}
