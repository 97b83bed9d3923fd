// Encrypts the input's Secrets as whole Secrets of the tree. The instances go on naming them, so no pod changes.

import { existsSync } from 'node:fs';
import { Folder } from '../config/folder.js';
import { ConfigError, collectProblems } from '../config/problem.js';
import { readService } from '../config/service.js';
import { SETTINGS_FILE } from '../config/settings.js';
import type { Run } from '../config/target.js';
import { serviceNames } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { KubeObject } from '../format/bundle.js';
import { objectsOf } from '../format/bundle.js';
import { EMPTY_CLUSTER } from '../format/facts.js';
import { bundlesIn, renderService } from '../format/render.js';
import { secretsNamedIn } from '../format/secret-names.js';
import type { Problem } from '../results.js';
import { environmentOf, environmentsOf, recipientsOf } from '../secrets/environments.js';
import {
  entryIn,
  ownerOf,
  readSecretFile,
  relativePath,
  secretPath,
  textWith,
  wholeSecretsOf,
} from '../secrets/file.js';
import { Keyring } from '../secrets/keyring.js';
import type { EncryptOptions } from '../secrets/set.js';
import { chooseEncryption } from '../secrets/set.js';
import { importedSignature } from '../secrets/signature.js';
import { at } from '../values.js';
import type { Imported, ImportOptions } from './import.js';
import { NothingToImport, planImport } from './import.js';
import type { GivenSecret } from './input/secrets.js';
import { parseSecret } from './input/secrets.js';
import { selectSecrets, withNamespaces } from './input/select.js';
import type { Note, Source } from './objects.js';
import { describeObject } from './objects.js';
import { existingRun } from './tree/destination.js';
import { configText } from './tree/yaml.js';

export interface ImportedWithSecrets extends Imported {
  /** The `namespace/name` of each Secret that the tree gains. */
  readonly encrypted: readonly string[];
  /** The new text of each Secret's file that gains this cluster's values. */
  readonly extended: ReadonlyMap<string, string>;
}

/** The objects of one service, in the tree or among those that are imported. */
interface Neighbour {
  readonly service: string;
  readonly objects: readonly KubeObject[];
}

/** Like `planImport`, with the Secrets' files among the others. No value reaches the disk unencrypted. */
export async function planImportWithSecrets(
  given: readonly Source[],
  options: ImportOptions & EncryptOptions,
  problems: Problem[],
): Promise<ImportedWithSecrets> {
  const sources = withNamespaces(given, options.namespace ?? 'default');
  const { wanted, leftOut } = selectSecrets(sources);
  const run = existingRun(options);
  const planned = planRest(given, options, problems, wanted.length > 0 ? run : undefined);
  const mistakes: Problem[] = [];
  const secrets = wanted.flatMap((source) => collectProblems(mistakes, () => parseSecret(source)) ?? []);
  if (mistakes.length > 0) throw new ConfigError(mistakes);

  const root = existsSync(options.dir) ? Folder.open(options.dir, 'as-typed') : undefined;
  const neighbours = [...importedNeighbours(planned, sources), ...(root && run ? neighboursIn(root, run) : [])];
  const kept = root ? serviceNames(root).flatMap((service) => wholeSecretsOf(root, service)) : [];
  const environment = run ? environmentOf(run) : planned.cluster;
  const keyring = new Keyring(options);
  const [files, extended] = [new Map(planned.files), new Map<string, string>()];
  const encrypted: string[] = [];
  const notes: Note[] = [];
  const inTree = new Set<string>();

  for (const secret of secrets) {
    const { name, namespace, fields, data } = secret;
    const address = kept.find((other) => other.name === name && other.wholeIn === namespace) ?? {
      owner: chooseService(secret, neighbours, options.service),
      name,
      wholeIn: namespace,
    };
    const path = secretPath({ path: options.dir }, address);
    const file = root && readSecretFile(root, address);
    inTree.add(`${namespace}/${name}`);
    if (entryIn(file, run ? environmentsOf(run) : [environment], { path: options.dir }, address)) {
      notes.push({ object: `Secret ${namespace}/${name}`, text: `${path} has it already, and is not overwritten.` });
      continue;
    }
    const encryption = chooseEncryption({ settings: run?.settings, own: environment }, options, 'the Secrets');
    const owner = ownerOf(root, address.owner);
    const sealing = Object.entries(data).map(
      async ([key, value]) => [key, await keyring.seal(value, encryption, owner, path)] as const,
    );
    const values = Object.fromEntries(await Promise.all(sealing));
    const entry = { environment, signature: importedSignature(), values, whole: fields };
    (file ? extended : files).set(relativePath(address), textWith(file, [entry], path));
    encrypted.push(`${namespace}/${name}`);
  }

  if (!run && options.ageRecipients && encrypted.length > 0) {
    const setting = configText({ age_recipients: { [environment]: options.ageRecipients } }, 1);
    files.set(SETTINGS_FILE, `${files.get(SETTINGS_FILE)}${setting}`);
  }
  return {
    ...planned,
    files,
    extended,
    encrypted,
    secrets: planned.secrets.filter((each) => !inTree.has(each)),
    leftOut: [...planned.leftOut, ...leftOut, ...notes],
    warnings: [...planned.warnings, ...(run && encrypted.length > 0 ? unlistedRecipients(run, options) : [])],
  };
}

