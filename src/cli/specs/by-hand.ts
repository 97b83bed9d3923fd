import type { Option } from 'commander';
import type { CommandSpec } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag, setting } from './flags.js';
import { online } from './load.js';

const handlers = (): Promise<typeof import('../commands/by-hand.js')> => online('byHand');

function flags(...own: Option[]): Option[] {
  return [
    ...own,
    flag('--reason <text>', 'why, for the history'),
    setting('--by <name>', "who (default: CI's actor, or you)"),
    flag('--dry-run', 'check, and write nothing'),
    ...commonFlags('text', 'json'),
  ];
}

export const restart = (): CommandSpec => ({
  summary: 'Replace the pods of instances, with the version that they run',
  details:
    'The pods roll as they do in a deploy, and "aldente wait" waits for that. Nothing else of the tree is deployed.',
  args: { '<selector>': 'service, service.instance or a glob' },
  flags: flags(flag('--ignore-freeze', 'restart during a freeze, which needs --reason')),
  exit: '0 the restart has begun; 1 it was refused; 2 could not run',
  examples: ['aldente restart -c prod shop.web --reason "stuck connections"'],
  load: async () => (await handlers()).restart,
});

export const scale = (): CommandSpec => ({
  summary: "Set an instance's replicas for a while",
  details: "Passes keep that number, and go back to the config's afterwards. An HPA gets it as both of its bounds.",
  args: { '<service.instance>': 'the instance', '[replicas]': 'how many' },
  flags: flags(
    flag('--for <time>', 'how long, such as 30m or 2h'),
    flag('--clear', "go back to the config's number at the next pass").conflicts('for'),
  ),
  exit: '0 scaled; 1 it was refused; 2 could not run',
  examples: ['aldente scale -c prod shop.web 20 --for 2h', 'aldente scale -c prod shop.web --clear'],
  load: async () => (await handlers()).scale,
});
