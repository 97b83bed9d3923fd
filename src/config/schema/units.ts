// Amounts are plain numbers in a fixed unit. One that is written with a unit is refused, and converted for the message.
import type { Path } from '../node.js';

interface Unit {
  /** The names of the keys that count in it. */
  readonly keys: RegExp;
  /** How a message names it. */
  readonly phrase: string;
  convert(amount: number, suffix: string): number | undefined;
  /** A result is rounded up to a multiple of this. */
  readonly step?: number;
}

const MIB = 2 ** 20;
const CORES = new Map([['m', 0.001]]);
const SECONDS = new Map(Object.entries({ ms: 0.001, s: 1, sec: 1, m: 60, min: 60, h: 3600, d: 86_400 }));

/** `1G` and `1GB` are decimal, as in Kubernetes. `1Gi` is binary, and so are Docker's `1g` and `512m`. */
function bytes(amount: number, suffix: string): number | undefined {
  const [, prefix, binary] = /^([kmgt])(i?)b?$/i.exec(suffix) ?? [];
  if (prefix === undefined) return undefined;
  const base = binary || /^[mgt]b?$/.test(suffix) ? 1024 : 1000;
  return amount * base ** ('kmgt'.indexOf(prefix.toLowerCase()) + 1);
}

function times(amount: number | undefined, factor: number | undefined): number | undefined {
  return amount === undefined || factor === undefined ? undefined : amount * factor;
}

const UNITS: readonly Unit[] = [
  { keys: /^(cpus|cpu_burst_add)$/, phrase: 'in cores', convert: (amount, suffix) => times(amount, CORES.get(suffix)) },
  {
    keys: /^(mem|disk)$/,
    phrase: 'in MiB',
    convert: (amount, suffix) => times(bytes(amount, suffix), 1 / MIB),
    step: 1,
  },
  {
    keys: /^size$/,
    phrase: 'in GiB',
    convert: (amount, suffix) => times(bytes(amount, suffix), 1 / MIB / 1024),
    step: 1 / 1024,
  },
  {
    keys: /[_a-z][sS]econds$|^seconds$|^min_task_uptime$/,
    phrase: 'in seconds',
    convert: (amount, suffix) => times(amount, SECONDS.get(suffix)),
    step: 1,
  },
  { keys: /_ms$/, phrase: 'in milliseconds', convert: (amount, suffix) => times(amount * 1000, SECONDS.get(suffix)) },
  {
    keys: /_factor$|^setpoint$/,
    phrase: 'as a fraction',
    convert: (amount, suffix) => (suffix === '%' ? amount / 100 : undefined),
  },
];

/**
 * What to write in place of `text`, such as `2Gi` or `1m30s`, if that is an amount and the key at `path` has a unit.
 */
export function unitFix(path: Path, text: string): string | undefined {
  const unit = UNITS.find(({ keys }) => keys.test(String(path.at(-1))));
  if (!unit || !/^-?\.?\d/.test(text)) return undefined;
  const exact = convert(unit, text);
  if (exact === undefined) return `Write the amount ${unit.phrase}, with no unit.`;
  const rounded = unit.step ? Math.ceil(exact / unit.step) * unit.step : exact;
  return `Write ${rounded}, which is ${text} ${unit.phrase}${rounded === exact ? '' : ', rounded up'}.`;
}

function convert(unit: Unit, text: string): number | undefined {
  const terms = text.length > 30 ? [] : [...text.matchAll(/(-?\d*\.?\d+) ?([a-z%]+)/gi)];
  if (terms.map(([term]) => term).join('') !== text) return undefined;
  const sum = terms.reduce(
    (total, [, amount, suffix = '']) => total + (unit.convert(Number(amount), suffix) ?? NaN),
    0,
  );
  // The last digits of a double are noise: 9 × 0.001 is 0.009000000000000001.
  return Number.isNaN(sum) ? undefined : Number(sum.toPrecision(15));
}
