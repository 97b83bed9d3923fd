import { UserError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import type { SessionOptions } from '../kube/session.js';
import { withClient } from '../kube/session.js';
import type { ReconcileOptions } from '../options.js';
import type { Report } from '../results.js';
import { SYSTEM_CLOCK } from '../timing.js';
import { Deadline } from './engine/deadline.js';
import { Engine } from './engine/engine.js';
import type { Listener } from './engine/events.js';
import { toAll } from './engine/events.js';
import { OnceEach } from './engine/pace.js';
import type { Planner, RunOptions } from './engine/passes.js';
import { Passes } from './engine/passes.js';
import type { RecorderOptions } from './engine/recorder.js';
import { Notifier } from './notify/notifier.js';
import { planPass } from './pass.js';
import { Trail } from './report/trail.js';

/** After a wait has timed out, there is still the cause to read and a rollback to write. */
const AFTERMATH_MS = 15_000;

/** One run of `reconcile` or `apply`, from connecting to the report. */
export async function runReconcile(
  options: RunOptions & SessionOptions & RecorderOptions,
  listener: Listener = (event) => event.type === 'warning' && options.onWarning?.(event.message),
): Promise<Report> {
  assertReasonGiven(options);
  return withClient(sessionFor(options), (client) =>
    runEngine(client, options, (planOptions, evidence) => planPass(client, planOptions, evidence), listener),
  );
}

/** A wait has a time limit of its own. */
export function sessionFor(options: RunOptions & SessionOptions): SessionOptions {
  return options.wait ? { ...options, timeoutMs: options.timeoutMs && options.timeoutMs + AFTERMATH_MS } : options;
}

/** Carries out what `planner` plans, and with `wait` stays until that has rolled out. */
export async function runEngine(
  client: KubeClient,
  options: RunOptions,
  planner: Planner,
  listener: Listener,
  notifier = new Notifier(client, options, listener),
): Promise<Report> {
  const clock = options.clock ?? SYSTEM_CLOCK;
  const trail = new Trail(client, (message) => listener({ type: 'warning', message }));
  const emit = toAll(trail.listener, notifier.listener, listener);
  const base = [client, options, clock, planner, () => trail.flush()] as const;
  const deadline = options.wait ? new Deadline(options.timeoutMs, clock) : undefined;
  try {
    const source = deadline
      ? new (await import('./engine/wait.js')).WaitingPasses(deadline, emit, ...base)
      : new Passes(...base);
    await new Engine(source, new OnceEach(), clock, emit, options).run();
    return source.report();
  } finally {
    deadline?.clear();
    await notifier.close();
  }
}

export function assertReasonGiven({ ignoreFreeze, reason }: Pick<ReconcileOptions, 'ignoreFreeze' | 'reason'>): void {
  if (ignoreFreeze && !reason?.trim())
    throw new UserError('--ignore-freeze needs a reason', 'Add --reason, which goes into the history.');
}
