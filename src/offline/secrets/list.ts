import { groupOf } from '../../config/edition2/groups.js';
import type { Folder } from '../../config/folder.js';
import { dedupe, isError } from '../../config/problem.js';
import { readService } from '../../config/service.js';
import type { Run } from '../../config/target.js';
import { assertMentionsCluster, openRoot, readRun, serviceNames } from '../../config/tree.js';
import { EMPTY_CLUSTER } from '../../format/facts.js';
import { bundlesIn, renderService } from '../../format/render.js';
import type { TreeOptions } from '../../options.js';
import { usesIn } from '../../reconcile/read/secret-uses.js';
import type { Problem } from '../../results.js';
import type { SecretChoice } from '../../secrets/choose.js';
import { chooseOwners } from '../../secrets/choose.js';
import { recipientsOf } from '../../secrets/environments.js';
import type { Entry, SecretAddress, SecretForm } from '../../secrets/file.js';
import { addressOf, fullName, relativePath, SHARED_SERVICE, secretPath } from '../../secrets/file.js';
import type { ProviderName } from '../../secrets/providers/provider.js';
import { providerOf } from '../../secrets/providers/provider.js';
import type { RecipientsState } from '../../secrets/recipients.js';
import { recipientsOfEntry } from '../../secrets/recipients.js';
import { byCodePoint, groupBy } from '../../values.js';
import { clustersIn, noClusters } from '../clusters.js';
import type { StoredSecret } from './stored.js';
import { storedSecrets, usersOfWholeSecrets } from './stored.js';

export interface ListedSecret {
  /** `null` for a value that no cluster takes. */
  readonly cluster: string | null;
  readonly service: string;
  readonly name: string;
  readonly file: string;
  /** `unknown` stands in for `unused` while a config that might use it has errors. */
  readonly state: 'ok' | 'missing' | 'unused' | 'unknown' | 'broken';
  readonly usedBy: readonly string[];
  readonly environment?: string | undefined;
  readonly provider?: ProviderName | undefined;
  readonly recipients?: RecipientsState | undefined;
  /** Only a whole Secret has them. */
  readonly keys?: readonly string[] | undefined;
}

export interface SecretList {
  readonly ok: boolean;
  readonly secrets: readonly ListedSecret[];
  readonly problems: readonly Problem[];
}

/** Lists the secrets of one cluster, or of all. Decrypts nothing. */
export function listSecrets(options: TreeOptions & { readonly selectors?: readonly string[] }): SecretList {
  const root = openRoot(options);
  const owners = chooseOwners(root, options.selectors);
  const runs = runsOf(root, options);
  if (!runs[0]) throw noClusters(root);
  if (runs[0].edition === 1) assertMentionsCluster(root, runs[0]);
  const found: Problem[] = [];
  const all = runs.flatMap((run) => listCluster(root, run, found));
  if (options.cluster === undefined) all.push(...valuesOfNoCluster(root, runs[0], all));
  const isSelected = ({ service, usedBy }: ListedSecret): boolean =>
    !options.selectors?.length ||
    options.selectors.includes(service) ||
    owners.some((owner) => owner === service || usedBy.some((id) => id.startsWith(`${owner}.`)));
  const problems = dedupe(found.filter(isError));
  return { ok: problems.length === 0, secrets: all.filter(isSelected), problems };
}

/** The forms in which instances would use this value. A config with errors tells of none. */
export function formsOf(choice: SecretChoice): SecretForm[] {
  const { service, name, key, group } = choice;
  if (key !== undefined) return [];
  const root = openRoot(choice);
  const runs = group === undefined ? [readRun(root, choice).run] : runsOf(root, { ...choice, cluster: undefined });
  const users = service === SHARED_SERVICE ? serviceNames(root) : [service];
  return runs
    .filter((run) => run.edition === 2 && (group === undefined || groupOf(run) === group))
    .flatMap((run) => users.flatMap((user) => usesIn(root, user, run, {}, [])))
    .flatMap((use) => (use.owner === service && use.name === name && use.form !== 'whole' ? (use.form ?? []) : []));
}

