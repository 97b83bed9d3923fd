import type { Edition2Config } from '../../config/edition2/service.js';
import { keyProblem } from '../../config/key-problem.js';
import type { Node, Path } from '../../config/node.js';
import { child } from '../../config/node.js';
import { asWritten } from '../../config/schema/explain.js';
import type { Problem } from '../../results.js';

/** Where a feature's keys are, and how it reports on them. */
export class KeyScope {
  constructor(
    readonly config: Pick<Edition2Config, 'source'>,
    readonly problems: Problem[],
    /** The warnings of keys that have no effect. Only some of them are shown. */
    readonly ineffectiveKeys: Problem[] = [],
    private readonly prefix: Path = [],
  ) {}

  within(...path: Path): KeyScope {
    return new KeyScope(this.config, this.problems, this.ineffectiveKeys, [...this.prefix, ...path]);
  }

  pathTo(...path: Path): Path {
    return asWritten(this.config.source, [...this.prefix, ...path]);
  }

  node(...path: Path): Node | undefined {
    // Features ask about many keys, and an instance writes few.
    const top = this.prefix[0] ?? path[0];
    if (typeof top === 'string' && !this.config.source.entries.has(top)) return undefined;
    return this.pathTo(...path).reduce<Node | undefined>(child, this.config.source);
  }

  error(path: Path, message: string, fix: string): undefined {
    this.report('error', path, message, fix);
    return undefined;
  }

  warn(path: Path, message: string, fix: string): void {
    this.report('warning', path, message, fix);
  }

  /** Notes that the key does nothing here, if it is written. */
  noEffect(path: Path, why: string): void {
    if (!this.node(...path)) return;
    const message = `this has no effect, since ${why}`;
    this.ineffectiveKeys.push(keyProblem('warning', this.config, this.pathTo(...path), message, 'Remove it.'));
  }

  report(severity: Problem['severity'], path: Path, message: string, fix: string): void {
    this.problems.push(keyProblem(severity, this.config, this.pathTo(...path), message, fix));
  }
}
