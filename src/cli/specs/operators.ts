import type { Option } from 'commander';
import type { CommandSpec, Subcommands } from '../define.js';
import { commonFlags, PASS_EXIT, SELECTORS } from './deploy.js';
import { concurrencyFlag, deleteFlags, flag, paastaFlags, sharedClusterFlag } from './flags.js';
import { online } from './load.js';

const resources = (): Promise<typeof import('../commands/resources.js')> => online('resources');
const jobs = (): Promise<typeof import('../commands/jobs.js')> => online('jobs');
const dryRun = (): Option => flag('--dry-run', 'show what would be written');
const typeFlag = (): Option => flag('--type <name>', 'a file prefix or a Kind, if an instance is of several');

const sync = (): CommandSpec => ({
  summary: 'Make the custom resources match the config',
  details: 'With no selector, those that are no longer configured are deleted.',
  args: SELECTORS,
  flags: [
    dryRun(),
    flag('--no-prune', 'delete nothing'),
    ...deleteFlags(),
    sharedClusterFlag(),
    concurrencyFlag(),
    ...commonFlags('text', 'json'),
  ],
  exit: PASS_EXIT,
  examples: ['aldente resources sync -c prod'],
  load: async () => (await resources()).sync,
});

const status = (): CommandSpec => ({
  summary: 'Show what the operators report',
  args: SELECTORS,
  flags: [typeFlag(), ...commonFlags('text', 'json')],
  examples: ['aldente resources status -c prod orders.enrich -o json'],
  load: async () => (await resources()).status,
});

const request = (state: string) => (): CommandSpec => ({
  summary: `Ask the operator to ${state} an instance`,
  args: { '<service.instance>': 'the instance' },
  flags: [typeFlag(), dryRun(), ...commonFlags('text', 'json')],
  examples: [`aldente resources ${state} -c prod orders.enrich`],
  load: async () => (await resources()).request(state),
});

const run = (): CommandSpec => ({
  summary: "Run a one-off Job with an instance's image and config",
  args: {
    '<service.instance>': 'the instance',
    '[command...]': "after --; default: the instance's own, which runs a CronJob now",
  },
  flags: [
    flag('--wait', "follow its log, and exit with its command's status"),
    flag('--deadline <time>', "end it after this long (default: 1h, or a CronJob's own)"),
    flag('--ttl <time>', 'remove it this long after it ends').default('1h'),
    flag('--label <text>', 'a word that "job list" shows (default: one-off, or remote-run before edition 2)'),
    ...paastaFlags(
      flag('--keep-routable-ip', 'give it a routable IP if the instance has one'),
      flag('--include-sidecars', 'run the mesh sidecar too, which keeps the pod until the deadline'),
    ),
    dryRun(),
    sharedClusterFlag(),
    ...commonFlags('text', 'json'),
  ],
  exit: "0 started; 1 refused; 2 could not run. With --wait, the command's own, or 1 if the container never started",
  examples: ['aldente job run -c prod shop.web --wait -- bin/migrate --yes'],
  load: async () => (await jobs()).run,
});

const list = (): CommandSpec => ({
  summary: 'List the one-off Jobs',
  args: SELECTORS,
  flags: commonFlags('text', 'json'),
  examples: ['aldente job list -c prod'],
  load: async () => (await jobs()).list,
});

const remove = (): CommandSpec => ({
  summary: 'Delete one-off Jobs, and their pods',
  args: { '<name...>': "a Job's name, or service.instance for all of its Jobs" },
  flags: [dryRun(), ...commonFlags('text', 'json')],
  examples: ['aldente job delete -c prod shop-web-3fa9c1'],
  load: async () => (await jobs()).remove,
});

export const customResources = (): Subcommands => ({
  summary: 'Manage instances that an operator runs',
  commands: { sync, status, start: request('start'), stop: request('stop'), restart: request('restart') },
});

export const job = (): Subcommands => ({
  summary: 'Run, list and delete one-off Jobs',
  commands: { run, list, delete: remove },
});
