import type { Option } from 'commander';
import type { CommandSpec, Subcommands } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag } from './flags.js';
import { online } from './load.js';

const INSTANCE = { '<service.instance>': 'the instance' };
const SELECTORS = { '<selector...>': 'service, service.instance or a glob' };
const handlers = (): Promise<typeof import('../commands/controls.js')> => online('controls');

function flags(...own: Option[]): Option[] {
  return [
    ...own,
    flag('--tree <name>', 'the name of the tree (default: from its settings, else from the live workloads)'),
    flag('--dry-run', 'check, and write nothing'),
    ...commonFlags('text', 'json'),
  ];
}

const lasting = (): Option => flag('--for <time>', 'how long, such as 30m or 2h');
const shortening = (what: string): Option => flag('--force', `replace a ${what} that would last longer`);
const author = (): Option => flag('--by <name>', 'who (default: your user name)');

export const hold = (): CommandSpec => ({
  summary: 'Stop all writes to instances for a while',
  details: 'Every plan shows who held it, why and for how long. It gives up its slot in the bounce budget.',
  args: SELECTORS,
  flags: flags(
    lasting().makeOptionMandatory(),
    flag('--reason <text>', 'why').makeOptionMandatory(),
    author(),
    shortening('hold'),
  ),
  examples: [
    'aldente hold -c prod shop.web --for 2h --reason "debugging a leak"',
    `aldente hold -c prod 'shop.*' --for 3d --reason "sale"`,
  ],
  load: async () => (await handlers()).hold,
});

export const release = (): CommandSpec => ({
  summary: 'End a hold, and let a config that was rolled back be tried again',
  args: SELECTORS,
  flags: flags(),
  examples: ['aldente release -c prod shop.web'],
  load: async () => (await handlers()).release,
});

export const freeze = (): CommandSpec => ({
  summary: 'Deploy nothing new for a while',
  details: 'Scaling, rollbacks and putting back what was deleted go on. What is deferred goes out when it ends.',
  args: { '[selector...]': 'service, service.instance or a glob (default: the whole cluster)' },
  flags: flags(
    lasting().makeOptionMandatory(),
    flag('--reason <text>', 'why').makeOptionMandatory(),
    author(),
    shortening('freeze'),
  ),
  examples: [
    'aldente freeze -c prod --for 48h --reason "sale"',
    `aldente freeze -c prod 'shop*' --for 2h --reason "audit"`,
  ],
  load: async () => (await handlers()).freeze,
});

export const unfreeze = (): CommandSpec => ({
  summary: 'End a freeze',
  args: { '[selector...]': 'as it was given to "aldente freeze" (default: every freeze that was set by hand)' },
  flags: flags(),
  exit: '0 it is not frozen; 1 a schedule or a wider freeze still applies; 2 could not run',
  examples: ['aldente unfreeze -c prod'],
  load: async () => (await handlers()).unfreeze,
});

const override = (): CommandSpec => ({
  summary: "Replace an instance's autoscaling bounds for a while",
  args: INSTANCE,
  flags: flags(
    flag('--min <n>', 'fewest replicas'),
    flag('--max <n>', 'most replicas'),
    lasting(),
    flag('--clear', 'end the override now').conflicts(['min', 'max', 'for']),
  ),
  examples: ['aldente autoscaling override -c prod shop.web --min 20 --max 40 --for 3h'],
  load: async () => (await handlers()).override,
});

const pause = (): CommandSpec => ({
  summary: 'Pause autoscaling in the whole cluster for a while',
  details: 'The next pass removes the HPAs. Replicas stay as they are.',
  flags: flags(lasting().makeOptionMandatory(), flag('--reason <text>', 'why'), author(), shortening('pause')),
  examples: ['aldente autoscaling pause -c prod --for 30m'],
  load: async () => (await handlers()).pause,
});

const resume = (): CommandSpec => ({
  summary: 'End the pause',
  flags: flags(),
  examples: ['aldente autoscaling resume -c prod'],
  load: async () => (await handlers()).resume,
});

export const autoscaling = (): Subcommands => ({
  summary: 'Override or pause autoscaling',
  commands: { override, pause, resume },
});
