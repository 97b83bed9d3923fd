import { execFileSync } from 'node:child_process';
import type { TestTree } from './tree.js';

/** Makes the tree a repository with one commit. Gives a function that runs git there. */
export function committed(tree: Pick<TestTree, 'dir'>) {
  const git = (...args: string[]) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
      cwd: tree.dir,
      env: { PATH: process.env.PATH },
      encoding: 'utf8',
      stdio: 'pipe',
    });
  git('init', '-q');
  git('add', '.');
  git('commit', '-qm', 'base');
  return git;
}
