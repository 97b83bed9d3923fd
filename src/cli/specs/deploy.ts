import type { Option } from 'commander';
import type { CommandSpec } from '../define.js';
import {
  cacheFlags,
  concurrencyFlag,
  connectionFlags,
  credentialFlags,
  flag,
  group,
  metricsFlags,
  outputFlags,
  paastaFlags,
  planFlags,
  setting,
  shardFlag,
  syncFlags,
  treeFlags,
  uiAccessFlags,
} from './flags.js';
import { offline } from './load.js';

export const SELECTORS = { '[selector...]': 'service, service.instance or a glob (default: all)' };
export const PASS_EXIT = '0 done or put off; 1 failed or blocked; 2 could not run';

/** Every command takes these, so that one set of flags or variables serves them all. */
export function commonFlags(...formats: [string, ...string[]]): Option[] {
  return [...outputFlags(...formats), ...treeFlags(), ...connectionFlags()];
}

/** For a command that asks no cluster. It still takes the connection's flags, since scripts pass them to all. */
export function offlineFlags(...formats: [string, ...string[]]): Option[] {
  return [...outputFlags(...formats), ...treeFlags(), ...connectionFlags().map((option) => option.hideHelp())];
}

function signaturesFlag(): Option {
  return flag(
    '--signatures <file>',
    'JSON from "<namespace>/<ConfigMap>" to the signature of a secret outside the tree',
  );
}

function adoptFlag(): Option {
  return flag('--adopt', 'take over existing objects of the same names').helpGroup('Plan:');
}

function freezeFlag(): Option {
  return flag('--ignore-freeze', 'deploy during a freeze, which needs --reason').helpGroup('Guards:');
}

function revisionFlags(): Option[] {
  return [
    flag('--rollback', 'undo a rollout that fails'),
    setting('--by <name>', 'who, for the history (default: from CI or git)'),
  ];
}

function passFlags(): Option[] {
  return [
    ...commonFlags('text', 'json', 'unified', 'markdown'),
    ...group(
      'Deploying',
      flag('--dry-run', 'the same as "aldente diff"'),
      flag('--wait', 'stay until every rollout has ended'),
      ...revisionFlags(),
      flag('--reason <text>', 'why, for the history'),
      concurrencyFlag(),
      shardFlag(),
    ),
    adoptFlag(),
    ...planFlags(),
    freezeFlag(),
    ...syncFlags(),
    ...credentialFlags(),
    ...cacheFlags(),
    ...metricsFlags(),
  ];
}

export const reconcile = (): CommandSpec => ({
  summary: 'Make the cluster match the config, in one pass',
  details: 'With no selector, it also deletes the instances that have left the tree.',
  args: SELECTORS,
  flags: passFlags(),
  exit: PASS_EXIT,
  examples: ['aldente reconcile --cluster prod', "aldente reconcile -c prod --rate-limit 20 'shop*'"],
  load: async () => (await import('../commands/reconcile.js')).reconcile,
});

export const apply = (): CommandSpec => ({
  summary: 'Show the diff of named instances, then apply it',
  details: 'Reads only what they need, so it is as quick in a large fleet as in a small one.',
  args: { '<service.instance...>': 'the instances' },
  flags: passFlags(),
  exit: PASS_EXIT,
  examples: ['aldente apply -c prod shop.web', 'aldente apply -c prod shop.web --wait --rollback --timeout 5m'],
  load: async () => (await import('../commands/reconcile.js')).apply,
});

export const diff = (): CommandSpec => ({
  summary: 'Show what reconcile would change, field by field',
  details: 'Writes nothing, and needs only get and list.',
  args: SELECTORS,
  flags: [
    ...commonFlags('text', 'unified', 'json', 'markdown'),
    ...group(
      'Compare',
      flag('--base <dir>', 'with this earlier version of the tree, and not with a cluster').conflicts('baseRef'),
      flag('--base-ref <git-ref>', 'with the tree as of this commit, and not with a cluster'),
      flag('--all-clusters', 'with --base or --base-ref: one report for every cluster of either version'),
      signaturesFlag(),
      flag('--server-dry-run', 'also have the API server check each write, which needs the right to make it').conflicts(
        ['base', 'baseRef'],
      ),
    ),
    ...planFlags(),
    adoptFlag(),
    flag('--ignore-freeze', 'show what would be deployed with no freeze').helpGroup('Guards:'),
    ...syncFlags(),
    ...paastaFlags(flag('--base-system-config <dir>', 'the system config of the earlier tree')),
    ...cacheFlags(),
  ],
  exit: '0 the same; 1 changes or drift; 2 an instance failed or is blocked, or any other error',
  examples: ['aldente diff -c prod', 'aldente diff --base-ref origin/main --all-clusters -o markdown'],
  load: async () => (await import('../commands/diff.js')).diff,
});

