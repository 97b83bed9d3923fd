// Each file is replaced whole, and notes whom its values are for. So a run that is killed leaves every file either
// as it was or done, and the next run passes over those that are done.

import { dirname } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Folder } from '../config/folder.js';
import type { Settings } from '../config/settings.js';
import { readSettings } from '../config/settings.js';
import { openRoot } from '../config/tree.js';
import { UserError } from '../errors.js';
import { removeDrafts, replaceFiles } from '../files.js';
import type { TreeOptions } from '../options.js';
import { chooseEnvironment, chooseOwners } from './choose.js';
import { recipientsOf } from './environments.js';
import type { Entry, SecretAddress } from './file.js';
import { entryIn, ownerOf, readSecretFile, secretPath, secretsOf, textWith } from './file.js';
import { Keyring } from './keyring.js';
import type { ProviderOptions } from './providers/provider.js';
import { providerOf } from './providers/provider.js';
import { recipientsOfValue } from './recipients.js';

export interface RekeyOptions extends TreeOptions, ProviderOptions {
  readonly selectors?: readonly string[] | undefined;
  readonly group?: string | undefined;
  readonly dryRun?: boolean | undefined;
}

export interface Rekeyed {
  readonly file: string;
  /** Absent if the file can't be read. */
  readonly environment?: string;
  /** A value that is not age's has no recipients, and is `skipped`. */
  readonly outcome: 'rekeyed' | 'unchanged' | 'skipped' | 'failed';
  /** A key has left its recipients. That key still opens the copies in git's history. */
  readonly lostRecipient?: true;
  readonly error?: string;
}

export interface RekeyReport {
  readonly ok: boolean;
  readonly dryRun: boolean;
  readonly secrets: readonly Rekeyed[];
}

interface Context {
  readonly root: Folder;
  readonly settings: Settings;
  readonly keyring: Keyring;
  /** `undefined` stands for all. */
  readonly environments: readonly string[] | undefined;
  readonly dryRun: boolean;
}

/** Encrypts values to today's recipients. Their signatures stay, so nothing restarts. */
export async function rekeySecrets(options: RekeyOptions): Promise<RekeyReport> {
  const { dryRun = false } = options;
  const root = openRoot(options);
  const chosen = (options.cluster ?? options.group) === undefined ? undefined : chooseEnvironment(root, options);
  const settings = chosen?.settings ?? readSettings(root, options);
  const context = { root, settings, keyring: new Keyring(options), environments: chosen?.all, dryRun };
  const addresses = chooseOwners(root, options.selectors).flatMap((owner) => secretsOf(root, owner));
  // What a killed run left behind may be readable by a recipient who has gone since.
  if (!dryRun)
    for (const folder of new Set(addresses.map((each) => dirname(secretPath(root, each))))) removeDrafts(folder);
  const secrets: Rekeyed[] = [];
  for (const address of addresses) {
    const file = secretPath(root, address);
    secrets.push(...(await rekeyFile(address, context).catch((error: unknown) => [failure({ file }, error)])));
  }
  return { ok: secrets.every(({ outcome }) => outcome !== 'failed'), dryRun, secrets };
}

async function rekeyFile(address: SecretAddress, context: Context): Promise<Rekeyed[]> {
  const { root, environments, dryRun } = context;
  const path = secretPath(root, address);
  const file = readSecretFile(root, address);
  const outcomes: Rekeyed[] = [];
  const renewed: Entry[] = [];
  for (const environment of environments ?? Object.keys(file?.environments ?? {})) {
    const about = { file: path, environment };
    try {
      const entry = entryIn(file, [environment], root, address);
      if (!entry) continue;
      const next = await rekeyEntry(entry, address, context);
      if (typeof next === 'object') renewed.push(next);
      if (typeof next !== 'object') outcomes.push({ ...about, outcome: next });
      else outcomes.push({ ...about, outcome: 'rekeyed', ...(losesRecipient(entry, next) && { lostRecipient: true }) });
    } catch (error) {
      outcomes.push(failure(about, error));
    }
  }
  if (renewed.length === 0) return outcomes;
  if (!isDeepStrictEqual(readSecretFile(root, address), file))
    throw new UserError(`${path} changed while it was being encrypted`, 'Run the command again.');
  const text = textWith(file, renewed, path);
  if (!dryRun) replaceFiles(new Map([[path, text]]));
  return outcomes;
}

async function rekeyEntry(
  entry: Entry,
  address: SecretAddress,
  { root, settings, keyring }: Context,
): Promise<Entry | 'unchanged' | 'skipped'> {
  const { environment } = entry;
  const path = secretPath(root, address);
  const ofAge = Object.entries(entry.values).filter(([, { ciphertext }]) => providerOf(ciphertext) === 'age');
  if (ofAge.length === 0) return 'skipped';
  const recipients = recipientsOf(settings, environment);
  if (!recipients) {
    const fix = `Set age_recipients.${environment}, or remove that value.`;
    throw new UserError(`${path} has a value for ${environment}, which has no recipients`, fix);
  }
  const stale = ofAge.filter(([, sealed]) => recipientsOfValue(sealed, recipients) !== 'current');
  if (stale.length === 0) return 'unchanged';
  const owner = ownerOf(root, address.owner);
  const what = `${path} for ${environment}`;
  const renewed = stale.map(async ([key, sealed]) => {
    const value = await keyring.open(sealed, owner, what);
    return [key, await keyring.seal(value, { provider: 'age', recipients }, owner, what)] as const;
  });
  return { ...entry, values: { ...entry.values, ...Object.fromEntries(await Promise.all(renewed)) } };
}

function losesRecipient(before: Entry, after: Entry): boolean {
  const keysOf = ({ values }: Entry): string[] => Object.values(values).flatMap(({ recipients }) => recipients ?? []);
  const kept = keysOf(after);
  return keysOf(before).some((key) => !kept.includes(key));
}

function failure(about: Pick<Rekeyed, 'file' | 'environment'>, error: unknown): Rekeyed {
  if (!(error instanceof UserError)) throw error;
  return { ...about, outcome: 'failed', error: error.message };
}
