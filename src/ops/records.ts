import type { Selection } from '../config/selector.js';
import type { Target } from '../config/target.js';
import { UserError } from '../errors.js';
import type { KubeClient } from '../kube/client.js';
import { Conflict, perform } from '../kube/write.js';
import { activeRecordsIn } from '../reconcile/plan/deploy.js';
import { ClusterReader } from '../reconcile/read/cluster.js';
import { recordList } from '../reconcile/read/lists.js';
import type { History } from '../reconcile/revisions/history.js';

const MOST_TRIES = 8;

/**
 * Edits the active records of the selected services, each in one write. `edit` gives `undefined` to leave one alone, and
 * is called again if a pass has written first. Gives what the edits that were stored have said.
 */
export async function editRecords<T>(
  client: KubeClient,
  target: Target,
  selection: Selection,
  edit: (history: History) => { readonly history: History; readonly notes: readonly T[] } | undefined,
  options: { readonly dryRun?: boolean | undefined } = {},
): Promise<T[]> {
  const done = new Map<string, readonly T[]>();
  for (let tries = 1; ; tries++) {
    const reader = new ClusterReader(client, target);
    await (selection.services ? reader.readRecords(selection.services) : reader.list(recordList(target, 'active')));
    try {
      for (const record of activeRecordsIn({ snapshot: reader.snapshot, target })) {
        const { service } = record.history;
        const edited = done.has(service) ? undefined : edit(record.history);
        if (!edited?.notes.length) continue;
        await perform(client, record.store(edited.history, target).write, options);
        done.set(service, edited.notes);
      }
      return [...done.values()].flat();
    } catch (error) {
      if (!(error instanceof Conflict)) throw error;
      if (tries === MOST_TRIES) throw new UserError(error.message, 'Try again.');
    }
  }
}
