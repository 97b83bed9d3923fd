// The real engine over objects in memory, with a clock that moves only when a test says so.

import { Selection } from '../../src/config/selector.js';
import { UserError } from '../../src/errors.js';
import { Conflict } from '../../src/kube/write.js';
import { Engine } from '../../src/reconcile/engine/engine.js';
import { OnceEach } from '../../src/reconcile/engine/pace.js';
import { inputFrom } from '../../src/reconcile/input.js';
import { passFrom } from '../../src/reconcile/pass.js';
import { bundlesByName, recordIn } from '../../src/reconcile/plan/deploy.js';
import { Evidence } from '../../src/reconcile/plan/evidence.js';
import { entryOf } from '../../src/reconcile/read/snapshot.js';
import { readSources } from '../../src/reconcile/read/sources.js';
import { reportPass } from '../../src/reconcile/report/pass-report.js';
import { approve } from '../../src/reconcile/revisions/approve.js';
import { goBack } from '../../src/reconcile/revisions/pins.js';
import type { ServiceRecord } from '../../src/reconcile/revisions/record.js';
import { routeBack } from '../../src/reconcile/revisions/way-back.js';
import type { Json } from './api.js';
import { evidenceOf, LiveObjects, NOW, snapshotOf } from './plan.js';
import { type Files, settings, tagOf, writeFiles } from './shop.js';
import { TestTree } from './tree.js';

export const MINUTE = 60_000;

class Killed extends Error {}

export interface PassFlags {
  /** The run dies once it has made this many writes. */
  killAfter?: number;
  /** The server refuses the writes for which this holds. */
  refuses?(write: Json): boolean;
  /** Runs between the plan and the first write, as an overlapping run would. */
  meanwhile?(): unknown;
  [option: string]: unknown;
}

/** Pods of the tag `bad` crash, and those of `slow` never get ready. */
export class Simulation {
  readonly live = new LiveObjects();
  readonly tree = new TestTree();
  readonly events: Json[] = [];
  now = NOW;
  /** The commits that the checkout has seen, oldest first, and the one that it is at. */
  commit: number | undefined;
  fateOf = (workload: Json): string => ({ bad: 'crashes', slow: 'unready' })[tagOf(workload)] ?? 'ready';
  /** Answers the questions that the simulation has no answer to. */
  answerTo = (_question: Json): Json => undefined;
  private version = 1;
  private readonly clock = { now: () => this.now, elapsed: () => this.now, sleep: async (ms: number) => this.wait(ms) };

  constructor(files: Files = {}) {
    this.write({ ...settings(), ...files });
  }

  /** A simulation in which these files have been deployed, and are healthy. */
  static async running(files: Files): Promise<Simulation> {
    const simulation = new Simulation(files);
    await simulation.pass();
    await simulation.pass();
    return simulation;
  }

  write(files: Files): this {
    writeFiles(this.tree, files);
    return this;
  }

  wait(ms: number): void {
    this.now += ms;
  }

  /** Writes the files, and runs the pass that deploys them and the one that judges them. Gives the second's report. */
  async ship(files: Files, flags: PassFlags = {}): Promise<Json> {
    await this.write(files).pass(flags);
    return this.pass(flags);
  }

  workload(name = 'shop-web'): Json {
    return this.live.items.find(
      ({ kind, metadata }) => /^(Deployment|StatefulSet|CronJob)$/.test(kind) && metadata.name === name,
    );
  }

  tag(name?: string): string {
    return tagOf(this.workload(name));
  }

  record(service = 'shop'): Json {
    return this.live.items.find(({ data }) => data?.service === service);
  }

  history(service = 'shop'): Json {
    return JSON.parse(this.record(service).data.history);
  }

  /** Such as `2 rolled-back`, oldest first. */
  outcomes(service = 'shop'): string[] {
    return this.history(service).revisions.map(({ revision, outcome }) => `${revision} ${outcome}`);
  }

  /** Stores what `aldente rollback` stores. The next pass makes the writes. */
  async rollBack(selector = 'shop', to?: number): Promise<Json> {
    const { input } = await this.plan({});
    const [service, selection] = [selector.split('.')[0], new Selection([selector])];
    const record: ServiceRecord = recordIn(input, service);
    const route = routeBack(record, {
      to,
      includes: (id) => selection.includes({ id, service }),
      names: (id) => id === selector,
    });
    const targets = new Map(route.instances.map((name) => [name, route.target]));
    const signatureOf = (id: string) =>
      this.live.items.find(({ metadata }) => metadata.name.endsWith(`${id.split(/[.@]/)[1]}-signature`))?.data
        .signature;
    const bundles = bundlesByName(input.services?.find(({ name }) => name === service));
    const history = goBack(
      record.history,
      record,
      { targets, by: 'ada', reason: 'errors', failed: [] },
      { now: this.now, bundles, signatureOf },
    );
    this.store(record.store(history, input.target).write);
    return route;
  }

  /** Stores what `aldente approve` stores. */
  async approve(all = false): Promise<Json[]> {
    const { input } = await this.plan({});
    const record = recordIn(input, 'shop');
    const { history, approvals } = approve(record.history, { includes: () => true, all, by: 'ada', now: this.now });
    this.store(record.store(history, input.target).write);
    return approvals;
  }

