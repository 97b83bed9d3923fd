import { remembering } from '../values.js';

const QUANTITY = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
const DECIMAL_SUFFIXES = 'num kMGTPE';

/**
 * A Kubernetes quantity in units of 10^-`scale`, rounded up as the API server does: to thousandths for a container's
 * resources, and to billionths elsewhere. It gives `undefined` for anything else.
 */
export function parseQuantity(value: unknown, scale: 3 | 9): bigint | undefined {
  return PARSERS[scale](String(value));
}

const PARSERS = { 3: remembering((text) => amountOf(text, 3)), 9: remembering((text) => amountOf(text, 9)) };

function amountOf(text: string, scale: number): bigint | undefined {
  const match = QUANTITY.exec(text.trim());
  if (!match) return undefined;
  const [, sign, whole, fraction = '', binary, decimal, written] = match;
  const exponent =
    scale - fraction.length + (decimal ? 3 * (DECIMAL_SUFFIXES.indexOf(decimal) - 3) : Number(written ?? 0));
  const digits = BigInt(`${whole}${fraction}`) * 1024n ** BigInt(binary ? 'KMGTPE'.indexOf(binary) + 1 : 0);
  const power = 10n ** BigInt(Math.abs(exponent));
  const size = exponent >= 0 ? digits * power : (digits + power - 1n) / power;
  return sign === '-' ? -size : size;
}

export function isQuantity(value: unknown): boolean {
  return QUANTITY.test(String(value).trim());
}

/** One spelling for all the ways to write an amount, such as `4Gi` for `4096Mi`. Other values stay as they are. */
export function canonicalQuantity(value: unknown): unknown {
  const nanos = parseQuantity(value, 9);
  if (nanos === undefined) return value;
  if (nanos % 10n ** 6n !== 0n) return `${nanos}n`;
  if (nanos % 10n ** 9n !== 0n) return `${nanos / 10n ** 6n}m`;
  const whole = nanos / 10n ** 9n;
  const power = [4, 3, 2, 1].find((exponent) => whole !== 0n && whole % 1024n ** BigInt(exponent) === 0n);
  return power ? `${whole / 1024n ** BigInt(power)}${'KMGT'[power - 1]}i` : String(whole);
}