export const daemon = (): CommandSpec => ({
  summary: 'Keep the cluster matching the config, for ever',
  details: 'Watches the tree and the cluster, and plans again only the services that were touched.',
  flags: [
    ...commonFlags('text', 'json').map((option) => (option.name() === 'timeout' ? option.hideHelp() : option)),
    ...group(
      'Daemon',
      concurrencyFlag(),
      shardFlag(),
      ...revisionFlags(),
      setting('--resync <time>', 'how often everything is read again').default('10m'),
      setting('--listen <host:port>', 'for /metrics, /healthz and /readyz; port 0 picks one').default('127.0.0.1:9464'),
      flag('--no-leader-election', 'write without holding a Lease'),
      setting('--lease-namespace <name>', "default: the pod's own, or default outside a cluster"),
      setting('--lease-duration <time>', 'how long a standby waits for a leader that has died').default('15s'),
    ),
    ...group(
      'Page',
      setting('--ui <host:port>', 'also serve the page and its API here, to those who have $ALDENTE_UI_TOKEN'),
      ...uiAccessFlags(),
    ),
    ...planFlags().filter((option) => option.name() !== 'rate-limit'),
    ...syncFlags(),
    ...credentialFlags(),
  ],
  exit: '0 stopped by a signal; 2 could not start',
  examples: ['aldente daemon -c prod --max-bouncing 10% --listen :9464'],
  load: async () => (await import('../commands/daemon.js')).daemon,
});

export const render = (): CommandSpec => ({
  summary: 'Print the Kubernetes objects, with no cluster',
  args: SELECTORS,
  flags: [signaturesFlag(), ...offlineFlags('yaml', 'json', 'jsonl')],
  exit: '0 rendered; 1 an instance failed; 2 could not run',
  examples: ['aldente render -c prod shop.web'],
  load: async () => (await offline('render')).render,
});

export const list = (): CommandSpec => ({
  summary: 'List the configured instances',
  args: SELECTORS,
  flags: offlineFlags('text', 'json'),
  exit: '0 listed; 1 a file could not be read, so some may be missing; 2 could not run',
  examples: ['aldente list -c prod'],
  load: async () => (await offline('list')).list,
});

export const validate = (): CommandSpec => ({
  summary: 'Report every problem in the config, with no cluster',
  details: 'Without --cluster, checks the files of all clusters.',
  args: SELECTORS,
  flags: [flag('--strict', 'fail on warnings too'), signaturesFlag(), ...offlineFlags('text', 'json')],
  exit: '0 valid; 1 errors or unknown keys; 2 could not run',
  examples: ['aldente validate', 'aldente validate -c prod --strict'],
  load: async () => (await offline('validate')).validate,
});

export const init = (): CommandSpec => ({
  summary: 'Write a starter config tree',
  details: 'It never overwrites a file.',
  args: { '[dir]': 'where (default: --dir, else ./services)' },
  flags: [
    flag('--tree <name>', "the tree's name (default: that of the folder around it)"),
    flag('--edition <number>', 'of the config format, by default 2 unless older services are there').choices([
      '1',
      '2',
    ]),
    ...offlineFlags('text', 'json'),
  ],
  exit: '0 written; 1 a file is in the way; 2 could not run',
  examples: ['aldente init --cluster prod'],
  load: async () => (await offline('init')).init,
});

export const setImage = (): CommandSpec => ({
  summary: "Write a new image into the tree's files, with no cluster",
  details:
    'A whole service in one cluster gets it in service-<cluster>.yaml. Otherwise only the value changes, and if others share it, the selected instances get a value of their own. With no cluster named here or in the settings, it is for every cluster.',
  args: { '<selector>': 'service, service.instance or a glob', '[image]': 'with a tag or a digest' },
  flags: [
    flag('--tag <tag>', 'keep the repository, and set this tag, digest or TAG@DIGEST'),
    flag('--container <name>', 'of this init container or sidecar, and not of the main container'),
    flag('--all-clusters', 'for every cluster, although the settings name a default one'),
    flag('--dry-run', 'say what would change, and write nothing'),
    ...offlineFlags('text', 'json'),
  ],
  exit: '0 set, or set already; 2 nothing was written',
  examples: ['aldente set-image shop ghcr.io/example/shop:1.5.0', 'aldente set-image -c staging shop.web --tag 1.5.0'],
  load: async () => (await offline('setImage')).setImage,
});
