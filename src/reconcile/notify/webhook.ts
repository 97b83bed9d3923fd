import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import type { NotifySetting } from '../../config/edition2/notify.js';
import { codeOf } from '../../errors.js';
import { proxyFromEnvironment } from '../../kube/connection/proxy-env.js';
import { sleepUnlessAborted } from '../../timing.js';
import { describeSpan, httpUrl } from '../../values.js';
import { FORMATS } from './formats.js';
import type { Message } from './text.js';

// The URL is a secret, and both errors and answers may quote it. So only their codes leave this file.

export type Webhook = Pick<NotifySetting, 'url_env' | 'format'>;

/** For a message, with all of its tries. */
export const SEND_TIMEOUT_MS = 4000;
const TOO_MANY_REQUESTS = 429;

/** The URL, or why there is none. */
export function urlOf({ url_env: variable }: Webhook, env: NodeJS.ProcessEnv): URL | string {
  const text = env[variable]?.trim();
  if (!text) return `$${variable} is not set. Set it to the webhook's URL wherever aldente deploys from.`;
  return httpUrl(text) ?? `$${variable} is not an http or https URL. Set it to the webhook's URL alone.`;
}

/** Gives why it has failed, if it has. Only a 429 is tried again, since after anything else the message may have arrived. */
export async function send(webhook: Webhook, message: Message, env: NodeJS.ProcessEnv): Promise<string | undefined> {
  const url = urlOf(webhook, env);
  if (typeof url === 'string') return url;
  const name = `The webhook in $${webhook.url_env}`;
  const signal = AbortSignal.timeout(SEND_TIMEOUT_MS);
  try {
    const body = JSON.stringify(FORMATS[webhook.format](message));
    for (;;) {
      const { statusCode: status = 0, headers } = await post(url, body, env, signal);
      if (status >= 200 && status < 300) return undefined;
      if (status === TOO_MANY_REQUESTS) {
        const seconds = Math.max(Number(headers['retry-after']) || 1, 0.25);
        await sleepUnlessAborted(Math.min(seconds * 1000, SEND_TIMEOUT_MS), signal);
      }
      if (status !== TOO_MANY_REQUESTS || signal.aborted)
        return `${name} answered ${status}. ${adviceOn(status, webhook)}`;
    }
  } catch (error) {
    const why = signal.aborted ? `no answer in ${describeSpan(SEND_TIMEOUT_MS)}` : (codeOf(error) ?? 'no connection');
    return `${name} is out of reach: ${why}.`;
  }
}

function adviceOn(status: number, { format }: Webhook): string {
  if (status < 400) return 'A redirect is not followed, so check that the URL is whole and final.';
  if (status === TOO_MANY_REQUESTS || status >= 500) return 'It may work again later.';
  return `Check that it still exists, and takes the format ${format}.`;
}

async function post(url: URL, body: string, env: NodeJS.ProcessEnv, signal: AbortSignal): Promise<IncomingMessage> {
  const isSecure = url.protocol === 'https:';
  const proxy = proxyFromEnvironment(url, env);
  const agent =
    proxy !== undefined &&
    (await import('../../kube/connection/proxy-agent.js')).proxyAgent(
      new URL(proxy.includes('://') ? proxy : `http://${proxy}`),
      isSecure,
      {},
      signal,
    );
  const headers = { 'content-type': 'application/json', 'user-agent': 'aldente' };
  return new Promise((resolve, reject) => {
    signal.addEventListener('abort', reject);
    const request = (isSecure ? https : http).request(url, { method: 'POST', headers, agent, signal }, (response) => {
      resolve(response);
      response.destroy();
    });
    request.on('error', reject).end(body);
  });
}
