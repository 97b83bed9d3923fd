import type { CommandSpec } from '../define.js';
import { commonFlags, SELECTORS } from './deploy.js';
import { deleteFlags, flag, group, sharedClusterFlag, syncFlags } from './flags.js';
import { online } from './load.js';

export const wait = (): CommandSpec => ({
  summary: 'Wait until the cluster runs this checkout, and is healthy',
  details:
    "For CI beside a daemon: it writes nothing, and needs only the rights to read. A later commit counts too. Give it the daemon's flags for the plan. The default --timeout is 10m.",
  args: SELECTORS,
  flags: [
    ...commonFlags('text', 'json'),
    ...group('Plan', flag('--no-prune', 'wait for no delete'), ...deleteFlags(), sharedClusterFlag()),
    ...syncFlags(),
  ],
  exit: '0 deployed and healthy; 1 failed, rolled back, blocked, held or out of time; 2 could not run',
  examples: ['aldente wait -c prod', 'aldente wait -c prod shop --timeout 20m'],
  load: async () => (await online('wait')).wait,
});
