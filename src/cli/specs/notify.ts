import type { Command } from 'commander';
import { type CommandSpec, defineGroup } from '../define.js';
import { outputFlags, treeFlags } from './flags.js';

const test = (): CommandSpec => ({
  summary: "Send a test message to each of a cluster's webhooks",
  details: 'It needs the variables that "notify" names in aldente.yaml, and no access to the cluster.',
  flags: [...outputFlags('text', 'json'), ...treeFlags()],
  exit: '0 every webhook took it; 1 one did not; 2 it could not run',
  examples: ['aldente notify test -c prod'],
  load: async () => (await import('../commands/notify.js')).test,
});

export function addNotifyCommands(program: Command): void {
  defineGroup(program, 'notify', 'Try the notifications', { test });
}
