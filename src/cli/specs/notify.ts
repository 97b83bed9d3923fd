import type { CommandSpec, Subcommands } from '../define.js';
import { offlineFlags } from './deploy.js';
import { online } from './load.js';

const test = (): CommandSpec => ({
  summary: "Send a test message to each of a cluster's webhooks",
  details: 'It needs the variables that "notify" names in aldente.yaml, and no access to the cluster.',
  flags: offlineFlags('text', 'json'),
  exit: '0 every webhook took it; 1 one did not; 2 it could not run',
  examples: ['aldente notify test -c prod'],
  load: async () => (await online('notify')).test,
});

export const notify = (): Subcommands => ({
  summary: 'Try the notifications',
  commands: { test },
});
