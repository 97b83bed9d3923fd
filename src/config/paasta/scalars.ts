// Plain scalars of YAML 1.1, in the dialect of PyYAML 6.
import type { Dialect } from '../problem.js';
import { Float, type Scalar, Timestamp } from './python.js';

const WORDS = new Map<string, Scalar>([
  ['', null],
  ['~', null],
  ...spellings(['null'], null),
  ...spellings(['yes', 'true', 'on'], true),
  ...spellings(['no', 'false', 'off'], false),
]);

const INTEGER = /^[-+]?(?:0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(?::[0-5]?\d)*)$/;
const FLOAT = /^(?:(?:[-+]?\d[\d_]*\.|\.\d)[\d_]*(?:[eE][-+]\d+)?|[-+]?\d[\d_]*(?::[0-5]?\d)+\.[\d_]*)$/;
const SPECIAL_FLOAT = /^(?:[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN))$/;
const DATE = /^\d{4}-\d\d-\d\d$/;
const TIME =
  /^(\d{4})-(\d\d?)-(\d\d?)(?:[Tt]|[ \t]+)(\d\d?)(:\d\d:\d\d)(?:\.(\d*))?(?:[ \t]*(?:(Z)|([-+])(\d\d?)(?::(\d\d))?))?$/;
/** Python itself refuses to read a longer integer. */
const MAX_NUMBER_LENGTH = 4300;

function spellings(words: string[], value: Scalar): [string, Scalar][] {
  return words
    .flatMap((word) => [word, word.toUpperCase(), word.charAt(0).toUpperCase() + word.slice(1)])
    .map((word) => [word, value]);
}

export function resolvePlain(source: string, dialect: Dialect): Scalar {
  const word = WORDS.get(source);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(source) || source.length > MAX_NUMBER_LENGTH) return source;
  if (INTEGER.test(source)) return readInteger(source) ?? source;
  if (FLOAT.test(source) || SPECIAL_FLOAT.test(source)) return float(readFloat(source), dialect);
  return DATE.test(source) ? new Timestamp(source) : (readTime(source) ?? source);
}

/** The value of `!!tag source`, or `undefined` if the tag is unknown or the text doesn't fit it. */
export function resolveTagged(tag: string, source: string, dialect: Dialect): Scalar | undefined {
  const plain = resolvePlain(source, 'python');
  switch (tag) {
    case 'str':
      return source;
    case 'null':
      return null;
    case 'bool':
      return typeof plain === 'boolean' ? plain : undefined;
    case 'int':
      return typeof plain === 'number' || typeof plain === 'bigint' ? plain : undefined;
    case 'float': {
      // PyYAML drops the underscores before it looks for a sign.
      const value = readFloat(dialect === 'python' ? source.replaceAll('_', '') : source);
      return source.trim() === '' || Number.isNaN(value) ? undefined : float(value, dialect);
    }
    case 'timestamp':
      return plain instanceof Timestamp ? plain : undefined;
    default:
      return undefined;
  }
}

export function float(value: number, dialect: Dialect): Scalar {
  return dialect === 'as-typed' && Number.isSafeInteger(value) ? value + 0 : new Float(value);
}

export function readInteger(source: string): number | bigint | undefined {
  if (/^[1-9]\d{0,14}$/.test(source)) return Number(source);
  const digits = source.replace(/^[-+]|_/g, '');
  if (digits === '0x' || digits === '0b' || digits.length > MAX_NUMBER_LENGTH) return undefined;
  const size = digits
    .replace(/^0(?=\d)/, '0o')
    .split(':')
    .reduce((sum, part) => sum * 60n + BigInt(part), 0n);
  const value = source.startsWith('-') ? -size : size;
  return size <= Number.MAX_SAFE_INTEGER ? Number(value) : value;
}

function readFloat(source: string): number {
  const digits = source.replace(/^[-+]|_/g, '').toLowerCase();
  // The parts are summed from the right, as the rounding of a base-60 number depends on the order.
  const parts = digits.split(':').reverse();
  const size = digits === '.inf' ? Infinity : parts.reduce((sum, part, place) => sum + Number(part) * 60 ** place, 0);
  return source.startsWith('-') ? -size : size;
}

function readTime(source: string): Timestamp | undefined {
  const match = TIME.exec(source);
  if (!match) return undefined;
  const [, year, month, day, hour, rest, fraction = '', utc, sign, zoneHour, zoneMinute] = match;
  const pad = (part = '0'): string => part.padStart(2, '0');
  const micros = fraction.slice(0, 6).padEnd(6, '0');
  const minutes = Number(zoneHour ?? 0) * 60 + Number(zoneMinute ?? 0);
  const size = `${pad(String(Math.floor(minutes / 60)))}:${pad(String(minutes % 60))}`;
  const zone = utc || sign ? `${minutes === 0 ? '+' : sign}${size}` : '';
  return new Timestamp(
    `${year}-${pad(month)}-${pad(day)} ${pad(hour)}${rest}${Number(micros) ? `.${micros}` : ''}${zone}`,
  );
}
