import { Selection } from '../../config/selector.js';
import type { Target } from '../../config/target.js';
import { openRoot, readRun } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import { conventionFor } from '../../format/convention.js';
import { identityOf } from '../../format/identity.js';
import { ignoreForbidden } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { LiveObject } from '../../kube/live.js';
import { getLive, parseLive } from '../../kube/live.js';
import { describeRef, RESOURCES } from '../../kube/resources.js';
import { labelSelector } from '../../kube/selector.js';
import type { HistoryOptions } from '../../options.js';
import { recordRef, recordsQuery, ServiceRecord, serviceOfRecord } from '../../reconcile/revisions/record.js';
import { numbered } from '../../reconcile/revisions/way-back.js';
import type { HistoryReport } from '../../results.js';
import { LABEL_NAME } from '../../values.js';
import { workloadTypes } from '../../wrappers/wrap.js';
import { diffRevisions } from './diff.js';
import { listRevisions, reportRevision } from './revisions.js';

const SERVICES_NAMED = 10;

/**
 * Takes only the settings from the tree, so it works for a service that has left it. A selector that matches nothing is
 * an error, unless there is an `onUnmatched` to tell.
 */
export async function readHistory(
  client: KubeClient,
  options: HistoryOptions,
  onUnmatched?: (selector: string) => void,
): Promise<HistoryReport> {
  const { run } = readRun(openRoot(options), { ...options, isLenient: true });
  const selection = new Selection(options.selectors ?? []);
  const named = selection.services;
  if (options.revision !== undefined && named?.length !== 1)
    throw new UserError('--revision is for one service, since each has its own numbers', 'Name one.');
  const since = options.sinceMs === undefined ? undefined : Date.now() - options.sinceMs;
  const { records, nameless } = named ? await getRecords(client, run, named) : await listRecords(client, run, since);
  const selected = records.filter(({ history }) => selection.mayInclude(history.service));

  // A list of the recent records says nothing of the others.
  const seesAll = named !== undefined || since === undefined;
  const unrecorded = seesAll ? await runningWithout(client, run, selection, selected) : [];
  for (const miss of seesAll ? unmatchedBy(selection, selected, unrecorded) : []) {
    if (!onUnmatched)
      throw new UserError(
        `${JSON.stringify(miss)} matches nothing that has a revision in cluster ${run.cluster}`,
        '"aldente history" shows them all.',
      );
    onUnmatched(miss);
  }
  const warnings = [
    ...selected.flatMap(({ warning }) => warning ?? []),
    ...nameless.map((live) => `The history in ${describeRef(live)} is damaged, and no longer names its service.`),
    ...(unrecorded.length > 0 ? [describeUnrecorded(unrecorded)] : []),
  ];
  if (options.revision === undefined) {
    const histories = selected.map(({ history }) => history);
    return { cluster: run.cluster, revisions: listRevisions(histories, selection, since), warnings };
  }

  const [record] = selected;
  if (!record?.history.revisions.length && warnings.length > 0) throw new UserError(warnings.join('\n'));
  const { history } = record ?? ServiceRecord.of(named?.[0] ?? '', undefined);
  const { service } = history;
  const to = numbered(history, options.revision);
  const from = history.revisions.findLast(({ revision }) => revision < to.revision);
  const instances = record
    ? diffRevisions(record, from, to).filter(({ id }) => selection.includes({ id, service }))
    : [];
  const diff = { from: from?.revision ?? null, instances };
  return { cluster: run.cluster, revisions: [reportRevision(service, to)], diff, warnings };
}

interface Records {
  readonly records: readonly ServiceRecord[];
  readonly nameless: readonly LiveObject[];
}

async function getRecords(client: KubeClient, target: Target, services: readonly string[]): Promise<Records> {
  const read = async (service: string): Promise<ServiceRecord> =>
    ServiceRecord.of(service, await getLive(client, recordRef(target, service)));
  return { records: (await Promise.all(services.map(read))).filter(({ live }) => live), nameless: [] };
}

async function listRecords(client: KubeClient, target: Target, since: number | undefined): Promise<Records> {
  const query = { ...recordsQuery(target, since === undefined ? 'all' : { since }), namespace: target.stateNamespace };
  const { items } = await client.list(RESOURCES.ConfigMap, query, (item) => parseLive(RESOURCES.ConfigMap, item));
  return {
    records: items.flatMap((live) => {
      const service = serviceOfRecord(live);
      return service === undefined ? [] : ServiceRecord.of(service, live);
    }),
    nameless: items.filter((live) => serviceOfRecord(live) === undefined),
  };
}

/** The selected services that have a workload, and none of these records. */
async function runningWithout(
  client: KubeClient,
  target: Target,
  selection: Selection,
  records: readonly ServiceRecord[],
): Promise<string[]> {
  const recorded = new Set(records.map(({ history }) => history.service));
  const { keys } = conventionFor(target);
  const selectors = selection.services
    ?.filter((service) => !recorded.has(service) && LABEL_NAME.test(service))
    .map((service) => labelSelector({ [keys.service]: service })) ?? [keys.service];
  const lists = selectors.flatMap((selector) =>
    workloadTypes(target).map((type) =>
      client
        .list(type, { labelSelector: `${selector},${keys.configSha}`, metadataOnly: true, cached: true }, (item) =>
          identityOf(parseLive(type, item).labels),
        )
        .catch(ignoreForbidden),
    ),
  );
  const running = (await Promise.all(lists))
    .flatMap((list) => list?.items ?? [])
    .filter(
      (each) =>
        (each.cluster ?? target.cluster) === target.cluster && each.tree === target.tree && selection.includes(each),
    );
  return [...new Set(running.map(({ service }) => service))].filter((service) => !recorded.has(service)).sort();
}

function unmatchedBy(selection: Selection, records: readonly ServiceRecord[], unrecorded: readonly string[]): string[] {
  const known = records.flatMap(({ history: { service, revisions } }) =>
    revisions
      .flatMap(({ instances, changes }) => [
        service,
        ...Object.keys(instances).map((name) => `${service}.${name}`),
        ...changes.map(({ id }) => id),
      ])
      .map((id) => ({ id, service })),
  );
  const unreadable = records.flatMap(({ warning, history }) => (warning ? history.service : []));
  return selection.unmatched(known, [...unreadable, ...unrecorded]);
}

function describeUnrecorded(services: readonly string[]): string {
  const more = services.length > SERVICES_NAMED ? ` and ${services.length - SERVICES_NAMED} more` : '';
  return `Running with no history: ${services.slice(0, SERVICES_NAMED).join(', ')}${more}. The record was deleted, or nothing has been deployed since aldente began to keep one. The next deploy starts it.`;
}
