import { execFileSync } from 'node:child_process';
import {
  existsSync,
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readlinkSync,
  realpathSync,
  rmSync,
  statSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { codeOf, messageOf, UserError } from '../errors.js';

const SYMLINK_MODE = '120000';
const SUBMODULE_MODE = '160000';

/** A repository or a submodule at one commit, and where its files go. */
interface Checkout {
  readonly gitDir: string;
  readonly commit: string;
  /** Where the user has it, if at all. */
  readonly workTree: string;
  readonly copy: string;
}

interface IndexEntry {
  readonly mode: string;
  readonly sha: string;
  readonly path: string;
}

/**
 * `use` a copy of some folders as a commit has them, and a way to find each in the copy: `undefined` for one outside
 * the repository of the first. The work tree and its index are not touched.
 */
export async function withCheckout<T>(
  ref: string,
  folders: readonly [string, ...string[]],
  use: (inCopy: (folder: string) => string | undefined) => Promise<T>,
): Promise<T> {
  const notRepository = new UserError(
    `${folders[0]} is not in a git repository`,
    'Use --base with a copy of the earlier tree.',
  );
  const top = outermost(git(folders[0], ['rev-parse', '--show-toplevel'], notRepository).trimEnd());
  const unknown = new UserError(
    `git knows no commit ${JSON.stringify(ref)}`,
    'Fetch it first: CI often clones only one commit.',
  );
  const commit = git(top, ['rev-parse', '--verify', '--end-of-options', `${ref}^{commit}`], unknown).trim();
  const inside = (folder: string): string | undefined => {
    const path = relative(top, realpathSync(folder));
    return path.startsWith('..') || isAbsolute(path) ? undefined : path || '.';
  };

  const scratch = mkdtempSync(join(tmpdir(), 'aldente-base-'));
  const copy = join(scratch, 'tree');
  try {
    const wanted = folders.flatMap((folder) => inside(folder) ?? []).map((path) => join(copy, path));
    for (const path of wanted) mkdirSync(path, { recursive: true });
    const gitDir = git(top, ['rev-parse', '--absolute-git-dir']).trimEnd();
    checkOut({ gitDir, commit, workTree: top, copy }, wanted, join(scratch, 'index'));
    return await use((folder) => {
      const path = inside(folder);
      return path && join(copy, path);
    });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** A tree may itself be in a submodule. The ref is then one of the project in which the command is run. */
function outermost(top: string): string {
  if (isWithin(process.cwd(), top)) return top;
  const parent = git(top, ['rev-parse', '--show-superproject-working-tree']).trimEnd();
  const outer = parent && outermost(parent);
  return outer && isWithin(process.cwd(), outer) ? outer : top;
}

/** Writes what is under the `wanted` paths of the copy, with the submodules there and those that links lead into. */
function checkOut(checkout: Checkout, wanted: readonly string[], index: string): void {
  const { gitDir, commit, workTree, copy } = checkout;
  const cwd = existsSync(join(workTree, '.git')) ? workTree : copy;
  const withIndex = (args: string[], input?: string): string =>
    git(cwd, [`--git-dir=${gitDir}`, `--work-tree=${cwd}`, ...args], undefined, { index, input });
  mkdirSync(copy, { recursive: true });
  withIndex(['read-tree', commit]);
  const entries = parseIndex(withIndex(['ls-files', '--stage', '-z']));
  const isAmong = (paths: readonly string[], { path }: IndexEntry): boolean =>
    paths.some((other) => isWithin(join(copy, path), other) || isWithin(other, join(copy, path)));
  const staged = entries.filter((entry) => isAmong(wanted, entry));
  const links = staged.filter(({ mode }) => mode === SYMLINK_MODE).map(({ path }) => join(copy, path));
  // A link may lead anywhere in the repository.
  const names = (links.length > 0 ? entries : staged).map(({ path }) => `${path}\0`).join('');
  withIndex(['checkout-index', '--force', `--prefix=${copy}/`, '--stdin', '-z'], names);

  // Where git can't make links, it writes plain files.
  const made = links.filter((link) => lstatSync(link).isSymbolicLink());
  const needed = [...wanted, ...made.map((link) => resolve(dirname(link), readlinkSync(link)))];
  for (const entry of entries.filter((each) => each.mode === SUBMODULE_MODE && isAmong(needed, each))) {
    const submodule = submoduleOf(checkout, entry);
    if (submodule) checkOut(submodule, needed, index);
  }
}

/** `undefined` if it was never fetched and has not changed, so that both versions of the tree lack it alike. */
function submoduleOf(parent: Checkout, { sha: commit, path }: IndexEntry): Checkout | undefined {
  const workTree = join(parent.workTree, path);
  // git keeps the repository of a submodule that has been removed.
  const gitDir = [join(workTree, '.git'), join(parent.gitDir, 'modules', path)].find((place) => {
    const args = [`--git-dir=${place}`, `--work-tree=${parent.copy}`, 'cat-file', '--batch-check=%(objecttype)'];
    return existsSync(place) && git(parent.copy, args, undefined, { input: `${commit}\n` }).trim() === 'commit';
  });
  if (gitDir) return { gitDir, commit, workTree, copy: join(parent.copy, path) };
  if (statSync(workTree, { throwIfNoEntry: false })?.isDirectory() && readdirSync(workTree).length === 0) {
    const [now] = parseIndex(git(parent.workTree, ['--literal-pathspecs', 'ls-files', '--stage', '-z', '--', path]));
    if (now?.sha === commit) return undefined;
  }
  throw new UserError(
    `In the base, ${relative('.', workTree)} is a git submodule at commit ${commit}, which has not been fetched`,
    'Fetch that commit in the submodule: CI often clones only one. Or use --base with a copy of the earlier tree.',
  );
}

function parseIndex(listing: string): IndexEntry[] {
  return Array.from(listing.matchAll(/(\d+) (\w+) \d\t([^\0]+)/g), ([, mode = '', sha = '', path = '']) => ({
    mode,
    sha,
    path,
  }));
}

function isWithin(path: string, folder: string): boolean {
  return join(path, sep).startsWith(join(folder, sep));
}

function git(
  cwd: string,
  args: string[],
  refusal?: UserError,
  { index, input }: { index?: string; input?: string | undefined } = {},
): string {
  // Inside a git hook these are relative to another folder.
  const { GIT_DIR: _dir, GIT_WORK_TREE: _tree, GIT_INDEX_FILE: _index, ...env } = process.env;
  try {
    return execFileSync('git', args, {
      cwd,
      input,
      env: { ...env, GIT_INDEX_FILE: index },
      encoding: 'utf8',
      stdio: 'pipe',
      maxBuffer: 2 ** 30,
    });
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw new UserError('--base-ref needs git', 'Install it, or use --base.');
    const detail = messageOf(error).split('\n').slice(1).join(' ').trim();
    throw refusal && !detail.includes('dubious ownership') ? refusal : new UserError(`git failed: ${detail}`);
  }
}
