import { execFile } from 'node:child_process';
import { posix } from 'node:path';
import { promisify } from 'node:util';
import { UserError } from '../errors.js';

export type Transport = 'http' | 'ssh' | 'git';

/** The URL may have a token in it, so no message repeats it. */
export function transportOf(repo: string): Transport {
  if (/^https?:\/\/[^/]*@|^[a-z]+:\/\/[^/]*:[^/]*@/i.test(repo)) {
    throw new UserError(
      '--repo has a login in it, which whoever can read the pods would see',
      'Leave it out. The steps that this command prints put it in a Secret.',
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

async function prefixOf(folder: string): Promise<string> {
  try {
    // A CI job may have cloned as another user.
    const args = ['-c', 'safe.directory=*', '-C', folder, 'rev-parse', '--show-prefix'];
    return (await promisify(execFile)('git', args)).stdout.replace(/\n$/, '');
  } catch {
    throw new UserError(
      `git can't tell where ${folder} is in its repository`,
      'Run this in a clone, or give --path, such as --path services.',
    );
  }
}
