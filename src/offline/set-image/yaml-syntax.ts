// Where things stand in a YAML file. Unlike the reader's nodes, this keeps each alias where it is written.

import { COLLECTION_STYLE, EVENT_ID, getScalarValue, SCALAR_STYLE } from 'js-yaml';
import { readEvents } from '../../config/parse/yaml-events.js';
import { locate } from '../../config/problem.js';

export interface Position {
  readonly line: number;
  readonly column: number;
}

export interface Syntax {
  readonly kind: 'scalar' | 'alias' | 'list' | 'block' | 'flow';
  /** Where it begins, after any anchor or tag. A value that is left out is nowhere. */
  readonly at: Position | undefined;
  /** A scalar's text, or an alias with its `*`. */
  readonly text: string;
  readonly isAliased: boolean;
  readonly pairs: readonly Pair[];
}

export interface Pair {
  readonly key: Syntax;
  readonly value: Syntax;
}

/** `text` has `\n` for its line ends. It gives `undefined` for a file with no document. */
export function syntaxOf(path: string, text: string): Syntax | undefined {
  const { file, events } = readEvents({ path, text, dialect: 'as-typed' });
  const aliased = new Set(
    events.flatMap((event) =>
      event.type === EVENT_ID.ALIAS ? file.text.slice(event.anchorStart, event.anchorEnd) : [],
    ),
  );
  const at = (offset: number): Position => locate({ file, offset });
  let next = 1;

  /** `undefined` at the end of a collection. */
  const read = (): Syntax | undefined => {
    const event = events[next++];
    if (!event || event.type === EVENT_ID.POP || event.type === EVENT_ID.DOCUMENT) return undefined;
    const anchor = file.text.slice(event.anchorStart, event.anchorEnd);
    if (event.type === EVENT_ID.ALIAS)
      return { kind: 'alias', at: at(event.anchorStart - 1), text: `*${anchor}`, isAliased: false, pairs: [] };
    const isAliased = aliased.has(anchor);
    if (event.type === EVENT_ID.SCALAR) {
      const isQuoted = event.style === SCALAR_STYLE.SINGLE_QUOTED || event.style === SCALAR_STYLE.DOUBLE_QUOTED;
      const start = event.valueStart < 0 ? undefined : at(event.valueStart - (isQuoted ? 1 : 0));
      return { kind: 'scalar', at: start, text: getScalarValue(file.text, event), isAliased, pairs: [] };
    }
    const items: Syntax[] = [];
    for (let item = read(); item; item = read()) items.push(item);
    const collection = { at: at(event.start), text: '', isAliased };
    if (event.type !== EVENT_ID.MAPPING) return { ...collection, kind: 'list', pairs: [] };
    const pairs = items.flatMap((key, index) => {
      const value = items[index + 1];
      return index % 2 === 0 && value ? { key, value } : [];
    });
    return { ...collection, kind: event.style === COLLECTION_STYLE.FLOW ? 'flow' : 'block', pairs };
  };
  const root = read();
  return root?.at && root;
}

/** The pairs on the way down `path`, as far as the file writes them out. Of a repeated key, the last one counts. */
export function pairsAlong(syntax: Syntax | undefined, [name, ...rest]: readonly string[]): Pair[] {
  const pair = syntax?.pairs.findLast(({ key }) => key.kind === 'scalar' && key.text === name);
  return pair ? [pair, ...pairsAlong(pair.value, rest)] : [];
}
