// Makes one GET to a proxy or a kubelet, bounded in time and size.

import { get as getHttp, type IncomingMessage } from 'node:http';
import { get as getHttps } from 'node:https';
import { codeOf, messageOf, UserError } from '../../errors.js';
import { describeSpan } from '../../values.js';

const MOST_MEBIBYTES = 64;

/** Follows no redirect. An error has only the URL's host, as the rest may hold a password. */
export async function download<T>(url: URL, timeoutMs: number, parse: (body: string) => T): Promise<T> {
  const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
  const get = url.protocol === 'https:' ? getHttps : getHttp;
  const body = await new Promise<IncomingMessage>((resolve, reject) => {
    get(url, { signal, agent: false }, resolve).on('error', reject);
  })
    .then(readBody)
    .catch((error: unknown) => {
      if (error instanceof UserError) throw new UserError(`${url.host} ${error.problem}`);
      if (signal.aborted) throw new UserError(`${url.host} gave no whole answer in ${describeSpan(timeoutMs)}`);
      throw new UserError(`${url.host} could not be read (${codeOf(error) ?? messageOf(error)})`);
    });
  try {
    return parse(body);
  } catch (error) {
    throw error instanceof UserError ? new UserError(`${url.host} ${error.problem}`) : error;
  }
}

async function readBody(response: IncomingMessage): Promise<string> {
  if (response.statusCode !== 200) {
    response.destroy();
    throw new UserError(`answered with HTTP ${response.statusCode}`);
  }
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of response) {
    bytes += Buffer.byteLength(chunk);
    if (bytes > MOST_MEBIBYTES * 2 ** 20) throw new UserError(`answered with over ${MOST_MEBIBYTES} MiB`);
    chunks.push(chunk);
  }
  return Buffer.concat(chunks).toString();
}
