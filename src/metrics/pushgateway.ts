import { unescape as percentDecode } from 'node:querystring';
import { UserError, whyFetchFailed } from '../errors.js';
import { httpUrl } from '../values.js';
import { CONTENT_TYPE } from './metrics.js';

const TIMEOUT_MS = 5000;

/** A POST replaces only the metrics that it names, so one that is left out keeps its value. */
export async function push(address: string, group: Readonly<Record<string, string>>, text: string): Promise<void> {
  const { origin, pathname, username, password } = parseAddress(address);
  const key = Object.entries({ job: 'aldente', ...group }).map(([name, value]) =>
    // A slash can't be escaped in a path.
    /^\w[\w.-]*$/.test(value) ? `${name}/${value}` : `${name}@base64/${Buffer.from(value).toString('base64url')}`,
  );
  const login = Buffer.from(percentDecode(`${username}:${password}`)).toString('base64');
  const failure = (cause: string): UserError =>
    new UserError(`Could not push the metrics to ${origin}: ${cause}`, 'Check --pushgateway, and that it is up.');

  const response = await fetch(`${origin}${pathname.replace(/\/+$/, '')}/metrics/${key.join('/')}`, {
    method: 'POST',
    headers: { 'content-type': CONTENT_TYPE, ...((username || password) && { authorization: `Basic ${login}` }) },
    body: text,
    // Following one would turn the POST into a GET, which succeeds.
    redirect: 'manual',
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch((error: unknown) => {
    throw failure(whyFetchFailed(error, TIMEOUT_MS));
  });
  await response.body?.cancel();
  if (!response.ok) throw failure(`it answered ${response.status}`);
}

function parseAddress(address: string): URL {
  const url = httpUrl(address);
  // An @ after the host means that part of a password was taken for the host.
  if (url && !`${url.pathname}${url.search}${url.hash}`.includes('@')) return url;
  throw new UserError(
    'Could not push the metrics: --pushgateway is not an http or https URL',
    'Write it like http://pushgateway:9091, and percent-encode a password.',
  );
}
