// Finds the file and the environment that a command line means.

import { groupNames } from '../config/edition2/groups.js';
import type { Folder } from '../config/folder.js';
import { didYouMean } from '../config/schema/explain.js';
import { Selection } from '../config/selector.js';
import type { Settings } from '../config/settings.js';
import { readSettings } from '../config/settings.js';
import { readRun, serviceNames } from '../config/tree.js';
import { UserError } from '../errors.js';
import type { TreeOptions } from '../options.js';
import { DNS_LABEL, DNS_SUBDOMAIN } from '../values.js';
import { environmentOf, environmentsOf } from './environments.js';
import type { SecretAddress } from './file.js';
import { fullName, plainSecretsOf, SECRET_KEY, SHARED_SERVICE, wholeSecretsOf } from './file.js';

export interface SecretChoice extends TreeOptions {
  readonly service: string;
  /** That of a whole Secret may have its namespace and a slash in front. */
  readonly name: string;
  /** A key of a whole Secret. */
  readonly key?: string | undefined;
  /** A group of clusters, in place of the cluster. */
  readonly group?: string | undefined;
}

export interface ChosenEnvironment {
  readonly settings: Settings;
  /** Where a new value goes. */
  readonly own: string;
  /** Where a value is looked for. */
  readonly all: readonly string[];
}

export function chooseEnvironment(root: Folder, options: TreeOptions & Pick<SecretChoice, 'group'>): ChosenEnvironment {
  const { group } = options;
  if (group === undefined) {
    const { run } = readRun(root, options);
    return { settings: run.settings, own: environmentOf(run), all: environmentsOf(run) };
  }
  const settings = readSettings(root, options);
  const groups = groupNames({ settings });
  if (groups.includes(group)) return { settings, own: group, all: [group] };
  if (settings.edition2?.clusters.has(group))
    throw new UserError(`${group} is a cluster, and no group`, `Give --cluster ${group}.`);
  const meant = didYouMean(group, groups);
  const fix = meant ? `Did you mean ${meant}?` : 'Give its clusters that group in aldente.yaml.';
  throw new UserError(`No cluster has the group ${JSON.stringify(group)}`, fix);
}

function assertService(root: Folder, service: string): void {
  if (service === SHARED_SERVICE || (!service.startsWith('.') && root.folder(service))) return;
  const meant = didYouMean(service, [...serviceNames(root), SHARED_SERVICE]);
  const fix = meant ? `Did you mean ${meant}?` : `Name one of its folders, or ${SHARED_SERVICE}.`;
  throw new UserError(`There is no service ${JSON.stringify(service)} in ${root.path}`, fix);
}

/** The folders that the selectors name, or all. */
export function chooseOwners(root: Folder, selectors: readonly string[] = []): string[] {
  const all = serviceNames(root);
  const matching = (selector: string): string[] => {
    const selection = new Selection([selector]);
    const found = all.filter((name) => selection.mayInclude(name));
    if (found.length === 0) assertService(root, selector);
    return found;
  };
  return selectors.length === 0 ? all : [...new Set(selectors.flatMap(matching))];
}

/** A name or a key that is wrong is not repeated: it may be the value, given by mistake. */
export function chooseAddress(root: Folder, { service: owner, name, key }: SecretChoice): SecretAddress {
  assertService(root, owner);
  if (key === undefined) {
    const isPlain = plainSecretsOf(root, owner).some((plain) => plain.name === name);
    const [whole] = isPlain ? [] : wholeSecretsNamed(root, owner, name);
    if (whole) {
      const fix = `Name one of its keys with --key. "aldente secrets list ${owner}" shows them.`;
      throw new UserError(`${fullName(whole)} is a whole Secret`, fix);
    }
    if (/^[\w-]{0,239}[a-z\d]$/i.test(name)) return { owner, name };
    const fix = 'Use up to 240 letters, digits, _ and -, and end with a letter or a digit.';
    throw new UserError('That is no name for a secret', fix);
  }
  if (!SECRET_KEY.test(key)) throw new UserError('That is no key of a Secret', 'Use letters, digits, _, - and dots.');
  const [, wholeIn = '', own = ''] = /^([^/]*)\/(.*)$/.exec(name) ?? [];
  if (DNS_LABEL.test(wholeIn) && DNS_SUBDOMAIN.test(own)) return { owner, name: own, wholeIn };
  const [only, other] = wholeSecretsNamed(root, owner, name);
  if (only && !other) return only;
  throw new UserError(
    `--key is for a whole Secret, and ${owner} has ${only ? 'several' : 'none'} of that name`,
    'Write it as NAMESPACE/NAME.',
  );
}

function wholeSecretsNamed(root: Folder, owner: string, name: string): SecretAddress[] {
  return wholeSecretsOf(root, owner).filter((whole) => whole.name === name || fullName(whole) === name);
}
