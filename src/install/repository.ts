import { execFile } from 'node:child_process';
import { posix } from 'node:path';
import { promisify } from 'node:util';
import { UserError } from '../errors.js';

export type Transport = 'http' | 'ssh' | 'git';

/** The URL may have a token in it, so no message repeats it. */
export function transportOf(repo: string): Transport {
  // A password may have a slash in it, and some hosts take a token in the query.
  if (/^https?:\/\/.*(@|\?.*token=)|^[a-z]+:\/\/[^/@]*:.*@/i.test(repo)) {
    throw new UserError(
      '--repo has a login in it, which whoever can read the pods would see',
      'Leave it out. The steps that this command prints put it in a Secret.',
    );
  }
  if (/^https:\/\/github\.com\/[^/]+\/[^/]+\/(tree|blob)\/|\/-\/(tree|blob)\//.test(repo)) {
    throw new UserError(
      '--repo is the address of a page, which git cannot clone',
      "End it at the repository's name. The branch goes in --ref, and the folder in --path.",
    );
  }
  if (/^https?:\/\/[^\s/]+\/\S+$/.test(repo)) return 'http';
  if (/^git:\/\/[^\s/]+\/\S+$/.test(repo)) return 'git';
  if (/^ssh:\/\/[^\s/]+\/\S+$|^[\w.-]+@[\w.-]+:\S+$/.test(repo)) return 'ssh';
  throw new UserError(
    '--repo is not a URL that a pod could clone',
    'Write it like https://github.com/example/configs or git@github.com:example/configs.',
  );
}

/** Where the tree is in its repository. `given` spares asking git. */
export async function pathInRepository(folder: string, given: string | undefined): Promise<string> {
  const path = posix.normalize(given ?? (await prefixOf(folder)));
  if (/^(\/|\.\.(\/|$))/.test(path))
    throw new UserError(`--path ${given} is outside the repository`, 'Write it from its root, like deploy/services.');
  return path.replace(/\/$/, '');
}

/** Whether the clone has branches or tags, and neither it nor a remote has one of that name. */
export async function lacksRef(folder: string, ref: string): Promise<boolean> {
  const anyOf = (...patterns: string[]): Promise<string> => git(folder, 'for-each-ref', '--count=1', ...patterns);
  try {
    const named = await anyOf(ref, `refs/heads/${ref}`, `refs/tags/${ref}`, `refs/remotes/*/${ref}`);
    return named === '' && (await anyOf()) !== '' && !/^(HEAD|[\da-f]{40,})$/.test(ref);
  } catch {
    return false;
  }
}

async function git(folder: string, ...args: string[]): Promise<string> {
  // A CI job may have cloned as another user.
  const { stdout } = await promisify(execFile)('git', ['-c', 'safe.directory=*', '-C', folder, ...args]);
  return stdout.replace(/\n$/, '');
}

async function prefixOf(folder: string): Promise<string> {
  try {
    return await git(folder, 'rev-parse', '--show-prefix');
  } catch {
    throw new UserError(
      `git can't tell where ${folder} is in its repository`,
      'Run this in a clone, or give --path, such as --path services.',
    );
  }
}
