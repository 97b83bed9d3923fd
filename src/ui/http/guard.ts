import { hash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { isIP } from 'node:net';
import { HttpError } from '../routes/request.js';

export interface Access {
  /** Without one, anyone who can connect may read. */
  readonly token: string | undefined;
  /** The names by which the server is reached, besides `localhost`. */
  readonly hosts: readonly string[];
}

export const SAFE_HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'cache-control': 'no-store',
  allow: 'GET, HEAD',
};

const HOST = /^(?:\[([\da-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?$/;
const LOOPBACK = /^(::1|(::ffff:)?127\.[\d.]+)$/;

/** A stranger's page can point a name of its own at this server, and would then count as the same origin. It can't with an address. */
export function assertKnownHost({ headers, socket }: IncomingMessage, { hosts }: Access): void {
  const name = hostIn(headers.host ?? '');
  const isOwnAddress = isIP(name) !== 0 && (LOOPBACK.test(name) || !LOOPBACK.test(socket.localAddress ?? ''));
  if (name === 'localhost' || isOwnAddress || (name !== '' && hosts.some((host) => hostIn(host) === name))) return;
  throw new HttpError(403, 'This server is not known by that host name', 'If it should be, give it to --allow-host.');
}

export function assertToken({ headers }: IncomingMessage, query: URLSearchParams, { token }: Access): void {
  if (token === undefined) return;
  const digestOf = (text: string): Buffer => hash('sha256', text, 'buffer');
  const offered = [/^bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1], query.get('token')];
  if (offered.some((text) => text && timingSafeEqual(digestOf(text), digestOf(token)))) return;
  throw new HttpError(
    401,
    'The token is missing or wrong',
    'Open the link that was printed, or send "Authorization: Bearer TOKEN".',
  );
}

/** Empty for what is not a host, with or without a port. */
export function hostIn(authority: string): string {
  const [, bracketed, plain] = HOST.exec(authority.toLowerCase()) ?? [];
  return bracketed ?? plain ?? '';
}
