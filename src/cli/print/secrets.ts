import type { ListedSecret, SecretList } from '../../offline/secrets/list.js';
import type { Rekeyed, RekeyReport } from '../../secrets/rekey.js';
import { count, groupBy } from '../../values.js';
import { log } from '../log.js';
import { someIds } from './blocks.js';
import { aligned } from './table.js';
import { printable } from './terminal.js';

const VALUES_SHOWN = 5;

export function listAsText({ secrets }: SecretList): string[] {
  if (secrets.length === 0) return ['No secret is kept or used.'];
  const rows = secrets.map((secret) => {
    const { cluster, service, name, state, usedBy } = secret;
    return [cluster ?? '-', service, name, state, usedBy.join(', ') || '-', notesOn(secret)];
  });
  return aligned([['CLUSTER', 'SERVICE', 'SECRET', 'STATE', 'USED BY', 'NOTES'], ...rows]);
}

function notesOn({ cluster, environment = cluster ?? '', recipients, keys }: ListedSecret): string {
  const notes = [
    environment !== cluster && `the value for ${environment}`,
    recipients === 'changed' && 'needs a rekey',
    recipients === 'unknown' && 'recipients unknown until a rekey',
    keys && `keys: ${keys.join(', ') || 'none'}`,
  ];
  return notes.filter(Boolean).join('; ');
}

/** Errors that differ only in the value that they name, as with a missing identity, are said once. */
export function logRekeyFailures({ secrets }: RekeyReport): void {
  const failures = secrets.flatMap(({ file, environment, error }) =>
    error ? { file, environment, error, value: `${file} for ${environment}` } : [],
  );
  for (const alike of groupBy(failures, ({ error, value }) => error.replace(value, '')).values()) {
    const [first] = alike;
    if (!first) continue;
    const { file, environment, error, value } = first;
    const values = alike.map((each) => each.value);
    log.error(
      { file, environment, values },
      error.replace(value, () => someIds(values, VALUES_SHOWN, String)),
    );
  }
}

export function rekeyAsText({ secrets, dryRun }: RekeyReport): string[] {
  const having = (wanted: Rekeyed['outcome']): Rekeyed[] => secrets.filter(({ outcome }) => outcome === wanted);
  const tally = (outcome: Rekeyed['outcome'], words: string): string[] =>
    having(outcome).length > 0 ? [`${having(outcome).length} ${words}`] : [];
  const verb = dryRun ? 'Would rekey' : 'Rekeyed';
  const summary = [
    `${verb} ${count(having('rekeyed').length, 'value')}`,
    ...tally('unchanged', 'up to date'),
    ...tally('skipped', 'not encrypted with age'),
    ...tally('failed', 'failed'),
  ];
  return [
    ...having('rekeyed').map(({ file, environment }) => printable(`${verb} ${file} for ${environment}`)),
    `${summary.join(', ')}. Nothing restarts.`,
    ...(secrets.some(({ lostRecipient }) => lostRecipient)
      ? ["A removed key still opens the files in git's history. Set anew what its owner must not know."]
      : []),
  ];
}
