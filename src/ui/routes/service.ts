import { Selection } from '../../config/selector.js';
import { UserError } from '../../errors.js';
import { asPlanned } from '../../reconcile/apply/outcome.js';
import { recordIn } from '../../reconcile/plan/deploy.js';
import { reportOutcomes } from '../../reconcile/report/report.js';
import { numbered } from '../../reconcile/revisions/way-back.js';
import type { FieldChange, InstanceReport } from '../../results.js';
import { driftIn, withoutSecrets } from '../../status/drift.js';
import { diffRevisions } from '../../status/history/diff.js';
import { listRevisions, reportRevision } from '../../status/history/revisions.js';
import { selectedPods } from '../../status/logs/sources.js';
import { Parts } from '../../status/read/parts.js';
import { errorsAmong } from '../../status/select.js';
import type { InstanceView } from '../../status/view.js';
import type { InstanceDetail, ServiceDetail, ServiceDiff, ServiceEvents, ServiceHistory } from '../api.js';
import { byAttention } from '../board/board.js';
import { readService } from '../board/service.js';
import { commandsFor } from './commands.js';
import { eventsOf } from './events.js';
import type { Found } from './find.js';
import { withFreeze } from './fleet.js';
import { podRows } from './pods.js';
import type { Asked } from './request.js';
import { clusterOf, HttpError } from './request.js';

export async function detail(found: Found, asked: Asked): Promise<ServiceDetail> {
  const { service, picture, client, selected, plan } = found;
  const { rows, seen, warnings } = await readService(client, found);
  const parts = new Parts();
  const pods = (await parts.attempt('pods', selectedPods(client, selected))) ?? [];
  const instances: InstanceDetail[] = [];
  for (const row of rows.toSorted(byAttention)) {
    const own = pods.filter(({ id }) => id === row.id);
    const frozen = withFreeze(row, picture);
    instances.push({
      ...frozen,
      pods: await podRows(client, own, seen.get(row.id), plan.controls.now),
      podCount: own.length,
      errors: errorsAmong(selected.instances.find(({ id }) => id === row.id)?.problems ?? []),
      commands: commandsFor(frozen, plan.views.get(row.id), selected.target),
    });
  }
  return {
    service,
    cluster: clusterOf(picture),
    eks: selected.target.type === 'eks' || undefined,
    clusters: asked.clustersWith(service),
    instances,
    warnings: [...new Set([...warnings, ...parts.errors, ...(plan.error ? [plan.error] : [])])],
  };
}

export async function events(found: Found): Promise<ServiceEvents> {
  const parts = new Parts();
  return { events: (await parts.attempt('events', eventsOf(found, parts))) ?? [], warnings: parts.errors };
}

export function diff({ plan, selected, hidden }: Found): ServiceDiff {
  if (plan.error !== undefined) throw new HttpError(403, plan.error);
  const steps = plan.pass.admission.steps.filter(
    ({ subject, id }) => subject === 'instance' && (hidden === 0 || selected.instances.some((each) => each.id === id)),
  );
  const reports = reportOutcomes(steps.map(asPlanned)).filter(({ action }) => action !== 'unchanged');
  return { instances: reports.map((report) => withoutSecretValues(report, plan.views.get(report.id))) };
}

export function history({ service, picture, plan }: Found, revision?: string): ServiceHistory {
  const record = recordIn(plan.pass.input, service);
  if (!record.live && plan.error !== undefined) throw new HttpError(403, plan.error);
  const head = { cluster: clusterOf(picture), warnings: record.warning ? [record.warning] : [] };
  if (revision === undefined) return { ...head, revisions: listRevisions([record.history], new Selection([])) };
  try {
    const to = numbered(record.history, Number(revision));
    const from = record.history.revisions.findLast((each) => each.revision < to.revision);
    const instances = diffRevisions(record, from, to).map((report) => {
      // What was found running may have been edited by hand.
      const changes = from?.kind === 'found' ? report.changes.map(withoutSecrets) : report.changes;
      return withoutSecretValues({ ...report, changes });
    });
    return { ...head, revisions: [reportRevision(service, to)], diff: { from: from?.revision ?? null, instances } };
  } catch (error) {
    throw error instanceof UserError ? new HttpError(404, error.message) : error;
  }
}

/** Those who read a page need have no right to the workload, so a variable that was set by hand is hidden as in `status`. */
function withoutSecretValues(report: InstanceReport, view?: InstanceView): InstanceReport {
  const byHand = new Set(view?.workload ? driftIn(view, view.workload).map(({ field }) => field) : []);
  const hide = (change: FieldChange): FieldChange => {
    if (change.kind !== 'Secret' || change.field === '')
      return byHand.has(change.field) ? withoutSecrets(change) : change;
    return { ...change, before: change.before && '(hidden)', after: change.after && '(hidden)' };
  };
  return { ...report, changes: report.changes.map(hide), drift: report.drift.map(withoutSecrets).map(hide) };
}
