import type { Fields } from '../../../values.js';
import { unlessEmpty } from '../../../values.js';
import { defined } from '../../objects.js';

/** Ways to say one thing with short keys, the shortest first. The renderer decides which of them, if any, is right. */
export type Proposal = readonly Fields[];

/** A proposal with one way, or with none if no key has a value. */
export function only(keys: Fields): Proposal {
  return unlessEmpty(defined(keys)) ? [defined(keys)] : [];
}

/** `8080` or `53/udp`. */
export function withProtocol(port: unknown, protocol: unknown): unknown {
  return typeof protocol === 'string' ? `${port}/${protocol.toLowerCase()}` : port;
}

/** A proposal for each key that has a value, so that one which doesn't fit spoils no other. */
export function each(keys: Fields): Proposal[] {
  return Object.entries(defined(keys)).map(([key, value]) => [{ [key]: value }]);
}
