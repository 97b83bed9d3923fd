// A YAML or JSON file that is being edited. Every byte outside the edits stays as it is.

import { existsSync, readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { dump } from 'js-yaml';
import { decode } from '../../config/parse/decode.js';
import { UserError } from '../../errors.js';
import type { Pair, Position, Syntax } from './yaml-syntax.js';
import { pairsAlong, syntaxOf } from './yaml-syntax.js';

const LINE_END = /\r\n?|\n/g;
const DOUBLE_QUOTED = /^"(?:[^"\\]|\\[\s\S])*"/;

/** Text is quoted only where YAML would take it for something else, as it would `1.10` or `no`. */
function asYaml(text: string): string {
  return dump(text, { lineWidth: -1 }).trimEnd();
}

export class ConfigFile {
  /** It is `undefined` for a file that doesn't exist yet. */
  private readonly original: Buffer | undefined;
  private readonly byteOrder: 'little' | 'big' | undefined;
  private readonly hasMark: boolean;
  /** With the file's own line ends, and no byte-order mark. */
  private text: string;

  constructor(readonly path: string) {
    this.original = this.readBytes();
    const bytes = this.original ?? Buffer.alloc(0);
    this.byteOrder = ({ fffe: 'little', feff: 'big' } as const)[bytes.toString('hex', 0, 2)];
    // The reader's decoder refuses what isn't text, but it also changes the line ends.
    decode(bytes, path);
    const encoding = this.byteOrder ? `utf-16${this.byteOrder === 'big' ? 'be' : 'le'}` : 'utf-8';
    const text = new TextDecoder(encoding, { ignoreBOM: true }).decode(bytes);
    this.hasMark = text.startsWith('\uFEFF');
    this.text = text.slice(this.hasMark ? 1 : 0);
  }

  get bytes(): Buffer {
    const bytes = Buffer.from(`${this.hasMark ? '\uFEFF' : ''}${this.text}`, this.byteOrder ? 'utf16le' : 'utf8');
    return this.byteOrder === 'big' ? bytes.swap16() : bytes;
  }

  get isEdited(): boolean {
    return !this.bytes.equals(this.original ?? Buffer.alloc(0));
  }

  assertUnchangedOnDisk(): void {
    if (!isDeepStrictEqual(this.readBytes(), this.original))
      throw new UserError(`${this.path} was changed by another program just now`, 'Run the command again.');
  }

  /** Replaces the scalar that begins at `position` and reads as `old`. It keeps its quotes. */
  replace(position: Position, old: string, value: string): void {
    const start = this.offsetOf(position);
    const rest = this.text.slice(start);
    const [quoted] = DOUBLE_QUOTED.exec(rest) ?? [];
    const [lead = ''] = /^['\s]*/.exec(rest) ?? [];
    if (quoted) this.splice(start, quoted.length, JSON.stringify(value));
    else if (rest.startsWith(old.trim(), lead.length))
      this.splice(start + lead.length, old.trim().length, lead ? value : asYaml(value));
    else throw this.cannotEdit(position);
  }

  /** Whether `path` begins with a key of this file, and no alias refers to anything on the way down it. */
  hasPrivatePlace(path: readonly string[]): boolean {
    const pairs = pairsAlong(this.syntax(), path);
    return pairs.length > 0 && !pairs.some(({ value }) => value.isAliased);
  }

  /** Sets the value at `path`, and adds the mappings on the way there that the file lacks. */
  set(path: readonly string[], value: string): void {
    const root = this.syntax();
    const pairs = pairsAlong(root, path);
    const last = pairs.at(-1);
    const missing = path.slice(pairs.length);
    const { kind, at, text, pairs: [first] = [] } = last?.value ?? root ?? {};
    const inline = (keys: readonly string[]): string =>
      keys.reduceRight(
        (inner, key, index) => `${asYaml(key)}: ${index === keys.length - 1 ? inner : `{${inner}}`}`,
        asYaml(value),
      );

    if (!last && kind !== 'flow') this.append(root, path, value);
    else if (!at || text === undefined) throw this.cannotEdit(last?.key.at);
    else if (kind === 'alias')
      this.splice(
        this.offsetOf(at),
        text.length,
        missing.length > 0 ? `{<<: ${text}, ${inline(missing)}}` : asYaml(value),
      );
    else if (kind === 'scalar' && missing.length === 0) this.replace(at, text, value);
    else if (kind === 'flow') this.insertInFlow(at, first, inline(missing));
    else if (kind === 'block' && last?.key.at) {
      // The line goes right under its parent, so that a comment stays with the key that it is about.
      const start = this.offsetOf({ line: last.key.at.line + 1, column: 1 });
      this.splice(
        start,
        0,
        this.asLines(missing, value, this.indentOf(at), this.indentOf(at) - this.indentOf(last.key.at)),
      );
    } else throw this.cannotEdit(at);
  }

  startWith(line: string): void {
    if (this.text === '') this.text = `${line}\n`;
  }

  private insertInFlow(brace: Position, first: Pair | undefined, pair: string): void {
    const start = this.offsetOf(brace) + 1;
    const [space = ''] = /^\s*/.exec(this.text.slice(start)) ?? [];
    this.splice(start, 0, first ? `${space}${pair},${space ? '' : ' '}` : pair);
  }

  private append(root: Syntax | undefined, path: readonly string[], value: string): void {
    const indent = root?.at ? this.indentOf(root.at) : 0;
    const nested = root?.pairs.find((pair) => pair.value.kind === 'block')?.value.at;
    const lines = this.asLines(path, value, indent, nested ? this.indentOf(nested) - indent : 2);
    // A line of "..." ends the document.
    const end = /^\.\.\.(?=\s|$)/m.exec(this.text)?.index ?? this.text.length;
    const isLineStart = end === 0 || /[\r\n]/.test(this.text.charAt(end - 1));
    this.splice(end, 0, `${isLineStart ? '' : this.lineEnd}${lines}`);
  }

  private asLines(keys: readonly string[], value: string, indent: number, step: number): string {
    const lines = keys.map((key, depth) => `${' '.repeat(indent + depth * step)}${asYaml(key)}:`);
    return `${lines.join(this.lineEnd)} ${asYaml(value)}${this.lineEnd}`;
  }

  private get lineEnd(): string {
    return this.text.match(LINE_END)?.[0] ?? '\n';
  }

  private indentOf({ line }: Position): number {
    return this.text.slice(this.offsetOf({ line, column: 1 })).search(/[^ ]/);
  }

  private offsetOf({ line, column }: Position): number {
    const starts = [0, ...Array.from(this.text.matchAll(LINE_END), ({ index, 0: end }) => index + end.length)];
    return (starts[line - 1] ?? this.text.length) + column - 1;
  }

  private splice(start: number, length: number, text: string): void {
    this.text = `${this.text.slice(0, start)}${text}${this.text.slice(start + length)}`;
  }

  syntax(): Syntax | undefined {
    return syntaxOf(this.path, this.text.replace(LINE_END, '\n'));
  }

  private readBytes(): Buffer | undefined {
    return existsSync(this.path) ? readFileSync(this.path) : undefined;
  }

  private cannotEdit(position: Position | undefined): UserError {
    return new UserError(
      `${this.path}:${position?.line ?? 1}: this is written in a way that can't be edited`,
      'Write it as "image: NAME" on one line.',
    );
  }
}
