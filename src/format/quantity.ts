const QUANTITY = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:([KMGTPE])i|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
const DECIMAL_SUFFIXES = 'num kMGTPE';

/**
 * A Kubernetes quantity in units of 10^-`scale`, rounded up as the API server does: to thousandths for a container's
 * resources, and to billionths elsewhere. Gives `undefined` for anything else.
 */
export function parseQuantity(value: unknown, scale: 3 | 9): bigint | undefined {
  const match = QUANTITY.exec(String(value).trim());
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
