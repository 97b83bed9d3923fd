import { EVENT_ID, type Event, getScalarValue, SCALAR_STYLE, type ScalarEvent } from 'js-yaml';
import type { Problem } from '../../results.js';
import { type Entry, isNull, keyId, type MappingNode, type Node, type ScalarNode } from '../node.js';
import { resolvePlain, resolveTagged } from '../paasta/scalars.js';
import { ConfigError, locate, problemAt, type SourceFile } from '../problem.js';
import { resolveAsKubectl } from './kubectl-scalars.js';
import { CHARACTERS_PER_VALUE, MAX_DEPTH, MAX_PROBLEMS, MAX_VALUES, TOO_DEEP, TOO_MANY_VALUES } from './limits.js';
import { checkAsPyYaml } from './pyyaml-checks.js';
import { pyYamlText } from './pyyaml-text.js';
import { readEvents } from './yaml-events.js';

interface Anchored {
  readonly node: Node;
  readonly values: number;
  readonly height: number;
}

export function parseYaml(source: SourceFile, warnings: Problem[]): Node | undefined {
  const [first, second] = parseYamlStream(source, warnings);
  if (second) throw ConfigError.at(second, 'a second YAML document starts here', 'Remove the "---" line above it.');
  return first;
}

/** The documents of a file that may have several. Empty ones are left out. */
export function parseYamlStream(source: SourceFile, warnings: Problem[]): Node[] {
  const { file, events } = readEvents(source);
  if (file.dialect === 'python') checkAsPyYaml(file, events, warnings);
  return new Composer(file, events, warnings).documents();
}

/** Turns parser events into nodes. An alias shares its node, but counts in full towards the limits. */
class Composer {
  private readonly anchors = new Map<string, Anchored>();
  private readonly mergeKeys = new Set<Node>();
  private position = 0;
  private offset = 0;
  private values = 0;
  private deepest = 0;

  constructor(
    private readonly file: SourceFile,
    private readonly events: readonly Event[],
    private readonly warnings: Problem[],
  ) {}

  documents(): Node[] {
    const found: Node[] = [];
    while (this.events[this.position++]?.type === EVENT_ID.DOCUMENT) {
      const node = this.node(1);
      this.position++;
      if (!isNull(node)) found.push(node);
    }
    return found;
  }

  private node(depth: number): Node {
    const event = this.events[this.position++];
    if (!event || event.type === EVENT_ID.DOCUMENT || event.type === EVENT_ID.POP) {
      throw this.error('not valid YAML: a value is missing', 'Check the indentation here.');
    }
    const anchor = event.anchorStart < 0 ? undefined : this.file.text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS) return this.alias(anchor ?? '', event.anchorStart - 1, depth);

