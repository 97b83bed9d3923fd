import type { Option } from 'commander';
import type { CommandSpec } from './define.js';
import { concurrencyFlag, connectionFlags, flag, group, outputFlags, planFlags, treeFlags } from './flags.js';

export const SELECTORS = { '[selector...]': 'service, service.instance or a glob (default: all)' };
export const PASS_EXIT = '0 all done or deliberately put off; 1 an instance failed or is blocked; 2 could not run';

/** Every command takes these, so that one set of flags or variables serves them all. */
export function commonFlags(...formats: [string, ...string[]]): Option[] {
  return [...outputFlags(...formats), ...treeFlags(), ...connectionFlags()];
}

function passFlags(): Option[] {
  return [
    ...commonFlags('text', 'json', 'unified', 'markdown'),
    ...planFlags(),
    ...group('Writing', flag('--dry-run', 'the same as "aldente diff"'), concurrencyFlag()),
  ];
}

export const reconcile = (): CommandSpec => ({
  summary: 'Make the cluster match the config, in one pass',
  details: 'New code goes first. With no selector, instances that are no longer configured are deleted.',
  args: SELECTORS,
  flags: passFlags(),
  exit: PASS_EXIT,
  examples: ['aldente reconcile --cluster prod', "aldente reconcile -c prod --rate-limit 20 'shop*'"],
  load: async () => (await import('./commands/reconcile.js')).reconcile,
});

export const apply = (): CommandSpec => ({
  summary: 'Show the diff of named instances, then apply it',
  details: 'Reads only what they need, so it is as quick in a large fleet as in a small one.',
  args: { '<service.instance...>': 'the instances' },
  flags: passFlags(),
  exit: PASS_EXIT,
  examples: ['aldente apply -c prod shop.web'],
  load: async () => (await import('./commands/reconcile.js')).apply,
});

export const diff = (): CommandSpec => ({
  summary: 'Show what a pass would do, field by field',
  details: 'Writes nothing, and needs only get and list.',
  args: SELECTORS,
  flags: [
    ...commonFlags('text', 'unified', 'json', 'markdown'),
    ...group(
      'Compare',
      flag('--server-dry-run', 'also have the API server check each write, which needs the right to make it'),
    ),
    ...planFlags(),
  ],
  exit: '0 the same; 1 changes or drift; 2 an instance failed or is blocked, or any other error',
  examples: ['aldente diff -c prod'],
  load: async () => (await import('./commands/diff.js')).diff,
});

export const render = (): CommandSpec => ({
  summary: 'Print the Kubernetes objects, with no cluster',
  args: SELECTORS,
  flags: [
    flag('--signatures <file>', 'JSON from "<namespace>/<ConfigMap>" to the secret signature that the cluster has'),
    ...commonFlags('yaml', 'json', 'jsonl'),
  ],
  exit: '0 rendered; 1 an instance failed; 2 could not run',
  examples: ['aldente render -c prod shop.web'],
  load: async () => (await import('./commands/render.js')).render,
});

export const list = (): CommandSpec => ({
  summary: 'List the configured instances',
  args: SELECTORS,
  flags: commonFlags('text', 'json'),
  exit: '0 listed; 1 a file could not be read, so some may be missing; 2 could not run',
  examples: ['aldente list -c prod'],
  load: async () => (await import('./commands/list.js')).list,
});
