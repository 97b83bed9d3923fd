import { execFile } from 'node:child_process';
import { userInfo } from 'node:os';
import { promisify } from 'node:util';
import { without } from '../../values.js';
import { Commit } from '../revisions/history.js';

// What git says about the tree, and who is deploying it.

/** A CI job or git-sync may have cloned as another user. Nothing that the repository configures is run. */
const GIT = [
  '-c',
  'safe.directory=*',
  '-c',
  'core.fsmonitor=false',
  '-c',
  'log.showSignature=false',
  '--no-optional-locks',
];
const LONGEST_SUBJECT = 200;

/** `undefined` if git fails, or isn't there. */
async function git(folder: string, ...args: string[]): Promise<string | undefined> {
  // A git hook sets these for its own repository, which need not be the tree's.
  const env = { ...without(process.env, 'GIT_DIR', 'GIT_WORK_TREE', 'GIT_INDEX_FILE'), GIT_NO_LAZY_FETCH: '1' };
  const run = promisify(execFile)('git', [...GIT, '-C', folder, ...args], { env, timeout: 30_000, maxBuffer: 2 ** 26 });
  return run.then(
    ({ stdout }) => stdout,
    () => undefined,
  );
}

/** The commit that a folder has checked out. It asks git at most once for each thing. */
export class Checkout {
  private head: Promise<Commit | undefined> | undefined;
  private withState: Promise<Commit | undefined> | undefined;

  constructor(private readonly folder: string) {}

  /** `undefined` outside git, and for a folder of which the repository around it tracks nothing. */
  commit(): Promise<Commit | undefined> {
    this.withState ??= this.readHead().then(async (commit) => {
      const changes = commit && (await git(this.folder, 'status', '--porcelain', '--', '.'));
      return commit && changes ? { ...commit, dirty: true } : commit;
    });
    return this.withState;
  }

  /** Our own commit, if it is an ancestor of `theirs`, or where the clone can't tell, if it was made earlier. */
  async ifOlderThan(theirs: Pick<Commit, 'sha' | 'time'>): Promise<Commit | undefined> {
    const ours = await this.readHead();
    if (!ours || ours.sha === theirs.sha) return undefined;
    const base = (await git(this.folder, 'merge-base', ours.sha, theirs.sha))?.trim();
    const isOlder = base ? base === ours.sha : Date.parse(ours.time) < Date.parse(theirs.time);
    return isOlder ? ours : undefined;
  }

  private readHead(): Promise<Commit | undefined> {
    this.head ??= Promise.all([
      git(this.folder, 'log', '-1', '--format=%H%n%ct%n%an%n%s'),
      git(this.folder, 'rev-parse', '--verify', '--quiet', 'HEAD:./'),
    ]).then(([log, tracked]) => {
      if (!log || !tracked) return undefined;
      const [sha, seconds, author, subject] = log.split('\n');
      const time = new Date(Number(seconds) * 1000 || 0).toISOString();
      return Commit.safeParse({ sha, time, author, subject: subject?.slice(0, LONGEST_SUBJECT) }).data;
    });
    return this.head;
  }
}

const ACTOR_VARIABLES = [
  'GITHUB_TRIGGERING_ACTOR',
  'GITHUB_ACTOR',
  'GITLAB_USER_LOGIN',
  'BUILDKITE_BUILD_CREATOR',
  'CIRCLE_USERNAME',
  'BUILD_REQUESTEDFOR',
  'BUILD_USER_ID',
  'DRONE_BUILD_TRIGGER',
];

/** `author` is the commit's, for a run that no person started. */
export function whoDeploys(by: string | undefined, author?: string): string {
  return by || ACTOR_VARIABLES.map((name) => process.env[name]).find(Boolean) || author || userName();
}

export function userName(): string {
  try {
    return process.env.SUDO_USER || process.env.USER || userInfo().username;
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return 'unknown';
  }
}
