import type { Target } from '../../config/target.js';
import type { InstanceView } from '../../status/view.js';
import { quoted } from '../../values.js';
import type { InstanceDetail, InstanceRow } from '../api.js';

type Offer = readonly [applies: unknown, label: string, command: string, ...args: string[]];

/** The page only reads, so where someone would act it has the command. */
export function commandsFor(
  row: InstanceRow,
  view: InstanceView | undefined,
  target: Target,
): InstanceDetail['commands'] {
  const { id, service, next, trial, hold, revision } = row;
  const isRunning = row.running_instance_count !== null && row.kind !== 'Manifests' && row.health?.state !== 'missing';
  const isFailing = row.health?.state === 'failed' || row.attention === 'problem';
  const isKeptBack = view?.pin !== undefined || next?.cause === 'rejected' || next?.cause === 'rolled-back';
  // After a rollback, another would go one version further back.
  const isInDoubt = (isFailing || trial !== undefined) && !isKeptBack;
  const reason = ['--reason', 'WHY'];
  const mayGoBack = revision !== undefined && revision.revision > 1;
  const back = ['Roll back', 'rollback', service, ...reason] as const;
  const offers: Offer[] = [
    [row.state === 'Bad config', 'Check the config', 'validate', service],
    [trial?.needsApproval, 'Approve this step', 'approve', id],
    [hold, 'Release the hold', 'release', id],
    [isKeptBack, "Let the tree's version out again", 'release', service],
    [mayGoBack && isInDoubt, ...back],
    [next?.action === 'drift', 'Undo the hand edit', 'apply', id, '--repair-drift'],
    [row.attention === 'pending' && row.state !== 'Leaving' && !next?.cause, 'Deploy it now', 'apply', id],
    [row.state !== 'Leaving', 'See it in a terminal', 'status', id, '-v'],
    [mayGoBack && !isInDoubt, ...back],
    [isRunning && row.state !== 'Leaving', 'Restart its pods', 'restart', id, ...reason],
    [!hold && id !== service, 'Hold it as it is', 'hold', id, '--for', '2h', ...reason],
  ];
  const where = ['--cluster', target.cluster, ...(target.type === 'eks' ? ['--eks'] : [])];
  return offers
    .filter(([applies]) => applies)
    .map(([, label, command, ...args]) => ({
      label,
      command: ['aldente', command, ...where, ...args].map(quoted).join(' '),
    }));
}
