import { collectProblems } from '../config/problem.js';
import { Selection } from '../config/selector.js';
import { readService } from '../config/service.js';
import type { Run } from '../config/target.js';
import { openRoot, readRun, serviceNames } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { Bundle } from '../format/bundle.js';
import { EMPTY_CLUSTER } from '../format/facts.js';
import { renderService } from '../format/render.js';
import type { KubeClient } from '../kube/client.js';
import { parseLive } from '../kube/live.js';
import { RESOURCES } from '../kube/resources.js';
import type { SessionOptions } from '../kube/session.js';
import { withClient } from '../kube/session.js';
import { Conflict, perform } from '../kube/write.js';
import type { RollbackOptions } from '../options.js';
import type { EngineEvent, Listener } from '../reconcile/engine/events.js';
import { revisionEvents, toAll } from '../reconcile/engine/events.js';
import type { Planner } from '../reconcile/engine/passes.js';
import { inputFrom } from '../reconcile/input.js';
import { Notifier } from '../reconcile/notify/notifier.js';
import { answerQuestions, planningOf } from '../reconcile/pass.js';
import { liveCanary } from '../reconcile/plan/canary/deployment.js';
import { bundlesByName, recordIn } from '../reconcile/plan/deploy.js';
import { noManifests } from '../reconcile/plan/family.js';
import { whoDeploys } from '../reconcile/read/checkout.js';
import { ClusterReader } from '../reconcile/read/cluster.js';
import { EvidenceReader } from '../reconcile/read/evidence.js';
import type { Reading, ReadOptions } from '../reconcile/read/reading.js';
import { entryOf } from '../reconcile/read/snapshot.js';
import type { Sources } from '../reconcile/read/sources.js';
import { joinSources } from '../reconcile/read/sources.js';
import { runEngine, sessionFor } from '../reconcile/reconcile.js';
import { reportPass } from '../reconcile/report/pass-report.js';
import { aimsOf } from '../reconcile/revisions/advance.js';
import { headOf } from '../reconcile/revisions/history.js';
import { goBack } from '../reconcile/revisions/pins.js';
import type { Storing } from '../reconcile/revisions/record.js';
import { recordRef, recordsQuery, ServiceRecord, serviceOfRecord } from '../reconcile/revisions/record.js';
import { routeBack } from '../reconcile/revisions/way-back.js';
import type { RollbackNote, RollbackReport } from '../results.js';
import { SYSTEM_CLOCK } from '../timing.js';
import { signatureRefOf } from '../wrappers/secret.js';
import { assertNoSlip, warningAbout } from './rollback-slips.js';

// `aldente rollback` pins a service to an earlier revision in its record. The planner and the engine do the rest, from
// the record alone, so the checkout at hand may be old, new or broken.

const MOST_TRIES = 8;

export async function runRollback(
  options: RollbackOptions & SessionOptions,
  listener: Listener = () => {},
): Promise<RollbackReport> {
  if (options.reason.trim() === '')
    throw new UserError('The reason is empty', 'Say why, for those who find the service held.');
  const runOptions = { ...options, selectors: [options.selector], onlyGoesBack: true };
  return withClient(sessionFor(runOptions), async (client) => {
    const root = openRoot(options);
    const { run, problems, log } = readRun(root, runOptions);
    const sources = joinSources({ root, run, problems, whole: false }, log, [], { isLenient: true }, true);
    const selection = new Selection([options.selector]);
    const services = selection.services ?? (await servicesMatching(client, run, selection, options));
    // Every service is checked before any is written.
    const decisions = await Promise.all(
      services.map((service) => decide(client, sources, service, selection, options)),
    );
    for (const { warning } of decisions) if (warning) listener({ type: 'warning', message: warning });
    const rollbacks: RollbackNote[] = [];
    const notifier = new Notifier(client, options, listener, run);
    try {
      for (const decision of decisions)
        rollbacks.push(options.dryRun ? decision.note : await record(decision, toAll(notifier.listener, listener)));
    } catch (error) {
      await notifier.close();
      throw error;
    }

    const previews = options.dryRun ? decisions.flatMap(({ storing }) => storing?.object ?? []) : [];
    const planner: Planner = async (request, evidence) => {
      const planning = planningOf(
        await readPinned(client, sources, services, selection, request, previews),
        evidence.evidence,
      );
      return answerQuestions(client, planning, evidence, request);
    };
    const report = options.dryRun
      ? reportPass(await planner({ ...runOptions, dryRun: true }, new EvidenceReader(client, SYSTEM_CLOCK)))
      : await runEngine(client, runOptions, planner, listener, notifier);
    return { ...report, secrets: undefined, resources: undefined, rollbacks };
  });
}

