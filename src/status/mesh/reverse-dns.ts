import { Resolver } from 'node:dns/promises';
import { isIP } from 'node:net';
import PQueue from 'p-queue';

const PATIENCE_MS = 2000;
const QUERIES_AT_ONCE = 32;

/** Maps each IP to the first label of its name. Those that have none, or whose answer is late, are left out. */
export async function reverseNames(
  ips: Iterable<string>,
  resolver: Resolver = new Resolver({ tries: 1 }),
  patienceMs = PATIENCE_MS,
): Promise<Map<string, string>> {
  const names = new Map<string, string>();
  const queue = new PQueue({ concurrency: QUERIES_AT_ONCE });
  const lookUp = async (ip: string): Promise<void> => {
    const [name] = await resolver.reverse(ip).catch(() => []);
    if (name) names.set(ip, name.replace(/\..*/s, ''));
  };
  for (const ip of new Set(ips)) if (isIP(ip)) void queue.add(() => lookUp(ip));
  const timer = setTimeout(() => {
    queue.clear();
    resolver.cancel();
  }, patienceMs);
  await queue.onIdle();
  clearTimeout(timer);
  return names;
}