function runsOf(root: Folder, options: TreeOptions): Run[] {
  const clusters = options.cluster ? [options.cluster] : clustersIn(root, options).map(({ cluster }) => cluster);
  return Array.from(new Set(clusters), (cluster) => readRun(root, { ...options, cluster }).run);
}

function listCluster(root: Folder, run: Run, problems: Problem[]): ListedSecret[] {
  const stored = storedSecrets(root, run, problems);
  const unreadable: string[] = [];
  const uses = serviceNames(root).flatMap((service) => {
    const found: Problem[] = [];
    const own = usesIn(root, service, run, {}, found);
    if (found.some(isError)) unreadable.push(service, SHARED_SERVICE);
    problems.push(...found);
    return own;
  });
  const hasWholes = stored.some(({ wholeIn }) => wholeIn !== undefined);
  const services = hasWholes ? serviceNames(root).flatMap((name) => readService(root, name, run) ?? []) : [];
  const users = [
    ...uses.flatMap((use) => (use.neededBy ? { ...addressOf(use), user: use.neededBy.id } : [])),
    ...usersOfWholeSecrets(stored, bundlesIn(services.map((service) => renderService(service, EMPTY_CLUSTER)))),
  ];
  const usersByFile = groupBy(users, relativePath);
  const storedByFile = new Map(stored.map((secret) => [relativePath(secret), secret]));
  const deployed = new Set(uses.map(addressOf).map(relativePath));

  const stateOf = ({ owner, entry, isBroken, file }: StoredSecret, path: string): ListedSecret['state'] => {
    if (isBroken) return 'broken';
    if (!entry) return 'missing';
    if (deployed.has(path) || file?.extra_namespaces?.length) return 'ok';
    return unreadable.includes(owner) ? 'unknown' : 'unused';
  };
  const addresses = [...users, ...stored.filter(({ entry, isBroken }) => entry ?? isBroken)];
  return Array.from(new Map(addresses.map((address) => [relativePath(address), address])), ([path, address]) => {
    const secret = storedByFile.get(path);
    return {
      cluster: run.cluster,
      ...describeAddress(root, address),
      state: secret ? stateOf(secret, path) : 'missing',
      usedBy: [...new Set(usersByFile.get(path)?.map(({ user }) => user))],
      ...(secret?.entry && describeEntry(secret.entry, run)),
    };
  }).sort((left, right) => byCodePoint(left.file, right.file));
}

/** Such as the value for a cluster that has gone, or a group's where each of its clusters has its own. */
function valuesOfNoCluster(root: Folder, anyRun: Run, listed: readonly ListedSecret[]): ListedSecret[] {
  const byFile = groupBy(listed, ({ file }) => file);
  return storedSecrets(root, anyRun, []).flatMap((secret) => {
    const about = describeAddress(root, secret);
    const rows = byFile.get(about.file) ?? [];
    return Object.keys(secret.file?.environments ?? {})
      .filter((environment) => !rows.some((row) => row.state === 'broken' || row.environment === environment))
      .map((environment) => ({ cluster: null, ...about, state: 'unused', usedBy: [], environment }));
  });
}

function describeAddress(root: Folder, address: SecretAddress): Pick<ListedSecret, 'service' | 'name' | 'file'> {
  return { service: address.owner, name: fullName(address), file: secretPath(root, address) };
}

function describeEntry(
  entry: Entry,
  { settings }: Run,
): Pick<ListedSecret, 'environment' | 'provider' | 'recipients' | 'keys'> {
  const { environment, values, whole } = entry;
  return {
    environment,
    provider: providerOf(Object.values(values)[0]?.ciphertext ?? ''),
    recipients: recipientsOfEntry(entry, recipientsOf(settings, environment)),
    keys: whole && Object.keys(values),
  };
}
