// PaaSTA is written in Python, and what Python makes of a value ends up in pods and in the config sha.

/** A number written with a fraction or an exponent. `1.0` and `1` print, and so hash, differently. */
export class Float {
  constructor(readonly value: number) {}

  valueOf(): number {
    return this.value;
  }

  toJSON(): number {
    return this.value;
  }

  /** The shortest digits that read back as the same double, laid out as Python does. */
  toString(): string {
    const { value } = this;
    if (Number.isNaN(value)) return 'nan';
    if (!Number.isFinite(value)) return value > 0 ? 'inf' : '-inf';
    if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
    const size = Math.abs(value);
    if (size < 1e-4 || size >= 1e16) return value.toExponential().replace(/(?<=e[+-])\d$/, '0$&');
    return Number.isInteger(value) ? `${value}.0` : `${value}`;
  }
}

/** A date or a time, kept as the text that Python prints for it. */
export class Timestamp {
  constructor(readonly text: string) {}

  toString(): string {
    return this.text;
  }

  toJSON(): string {
    return this.text;
  }
}

/** A plain `number` that is whole stands for an integer. */
export type Numeric = number | Float;
export type Scalar = null | boolean | string | bigint | Numeric | Timestamp;

/** A sum is an integer only if both terms are. */
export function add(left: Numeric, right: Numeric): Numeric {
  const sum = Number(left) + Number(right);
  return left instanceof Float || right instanceof Float ? new Float(sum) : sum;
}

/** Works like Python's `str()`. */
export function pythonText(value: Scalar): string {
  if (value === null) return 'None';
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return value.toString();
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\n': '\\n', '\r': '\\r', '\t': '\\t', "'": "\\'" };

/** Works like Python's `repr()`, which is how a value reads inside a list or a mapping. */
export function pythonRepr(value: Scalar): string {
  if (typeof value !== 'string') return pythonText(value);
  const quote = value.includes("'") && !value.includes('"') ? '"' : "'";
  const body = value.replace(/[\\'\p{C}\p{Z}]/gu, (character) => {
    if (character === ' ' || (character === "'" && quote === '"')) return character;
    const hex = (character.codePointAt(0) ?? 0).toString(16);
    const [prefix, width] = hex.length <= 2 ? ['x', 2] : hex.length <= 4 ? ['u', 4] : ['U', 8];
    return ESCAPES[character] ?? `\\${prefix}${hex.padStart(width, '0')}`;
  });
  return `${quote}${body}${quote}`;
}

/**
 * Works like Python's `str.format` with named fields. It gives `undefined` for any other placeholder or a stray brace.
 */
export function fillTemplate(template: string, values: Record<string, string>): string | undefined {
  let valid = true;
  const filled = template.replace(/\{\{|\}\}|\{(\w+)(?::[sd]?|!s)?\}|[{}]/g, (match, name: string | undefined) => {
    if (match === '{{' || match === '}}') return match.charAt(0);
    const value = name !== undefined && Object.hasOwn(values, name) ? values[name] : undefined;
    valid &&= value !== undefined;
    return value ?? '';
  });
  return valid ? filled : undefined;
}
