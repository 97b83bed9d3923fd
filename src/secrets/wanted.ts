import type { Folder } from '../config/folder.js';
import { ConfigError, collectProblems } from '../config/problem.js';
import type { Run, Target } from '../config/target.js';
import type { Problem } from '../results.js';
import { groupBy } from '../values.js';
import { environmentsOf } from './environments.js';
import type { Entry, SecretUse } from './file.js';
import { addressOf, entryIn, plainSecretsOf, readSecretFile, SHARED_SERVICE, secretId, secretPath } from './file.js';
import { providerOf } from './providers/provider.js';

export interface WantedSecret extends SecretUse, Entry, Pick<Target, 'tree' | 'cluster' | 'edition'> {
  readonly id: string;
  readonly path: string;
  /** Another tool has made the live Secret. Only the planner knows. */
  readonly isAdoption?: boolean;
}

/** A secret whose file is missing or broken, or a service whose secrets are unknown because its config is broken. */
export interface SecretFailure {
  readonly id: string;
  readonly use?: SecretUse;
  readonly problems: readonly Problem[];
}

export interface TreeSecrets {
  readonly secrets: readonly WantedSecret[];
  readonly failures: readonly SecretFailure[];
}

/** Reads the file of each use. A secret that no instance names is left out if it has no value. */
export function readSecrets(root: Folder, run: Run, uses: readonly SecretUse[]): TreeSecrets {
  const secrets: WantedSecret[] = [];
  const failures: SecretFailure[] = [];
  for (const [id, same] of groupBy(uses, secretId)) {
    const use = same.find(({ neededBy }) => neededBy) ?? same[0];
    const problems: Problem[] = [];
    const found = use && collectProblems(problems, () => readSecret(root, run, use));
    if (found) secrets.push({ id, ...found });
    if (problems.length > 0) failures.push({ id, use, problems });
  }
  return { secrets, failures };
}

/** Services that use one shared secret in one namespace each want it, and it is kept once. */
export function mergeSecrets(parts: readonly TreeSecrets[]): TreeSecrets {
  const once = <T extends { id: string }>(items: T[]): T[] => [
    ...new Map(items.map((item) => [item.id, item])).values(),
  ];
  return {
    secrets: once(parts.flatMap(({ secrets }) => secrets)),
    failures: once(parts.flatMap(({ failures }) => failures)),
  };
}

export function hasKnownFormat({ values }: Entry): boolean {
  return Object.values(values).every(({ ciphertext }) => providerOf(ciphertext));
}

function readSecret(root: Folder, run: Run, use: SecretUse): Omit<WantedSecret, 'id'> | undefined {
  const { owner, name, neededBy } = use;
  const environments = environmentsOf(run);
  const address = addressOf(use);
  const path = secretPath(root, address);
  const file = readSecretFile(root, address);
  const entry = entryIn(file, environments, root, address);
  if (entry) return { ...use, ...entry, path, tree: run.tree, cluster: run.cluster, edition: run.edition };
  if (!neededBy) return undefined;
  const cause = file
    ? `${path} has no value for the environment ${environments.join(' or ')}`
    : `there is no such file: ${path}`;
  const isShared = !file && plainSecretsOf(root, SHARED_SERVICE).some((shared) => shared.name === name);
  const hint = isShared ? `Did you mean SHARED_SECRET(${name})? ` : '';
  const fix = `${hint}Set it with "aldente secrets set -c ${run.cluster} ${owner} ${name}".`;
  // Problems with one place and one message count as one, so the message names the cluster.
  throw ConfigError.at(neededBy.at, `${neededBy.id} uses this secret, but ${cause} (cluster ${run.cluster})`, fix);
}
