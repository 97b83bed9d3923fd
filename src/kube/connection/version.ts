import { textAt } from '../../values.js';
import { readBodyJson } from './body.js';
import type { Transport } from './transport.js';

/** Kubernetes 1.29 is the first version that has native sidecars on by default. */
const OLDEST_MINOR = 29;

/** Asks the server for its version, once. It never fails, since the other requests report any trouble. */
export async function warnIfTooOld(transport: Transport, warn: (message: string) => void): Promise<void> {
  const request = { method: 'GET', path: '/version', headers: {}, noRetry: true } as const;
  const answer = await transport
    .send({ ...request, resource: 'version', action: 'read its version' }, readBodyJson)
    .catch(() => undefined);
  // A vendor adds its own suffix, as in v1.28.15-eks-7f9249a.
  const minor = /^v?1\.(\d+)/.exec(textAt(answer, 'gitVersion') ?? '')?.[1];
  if (minor === undefined || Number(minor) >= OLDEST_MINOR) return;
  warn(
    `${transport.server} runs Kubernetes 1.${minor}, and aldente needs 1.${OLDEST_MINOR} or later. ` +
      'An older server drops the fields that it lacks, so some objects may be patched on every pass. Upgrade the cluster.',
  );
}