  /** One run of the engine. It gives the report with `writes`, or `undefined` if the run was killed. */
  async pass({ killAfter = Infinity, refuses, meanwhile, ...options }: PassFlags = {}): Promise<Json> {
    const writes: string[] = [];
    const send = (write: Json, { input }: Json) => {
      if (writes.length >= killAfter) throw new Killed();
      if (refuses?.(write)) throw new UserError('The server says no');
      const stored = this.store(write);
      if (stored?.data?.history) input.snapshot.put(entryOf(write.ref.type, stored));
      if (stored || write.verb === 'delete')
        writes.push(
          `${write.verb} ${stored?.data?.history ? 'record' : `${write.ref.type.kind}/${write.ref.name.replace(/-[0-9a-f]{10}$/, '-#')}`}`,
        );
      return stored;
    };
    const source = {
      plan: async () => {
        const pass = await this.plan(options);
        await meanwhile?.();
        return pass;
      },
      more: async () => false,
      mayStart: () => true,
      isStopping: () => false,
      learn() {},
      isCurrent: async () => true,
      get: async (ref: Json) => this.live.at(ref),
      perform: async (write: Json, plan: Json) => send(write, plan),
      apply: async (change: Json, plan: Json, { onWrite }: Json): Promise<Json> => {
        try {
          for (const write of [...change.prerequisites, ...change.writes]) onWrite(change, write, send(write, plan));
          return { type: 'applied', step: change };
        } catch (error) {
          if (error instanceof Conflict)
            return { type: 'left', step: { ...change, type: 'withheld', cause: 'overtaken', reason: '', change } };
          throw error;
        }
      },
    };
    try {
      const tick: Json = await new Engine(source, new OnceEach(), this.clock, (event) => this.events.push(event), {
        by: 'ci',
        ...options,
      }).tick();
      const { outcomes, histories } = tick;
      const report = reportPass(tick.pass, { outcomes, histories, budget: tick.pass.admission.budget, dryRun: false });
      return { ...report, writes, of: (id = 'shop.web') => report.instances.find((each) => each.id === id) };
    } catch (error) {
      if (!(error instanceof Killed)) throw error;
      return undefined;
    }
  }

  async plan(options: Json): Promise<Json> {
    const selection = new Selection(options.selectors ?? []);
    const read = await readSources({ ...this.tree.options, ...options }, selection);
    const commit = this.commit === undefined ? undefined : commitNumber(this.commit);
    const ifOlderThan = (theirs: Json) => (commit && commit.time < theirs.time ? commit : undefined);
    const sources: Json = {
      ...read,
      checkout: { commit: async () => commit, ifOlderThan: async (theirs) => ifOlderThan(theirs) },
    };
    const input = await inputFrom({ sources, selection, options }, snapshotOf(this.live), this.now);
    const known = evidenceOf({
      live: this.live,
      finding: { hasStarted: true, isStuck: false, lines: [] },
      verdictOn: (question) => this.verdictOn(question),
    });
    const evidence = new Evidence((question) =>
      question.about === 'commit'
        ? { about: 'commit', ours: ifOlderThan(question.commit) }
        : (known.lookUp(question) ?? this.answerTo(question)),
    );
    return passFrom(sources, { ...input, evidence });
  }

  private verdictOn({ workload, limit }: Json): Json {
    const fate = this.fateOf(workload.live);
    if (fate === 'ready') return { state: 'complete' };
    if (fate === 'unready' && limit === 'none') return { state: 'rolling', why: undefined };
    return {
      state: 'failed',
      cause: [`Pod ${workload.ref.name}-1: ${fate}`, 'Log of web:', '  the password is hunter2'],
      mayRollBack: true,
    };
  }

  /** Stores a write as the server would, with the conflicts that matter to a record. */
  private store(write: Json): Json {
    const found = this.live.at(write.ref);
    const version = write.operations?.find(({ op, path }) => op === 'test' && path === '/metadata/resourceVersion');
    if (found && write.verb === 'create' && write.ref.type.kind === 'Namespace') return found;
    if ((found && write.verb === 'create') || (version && version.value !== found?.metadata.resourceVersion))
      throw new Conflict('It has changed');
    this.live.carryOut([{ type: 'change', prerequisites: [], writes: [write] } as Json]);
    const stored = ['create', 'patch', 'apply'].includes(write.verb) ? this.live.at(write.ref) : undefined;
    if (!stored) return undefined;
    stored.metadata.resourceVersion = String(++this.version);
    if (stored.spec?.template && stored.status && this.fateOf(stored) !== 'ready')
      Object.assign(stored.status, { availableReplicas: 0, readyReplicas: 0 });
    // The server notes which fields an apply has set.
    if (write.verb === 'apply')
      stored.metadata.managedFields = [{ manager: 'aldente', operation: 'Apply', fieldsV1: {} }];
    return stored;
  }
}

function commitNumber(number: number) {
  const time = new Date(NOW - 86_400_000 + number * MINUTE).toISOString();
  return { sha: String(number).repeat(40).slice(0, 40), time, subject: `Commit ${number}`, author: 'grace' };
}