    const before = { values: this.values, deepest: this.deepest };
    this.deepest = 0;
    const tag = this.file.text.slice(event.tagStart, event.tagEnd);
    let node: Node;
    if (event.type === EVENT_ID.SCALAR) {
      node = this.scalar(event, tag);
      this.count(1 + Math.floor(node.source.length / CHARACTERS_PER_VALUE), depth);
    } else {
      this.offset = event.start;
      this.count(1, depth);
      if (tag && tag !== '!!map' && tag !== '!!seq') throw this.error(`the tag ${tag} is not supported`, 'Remove it.');
      node = event.type === EVENT_ID.MAPPING ? this.mapping(depth) : this.list(depth);
    }
    if (anchor) this.anchors.set(anchor, { node, values: this.values - before.values, height: this.deepest - depth });
    this.deepest = Math.max(this.deepest, before.deepest);
    return node;
  }

  private alias(name: string, offset: number, depth: number): Node {
    this.offset = offset;
    const anchored = this.anchors.get(name);
    if (!anchored) throw this.error(`*${name} refers to no complete anchor`, `Define &${name} earlier in this file.`);
    this.count(anchored.values, depth + anchored.height);
    return anchored.node;
  }

  private scalar(event: ScalarEvent, tag: string): ScalarNode {
    const { file } = this;
    const plain = event.style === SCALAR_STYLE.PLAIN;
    const quoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
    // A value that isn't written has no offset, and takes that of its key.
    if (event.valueStart >= 0) this.offset = event.valueStart - (quoted ? 1 : 0);
    const source = (file.dialect === 'python' ? pyYamlText : getScalarValue)(file.text, event);
    const untagged = !plain
      ? source
      : file.dialect === 'kubectl'
        ? resolveAsKubectl(source)
        : resolvePlain(source, file.dialect);
    const value = tag ? resolveTagged(tag.replace(/^!!/, ''), source, file.dialect) : untagged;
    if (value === undefined)
      throw this.error(`this value cannot be read as ${tag}`, 'Remove the tag, or quote it all.');
    const node: ScalarNode = { kind: 'scalar', value, source, file, offset: this.offset };
    if (plain && source === '<<' && !tag) this.mergeKeys.add(node);
    return node;
  }

  private list(depth: number): Node {
    const { file, offset } = this;
    const items: Node[] = [];
    while (!this.atEnd()) items.push(this.node(depth + 1));
    return { kind: 'list', items, file, offset };
  }

  private mapping(depth: number): MappingNode {
    const { file, offset } = this;
    const own = new Map<string, Entry>();
    const merged: MappingNode[] = [];
    while (!this.atEnd()) {
      const [key, value] = [this.node(depth + 1), this.node(depth + 1)];
      if (key.kind !== 'scalar') {
        throw ConfigError.at(key, `a ${key.kind} is used as a key`, 'Quote the value if it starts with { or [.');
      }
      if (this.file.dialect !== 'python') assertPlainIndentation(key);
      if (this.mergeKeys.has(key)) {
        for (const source of mergeSources(value)) merged.push(source);
        continue;
      }
      const earlier = own.get(keyId(key));
      if (earlier && this.warnings.length < MAX_PROBLEMS) this.warnOfRepeat(key, earlier.key);
      own.set(keyId(key), { key: earlier?.key ?? key, value });
    }
    // Wherever `<<` stands, its pairs come first and the mapping's own win.
    const entries = merged.length ? new Map([...merged.flatMap((source) => [...source.entries]), ...own]) : own;
    return { kind: 'mapping', entries, file, offset };
  }

  private warnOfRepeat(key: ScalarNode, earlier: ScalarNode): void {
    const message = `${key.source} is also set on line ${locate(earlier).line}, and only this later value counts`;
    this.warnings.push(problemAt('warning', key, message, 'Remove one of the two.'));
  }

  private atEnd(): boolean {
    const ended = this.events[this.position]?.type === EVENT_ID.POP;
    if (ended) this.position++;
    return ended;
  }

  private count(values: number, depth: number): void {
    this.values += values;
    this.deepest = Math.max(this.deepest, depth);
    if (depth > MAX_DEPTH) throw this.error(...TOO_DEEP);
    if (this.values > MAX_VALUES) throw this.error(...TOO_MANY_VALUES);
  }

  private error(message: string, fix: string): ConfigError {
    return ConfigError.at({ file: this.file, offset: this.offset }, message, fix);
  }
}

/** YAML takes the spaces that come with text from a web page for a part of the key. */
function assertPlainIndentation(key: ScalarNode): void {
  const code = key.file.text.charCodeAt(key.offset);
  if (code < 0xa0 || !/^[\p{Zs}\u200b]/u.test(key.source)) return;
  const space = code === 0xa0 ? 'a no-break space' : 'a special space';
  const message = `this line is indented with ${space} (U+${code.toString(16).toUpperCase().padStart(4, '0')})`;
  throw ConfigError.at(key, message, 'Replace each one in the file with a plain space.');
}

/** The mappings are given weakest first: in `<<: [*a, *b]`, `a` wins. */
function mergeSources(value: Node): MappingNode[] {
  return (value.kind === 'list' ? value.items.toReversed() : [value]).map((source) => {
    if (source.kind === 'mapping') return source;
    throw ConfigError.at(source, '<< can only merge mappings', 'Give it an alias of a mapping, or a list of them.');
  });
}
