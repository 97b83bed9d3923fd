import type { CommandSpec } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag, setting } from './flags.js';
import { online } from './load.js';

export const rollback = (): CommandSpec => ({
  summary: 'Go back to an earlier revision, at once',
  details:
    'Restores pod templates, config files, Services, routes and manifests from the history in the cluster. The service is then held until the tree has another image, or until "aldente release".',
  args: { '<selector>': 'service, service.instance or a glob' },
  flags: [
    flag('--reason <text>', 'why; only --dry-run needs none'),
    flag('--to <revision>', 'default: the last healthy revision with other pods'),
    setting('--by <name>', "who (default: CI's actor, or you)"),
    flag('--dry-run', 'show what would change, and write nothing'),
    flag('--wait', 'wait until the earlier pods are back'),
    ...commonFlags('text', 'json'),
  ],
  afterError: '(--to chooses the revision. --help shows the flags, and examples)',
  exit: '0 rolled back; 1 an instance failed or is blocked; 2 nothing was written',
  examples: [
    'aldente rollback -c prod shop --reason "checkout is failing"',
    'aldente rollback -c prod shop.web --to 12 --reason slow --wait',
  ],
  load: async () => (await online('rollback')).rollback,
});
