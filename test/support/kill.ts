import type { World } from './deploy.js';
import type { FaultProxy, ProxiedRequest } from './proxy.js';

/** Writes to the records of revisions don't count. */
export function isWrite({ method, path, body }: ProxiedRequest): boolean {
  const isOfRecord = `${path} ${body?.metadata?.name}`.includes('aldente-revision');
  return method !== 'GET' && !isOfRecord && !path.includes('/events') && !path.includes('dryRun=All');
}

/** Runs a pass, and kills it once the server has made its `nth` write. Gives false if it ended before that. */
export async function killAfterWrite(
  world: World,
  proxy: FaultProxy,
  nth: number,
  flags: string[] = [],
): Promise<boolean> {
  let writes = 0;
  const { child, done } = world.start(['reconcile', '--concurrency', '1', ...flags], { kubeconfig: proxy.kubeconfig });
  const kill = () => {
    child.kill('SIGKILL');
    return done;
  };
  proxy.rule = (request) => (isWrite(request) && ++writes === nth ? { type: 'after-answer', run: kill } : undefined);
  const { status } = await done;
  proxy.rule = undefined;
  return status === null;
}
