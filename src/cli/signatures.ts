import { parseMapping, readText } from '../config/folder.js';
import { parseValue } from '../config/schema/parse.js';
import * as t from '../config/schema/types.js';
import type { Invocation } from './define.js';
import { parseFlags, text } from './options.js';

export function readSignaturesFile(invocation: Invocation): Record<string, string> | undefined {
  const { signatures: path } = parseFlags(invocation, { signatures: text });
  if (path === undefined) return undefined;
  const file = parseMapping({ path, text: readText(path), dialect: 'python' }, []);
  return Object.fromEntries(Array.from(file.entries.keys(), (name) => [name, parseValue(t.string, file, name)]));
}
