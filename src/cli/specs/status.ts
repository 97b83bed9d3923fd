// Loaded for `--help`, so it imports next to nothing.

import type { Option } from 'commander';
import type { CommandSpec, Subcommands } from '../define.js';
import { commonFlags, SELECTORS } from './deploy.js';
import { flag, group, paastaFlags, repeatable, setting } from './flags.js';
import { online } from './load.js';
import { proxyFlag } from './mesh.js';

const POD = { '<pod>': "the pod's name" };

export const status = (): CommandSpec => ({
  summary: 'Show what is running, and what is wrong',
  details:
    'For several instances, a table with the problems first. For one, its versions and unhealthy replicas; ' +
    '-v lists every replica, and -vv adds the autoscaler, events and logs.',
  args: SELECTORS,
  flags: [
    ...commonFlags('text', 'json'),
    ...group(
      'Status',
      flag('--all-clusters', 'a table of services by clusters, with version and health').conflicts('document'),
      flag('-A, --all-namespaces', 'also look in the namespaces that an instance is moving from'),
      flag('-w, --watch', 'keep it up to date, until a signal or --timeout'),
      flag('--interval <time>', 'between the readings of --watch (default: 2s)'),
    ),
    ...paastaFlags(
      flag('--document <name>', "one instance's document, as JSON").choices(['status', 'summary', 'bounce']),
      proxyFlag(),
      flag('--no-mesh', "don't ask the mesh's proxies"),
      setting('--sync-secrets', 'also show what a pass would do about secrets'),
      setting('--sync-resources', 'also show what a pass would do about custom resources'),
    ),
  ],
  exit: '0 shown, healthy or not; 1 not deployed, or a part could not be read; 2 no such instance, or could not run',
  examples: ['aldente status -c prod', 'aldente status --all-clusters', 'aldente status -c prod shop.web -vv'],
  load: async () => (await online('status')).status,
});

export const logs = (): CommandSpec => ({
  summary: "Show the logs of an instance's pods, each line marked with its pod",
  details: "The pods of its Jobs are included: before_deploy, a CronJob's runs, and one-off Jobs.",
  args: { '<selector...>': 'service, service.instance or a glob' },
  flags: [
    ...commonFlags('text', 'json'),
    ...group(
      'Logs',
      flag('-f, --follow', 'go on, through new pods and restarts, until a signal or --timeout'),
      flag('--since <time>', 'only lines newer than this, such as 10m'),
      flag('--tail <lines>', "only this many of each container's last lines"),
      flag('-p, --previous', 'the run before the last restart').conflicts('follow'),
      flag('--container <name>', 'default: the main one').conflicts('allContainers'),
      flag('--all-containers', 'init containers and sidecars too'),
      flag('--timestamps', 'show the time of each line'),
      flag('--max-pods <n>', 'refuse to start with more pods than this').default('100'),
    ),
  ],
  exit: '0 shown; 1 no pods, or a log could not be read; 2 no such instance, or could not run',
  examples: ['aldente logs -c prod shop.web -f --tail 10', 'aldente logs -c prod shop --since 15m'],
  load: async () => (await online('logs')).logs,
});

function podFlags(...own: Option[]): Option[] {
  return [
    ...commonFlags('text', 'json'),
    ...group(
      'Pods',
      flag('-n, --namespace <name>', 'look only here').conflicts('allNamespaces'),
      flag('-A, --all-namespaces', 'look everywhere'),
      ...own,
    ),
  ];
}

const forceFlag = (): Option => flag('-f, --force', 'with no grace period');
const evictFlag = (): Option =>
  flag('--evict', 'evict instead, which a PodDisruptionBudget can refuse').conflicts('force');
const dryRunFlag = (): Option => flag('--dry-run', 'have the API server check the write, and make none');
const handlers = (): Promise<typeof import('../commands/pods.js')> => online('pods');

const list = (): CommandSpec => ({
  summary: 'List pods',
  details: "By default in every namespace, or in the instance's own, which is looked up in the config tree.",
  args: { '[service.instance]': "only this instance's" },
  flags: podFlags(repeatable('-l, --label <key=value,...>', 'only those with all of these labels')),
  exit: '0 listed; 1 never deployed; 2 no such instance, or could not run',
  examples: ['aldente pods list -c prod shop.web', 'aldente pods list -A -l tier=frontend'],
  load: async () => (await handlers()).list,
});

const describe = (): CommandSpec => ({
  summary: 'Describe one pod',
  details: 'By default it is looked for in every namespace.',
  args: POD,
  flags: podFlags(),
  exit: '0 described; 1 not found, or found more than once; 2 could not run',
  examples: ['aldente pods describe shop-web-7dccdb9fff-rql75'],
  load: async () => (await handlers()).describe,
});

const remove = (): CommandSpec => ({
  summary: "Delete a pod, or force-delete all of an instance's",
  details:
    'A delete bypasses PodDisruptionBudgets, and --evict keeps to them. Pods come back for as long as their workload is there.',
  args: { '[pod]': "the pod's name; needs -n or -A" },
  flags: podFlags(
    flag('--instance <service.instance>', 'all its pods; needs --force or --evict'),
    forceFlag(),
    evictFlag(),
    dryRunFlag(),
  ),
  exit: '0 deleted; 1 not found, or refused; 2 could not run',
  examples: [
    'aldente pods delete -n shop shop-web-7dccdb9fff-rql75',
    'aldente pods delete -n shop --instance shop.web --force',
  ],
  load: async () => (await handlers()).remove,
});

const restart = (): CommandSpec => ({
  summary: 'Delete one replica of an instance, so that it is replaced',
  details: "A pod that isn't that instance's replica is left alone. With -n or -A, no config tree is needed.",
  args: { '<service.instance>': 'the instance', ...POD },
  flags: podFlags(forceFlag(), evictFlag(), dryRunFlag()),
  exit: '0 deleted; 1 not found, or refused; 2 could not run',
  examples: ['aldente pods restart -c prod shop.web shop-web-7dccdb9fff-rql75'],
  load: async () => (await handlers()).restart,
});

const annotate = (): CommandSpec => ({
  summary: "Change a pod's annotations, if they are as expected",
  details: 'If an expectation fails, or the pod changes meanwhile, nothing is changed. Needs -n or -A.',
  args: POD,
  flags: podFlags(
    repeatable('--expect <key=value>', 'it must have exactly this value'),
    repeatable('--expect-absent <key>', 'it must not be there'),
    repeatable('--set <key=value>', 'set it'),
    repeatable('--remove <key>', 'remove it, if it is there'),
    dryRunFlag(),
  ),
  exit: '0 done; 1 not found, not as expected, or refused; 2 could not run',
  examples: ['aldente pods annotate -n shop shop-web-0 --expect-absent owner --set owner=ada'],
  load: async () => (await handlers()).annotate,
});

export const pods = (): Subcommands => ({
  summary: 'List, describe, delete, restart and annotate pods',
  commands: { list, describe, delete: remove, restart, annotate },
});
