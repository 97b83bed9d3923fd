import { type FSWatcher, statSync, watch } from 'node:fs';
import { isContent } from '../config/disk.js';
import { currentVersion, type Folder } from '../config/folder.js';
import { collectProblems } from '../config/problem.js';
import { codeOf, messageOf } from '../errors.js';

const SWAP_POLL_MS = 250;
/** A change in a folder deeper than this waits for the resync. */
const DEEPEST_WATCH = 5;

export interface TreeWatchHooks {
  /** An entry of the root, or `undefined` if anything may have changed. */
  onTouch(name: string | undefined): void;
  onWarning(message: string): void;
}

/** What may have changed in the tree. It only ever hints: the resync finds whatever it misses. */
export class TreeWatch {
  private readonly watchers = new Map<string, { readonly identity: string; readonly handles: FSWatcher[] }>();
  private readonly poll: NodeJS.Timeout;
  private warned = false;

  constructor(
    private readonly roots: readonly string[],
    private readonly hooks: TreeWatchHooks,
  ) {
    this.watchRoots();
    // A link that is swapped may be anywhere on the path, where no watch of ours would see it.
    this.poll = setInterval(() => this.watchRoots() && hooks.onTouch(undefined), SWAP_POLL_MS);
  }

  watchService(root: Folder, name: string): void {
    this.arm(
      name,
      foldersOf(root, name).map(({ realPath }) => realPath),
      () => this.hooks.onTouch(name),
    );
  }

  close(): void {
    clearInterval(this.poll);
    for (const key of this.watchers.keys()) this.arm(key, [], () => {});
  }

  private watchRoots(): boolean {
    const paths = this.roots.flatMap((root) => attempt(() => currentVersion(root)) ?? []);
    return this.arm('/', paths, (name) => this.hooks.onTouch(name ?? undefined));
  }

  /** Watches these folders under `key`, in place of the last. It says whether they are other folders than before. */
  private arm(key: string, paths: readonly string[], listener: (name: string | null) => void): boolean {
    // A folder that is made anew may get its predecessor's inode, but not its time of birth.
    const identityOf = (path: string): string => {
      const stats = attempt(() => statSync(path));
      return `${path}:${stats?.ino}:${stats?.birthtimeMs}`;
    };
    const identity = paths.map(identityOf).join();
    const last = this.watchers.get(key);
    if ((last?.identity ?? '') === identity) return false;
    const handles = paths.flatMap((path) => this.open(path, listener) ?? []);
    for (const handle of last?.handles ?? []) handle.close();
    if (paths.length > 0) this.watchers.set(key, { identity, handles });
    else this.watchers.delete(key);
    return true;
  }

  private open(path: string, listener: (name: string | null) => void): FSWatcher | undefined {
    try {
      return watch(path, (_event, name) => listener(name)).on('error', () => listener(null));
    } catch (error) {
      if (this.warned || codeOf(error) === 'ENOENT') return undefined;
      this.warned = true;
      this.hooks.onWarning(
        `Some changes to the tree will wait for the resync: ${messageOf(error)}. Raise fs.inotify.max_user_watches.`,
      );
      return undefined;
    }
  }
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** A service's folder and those in it, since config files and manifests may be anywhere there. */
function foldersOf(parent: Folder, name: string, depth = 0): Folder[] {
  const folder = depth > DEEPEST_WATCH ? undefined : collectProblems([], () => parent.folder(name));
  const inner = folder?.names.filter((entry) => isContent(entry) && !/\.(ya?ml|json)$/.test(entry)) ?? [];
  return folder ? [folder, ...inner.flatMap((entry) => foldersOf(folder, entry, depth + 1))] : [];
}
