import type { Folder } from '../../config/folder.js';
import { collectProblems } from '../../config/problem.js';
import type { Run } from '../../config/target.js';
import { serviceNames } from '../../config/tree.js';
import type { Bundle } from '../../format/bundle.js';
import { wholeSecretsNamedBy } from '../../format/secret-names.js';
import type { Problem } from '../../results.js';
import { environmentsOf } from '../../secrets/environments.js';
import type { Entry, SecretAddress, SecretFile } from '../../secrets/file.js';
import { addressOf, entryIn, fullName, readSecretFile, secretsOf } from '../../secrets/file.js';

/** A secret's file, as one cluster sees it. */
export interface StoredSecret extends SecretAddress {
  readonly file: SecretFile | undefined;
  readonly entry: Entry | undefined;
  readonly isBroken: boolean;
}

export interface SecretUser extends SecretAddress {
  /** An instance's id. */
  readonly user: string;
}

export function storedSecrets(root: Folder, run: Run, problems: Problem[]): StoredSecret[] {
  const addresses = serviceNames(root).flatMap(
    (owner) => collectProblems(problems, () => secretsOf(root, owner)) ?? [],
  );
  return addresses.map((address) => {
    const found: Problem[] = [];
    const file = collectProblems(found, () => readSecretFile(root, address));
    const entry = collectProblems(found, () => entryIn(file, environmentsOf(run), root, address));
    problems.push(...found);
    return { ...address, file, entry, isBroken: found.length > 0 };
  });
}

/** Who names a whole Secret of the tree. That includes one which the service keeps only for another namespace. */
export function usersOfWholeSecrets(stored: readonly StoredSecret[], bundles: readonly Bundle[]): SecretUser[] {
  const wholes = stored.filter(({ wholeIn }) => wholeIn !== undefined);
  if (wholes.length === 0) return [];
  return bundles.flatMap((bundle) =>
    wholeSecretsNamedBy(bundle)
      .map(addressOf)
      .flatMap((named) => {
        const same = wholes.filter((whole) => fullName(whole) === fullName(named));
        const { owner } =
          same.find(({ entry }) => entry) ??
          same[0] ??
          wholes.find((whole) => whole.owner === named.owner && whole.name === named.name) ??
          {};
        return owner === undefined ? [] : { ...named, owner, user: bundle.id };
      }),
  );
}
