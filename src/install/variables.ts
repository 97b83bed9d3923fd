import { UserError } from '../errors.js';

/** What `--env` adds to the pods. */
export interface Variables {
  readonly values: Readonly<Record<string, string>>;
  /** The names that came without a value. */
  readonly secret: readonly string[];
}

const SECRET_NAME = /(TOKEN|PASSWORD|AGE_IDENTITY|PRIVATE_KEY|CREDENTIAL)$/;
const LOGIN_IN_URL = /^(\w+:\/\/)?[^/\s]*:[^/\s]*@|^https?:\/\/[^/]*@/;

/** `named` are the variables that the tree names for its webhooks and tokens. */
export function parseVariables(typed: readonly string[], named: readonly string[]): Variables {
  const pairs = typed.flatMap((each) => {
    const end = each.indexOf('=');
    return end < 0 ? [] : [[each.slice(0, end), each.slice(end + 1)] as const];
  });
  for (const [name, value] of pairs) {
    if (!SECRET_NAME.test(name) && !named.includes(name) && !LOGIN_IN_URL.test(value)) continue;
    throw new UserError(
      `--env ${name} has a credential, which whoever can read the pods would see`,
      `Give "--env ${name}" with no value, and put the value in the Secret.`,
    );
  }
  return { values: Object.fromEntries(pairs), secret: typed.filter((each) => !each.includes('=')) };
}

const PROXY = /^(https?|no)_proxy$/i;

export function isForGitSync(name: string): boolean {
  return name.startsWith('GITSYNC_') || PROXY.test(name);
}

export function isForAldente(name: string): boolean {
  return !name.startsWith('GITSYNC_');
}