async function servicesMatching(
  client: KubeClient,
  run: Run,
  selection: Selection,
  { selector, to }: RollbackOptions,
): Promise<string[]> {
  const { items } = await client.list(RESOURCES.ConfigMap, recordsQuery(run, 'all'), (item) =>
    parseLive(RESOURCES.ConfigMap, item),
  );
  const services = items.flatMap((live) => {
    const service = live.namespace === run.stateNamespace ? serviceOfRecord(live) : undefined;
    if (service === undefined) return [];
    const instances = Object.keys(headOf(ServiceRecord.of(service, live).history)?.instances ?? {});
    return instances.some((name) => selection.includes({ id: `${service}.${name}`, service })) ? service : [];
  });
  if (services.length === 0)
    throw new UserError(
      `${JSON.stringify(selector)} matches no service that has a revision`,
      '"aldente history" shows them.',
    );
  if (services.length > 1 && to !== undefined)
    throw new UserError(
      `--to is for one service, and ${JSON.stringify(selector)} matches ${services.length}`,
      'Each has its own numbers.',
    );
  return services.sort();
}

interface Decision {
  readonly note: RollbackNote;
  /** There is nothing to store if this only goes on with a rollback that was cut short. */
  readonly storing?: Storing;
  readonly warning?: string | undefined;
  readonly events: readonly EngineEvent[];
  readonly client: KubeClient;
  again(): Promise<Decision>;
}

async function decide(
  client: KubeClient,
  sources: Sources,
  service: string,
  selection: Selection,
  options: RollbackOptions,
): Promise<Decision> {
  const { root, run } = sources;
  const reader = new ClusterReader(client, run);
  await Promise.all([reader.get(recordRef(run, service)), reader.readWorkloadsOf(service)]);
  const { snapshot } = reader;
  const stored = recordIn({ snapshot, target: run }, service);
  const again = (): Promise<Decision> => decide(client, sources, service, selection, options);
  const head = headOf(stored.history);
  const isCutShort = Object.entries(stored.history.pins).some(([name, { version }]) => {
    const copies = snapshot.copiesOf(`${service}.${name}`).filter((copy) => copy.isDeletableBy(run));
    return copies.length > 0 && !copies.some(({ configSha }) => configSha === version.sha);
  });
  if (head?.rollback && isCutShort && (options.to ?? head.rollback.to) === head.rollback.to)
    return { client, again, events: [], note: { service, ...head.rollback, revision: head.revision, left: [] } };

  assertNoSlip({ service, to: options.to }, head, serviceNames(root));
  const { target, instances, left } = routeBack(stored, {
    to: options.to,
    includes: (id) => selection.includes({ id, service }),
    names: (id) => id === options.selector,
  });
  const secrets = instances.flatMap((name) => stored.content(target.instances[name])?.needs.secrets ?? []);
  await Promise.all(secrets.map((secret) => reader.get(signatureRefOf(secret))));
  const files = collectProblems([], () => readService(root, service, run));
  const history = goBack(
    stored.history,
    stored,
    {
      targets: new Map(instances.map((name) => [name, target])),
      by: whoDeploys(options.by),
      reason: options.reason,
      failed: [],
    },
    {
      now: Date.now(),
      bundles: bundlesByName(files && renderService(files, EMPTY_CLUSTER)),
      signatureOf: (secret) => snapshot.get(signatureRefOf(secret))?.data.signature,
    },
  );
  const note = { service, from: stored.history.latest, to: target.revision, revision: history.latest, left };
  const events = revisionEvents(stored.history, history);
  return { client, again, note, events, storing: stored.store(history, run), warning: warningAbout(service, target) };
}

async function record(first: Decision, listener: Listener): Promise<RollbackNote> {
  for (let decision = first, tries = 1; ; decision = await decision.again(), tries++) {
    try {
      if (decision.storing) await perform(decision.client, decision.storing.write);
      for (const event of decision.events) listener(event);
      return decision.note;
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      if (tries === MOST_TRIES) throw new UserError(error.message, 'Try again.');
    }
  }
}

/** Reads what the pinned instances of these services need. `previews` are records that a dry run has not written. */
async function readPinned(
  client: KubeClient,
  sources: Sources,
  names: readonly string[],
  selection: Selection,
  options: ReadOptions,
  previews: readonly object[],
): Promise<Reading> {
  const reader = new ClusterReader(client, sources.run, options);
  await Promise.all([
    reader.readState(),
    reader.readRecords(names),
    ...names.map((name) => reader.readWorkloadsOf(name)),
  ]);
  for (const object of previews) reader.snapshot.put(entryOf(RESOURCES.ConfigMap, JSON.parse(JSON.stringify(object))));
  const services = names.map((name) => ({ name, instances: [], problems: [], strayKeys: new Set<string>() }));
  const parts = { instances: true, secrets: false, resources: false };
  const alone = { ...sources, services, parts, secrets: undefined, resources: undefined };
  const input = await inputFrom({ sources: alone, selection, options }, reader.snapshot);
  const pinned = names.flatMap((name) => {
    const stored = recordIn(input, name);
    return [...aimsOf(stored.history, stored, NO_TREE).values()];
  });
  await Promise.all(pinned.map(({ bundle }) => reader.readInstance(bundle)));
  // A route among the manifests may lead to a canary.
  const withCanaries = new Set(pinned.flatMap(({ bundle }) => (liveCanary(bundle.id, input) ? bundle.service : [])));
  await Promise.all(Array.from(withCanaries, (name) => reader.readInstance(noManifests(name))));
  return { sources: alone, input, reader };
}

const NO_TREE = {
  bundles: new Map<string, Bundle>(),
  hasLeftTree: () => false,
  signatureOf: () => undefined,
  isOlderThan: () => undefined,
};