/** The settings of a tree that is there are never edited, and `secrets set` and `rekey` go by them. */
function unlistedRecipients(run: Run, { ageRecipients = [], provider }: EncryptOptions): Note[] {
  const environment = environmentOf(run);
  const listed = recipientsOf(run.settings, environment) ?? [];
  const missing = ageRecipients.filter((key) => !listed.includes(key));
  if (missing.length === 0 || provider === 'vault') return [];
  const text = `"secrets set" and "secrets rekey" will not encrypt to ${missing.join(', ')}. Add that to age_recipients.${environment}.`;
  return [{ object: SETTINGS_FILE, text }];
}

/** A tree that is there may gain Secrets alone. */
function planRest(given: readonly Source[], options: ImportOptions, problems: Problem[], run?: Run): Imported {
  try {
    return planImport(given, options, problems);
  } catch (error) {
    if (!(error instanceof NothingToImport) || !run) throw error;
    const nothing = { removed: [], instances: [], manifests: [], secrets: [], leftOut: [], warnings: [] };
    return { cluster: run.cluster, files: new Map(), ...nothing };
  }
}

function importedNeighbours({ instances, files }: Imported, sources: readonly Source[]): Neighbour[] {
  const byName = new Map(sources.map(({ object }) => [describeObject(object), object]));
  const folders = [...files.keys()].flatMap((path) => /^([^/]+)\//.exec(path)?.[1] ?? []);
  return [
    ...instances.map(({ id, objects }) => ({
      service: id.replace(/\..*/, ''),
      objects: objects.flatMap((name) => byName.get(name) ?? []),
    })),
    ...folders.map((service) => ({ service, objects: [] })),
  ];
}

function neighboursIn(root: Folder, run: Run): Neighbour[] {
  const services = serviceNames(root).flatMap((name) => readService(root, name, run) ?? []);
  return bundlesIn(services.map((service) => renderService(service, EMPTY_CLUSTER))).map((bundle) => ({
    service: bundle.service,
    objects: objectsOf(bundle),
  }));
}

/** The service that names the Secret, else one in its namespace, else one that is being imported. */
function chooseService({ name, namespace }: GivenSecret, all: readonly Neighbour[], named: string | undefined): string {
  if (named !== undefined && all.some(({ service }) => service === named)) return named;
  const isNear = ({ metadata }: KubeObject): boolean => metadata.namespace === namespace;
  const namesIt = (object: KubeObject): boolean => isNear(object) && secretsNamedIn(at(object, 'spec')).includes(name);
  const found =
    all.find(({ objects }) => objects.some(namesIt)) ??
    all.find(({ objects }) => objects.some(isNear)) ??
    all.find(({ objects }) => objects.length === 0);
  if (found) return found.service;
  throw new UserError(
    `No service of the tree is in the namespace of Secret ${namespace}/${name}`,
    'Check --namespace, or name one of its services with --service.',
  );
}
