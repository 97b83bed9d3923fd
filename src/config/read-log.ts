import { contentAt, whetherWithin } from './disk.js';

// Notes what was read from the disk, so that it can be asked later whether those files have changed.

let current: ReadLog | undefined;

export class ReadLog {
  /**
   * Contents are keyed by path. A folder's path ends in a slash, and its content is its entries' names. A path that
   * could not be read has `undefined`.
   */
  readonly contents = new Map<string, string | undefined>();

  /** Runs `read`, which must be synchronous, and logs every file and folder that it opens. */
  static of<T>(read: () => T): { value: T; log: ReadLog } {
    const outer = current;
    const log = new ReadLog();
    current = log;
    try {
      return { value: read(), log };
    } finally {
      current = outer;
    }
  }

  static note(path: string, content: string | undefined): void {
    current?.contents.set(path, content);
  }

  /** A link may come to lead out of the folder, to the very same bytes. */
  static noteWhetherWithin(folder: string, path: string): void {
    const question = whetherWithin(folder, path);
    current?.contents.set(question, contentAt(question));
  }

  /** Whether everything still has the content that was read. */
  isCurrent(): boolean {
    for (const [path, content] of this.contents) if (contentAt(path) !== content) return false;
    return true;
  }

  /** Whether something that had content is now missing or empty. */
  hasLostFile(): boolean {
    for (const [path, content] of this.contents) if (content?.trim() && !contentAt(path)?.trim()) return true;
    return false;
  }
}
