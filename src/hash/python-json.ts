import { Float } from '../config/paasta/python.js';
import { byCodePoint, isRecord } from '../values.js';

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

/** The text of Python's `json.dumps(value, sort_keys=True)`. */
export function pythonJson(value: unknown): string {
  if (typeof value === 'string') return quote(value);
  if (value === undefined || value === null) return 'null';
  if (value instanceof Float) return Number.isFinite(value.value) ? value.toString() : String(value.value);
  if (Array.isArray(value)) return `[${value.map(pythonJson).join(', ')}]`;
  if (!isRecord(value)) return String(value);
  let text = '';
  for (const key of sortedKeys(value)) {
    if (value[key] !== undefined) text += `${text && ', '}${quote(key)}: ${pythonJson(value[key])}`;
  }
  return `{${text}}`;
}

/** The built-in order is much quicker, and the same until a key has a surrogate. */
function sortedKeys(value: object): string[] {
  const keys = Object.keys(value);
  return keys.some((key) => /[\ud800-\udfff]/.test(key)) ? keys.sort(byCodePoint) : keys.sort();
}

function quote(text: string): string {
  if (NEEDS_NO_ESCAPE.test(text)) return `"${text}"`;
  return JSON.stringify(text).replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);
}
