import type { Option } from 'commander';
import type { CommandSpec } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag } from './flags.js';
import { online } from './load.js';

const INSTANCE = { '<instance>': 'service.instance, or a service that has only one' };
const DETAILS =
  "It chooses a ready pod, never a canary's, and runs kubectl with the cluster's context. With -o json it prints that choice, and kubectl's output goes to stderr.";
const EXIT = "kubectl's own; 1 no pod is ready; 2 no such instance, no kubectl, or could not run";

function handOverFlags(): Option[] {
  return [flag('--dry-run', "print kubectl's command line, and don't run it"), ...commonFlags('text', 'json')];
}

export const exec = (): CommandSpec => ({
  summary: 'Run a command in a pod of an instance',
  details: DETAILS,
  args: { ...INSTANCE, '[command...]': 'after --; on a terminal the default is sh' },
  flags: [
    flag('--container <name>', 'default: the main one'),
    flag('-i, --stdin', 'pass on the input (default on a terminal)'),
    flag('-t, --tty', 'give the command a terminal (default on a terminal)'),
    ...handOverFlags(),
  ],
  afterError: '(the command goes after --. --help shows the flags, and examples)',
  exit: EXIT,
  examples: ['aldente exec -c prod shop.web -- ls -l /app', 'aldente exec -c prod shop.web --container proxy'],
  load: async () => (await online('exec')).exec,
});

export const portForward = (): CommandSpec => ({
  summary: 'Forward local ports to a pod of an instance',
  details: DETAILS,
  args: { ...INSTANCE, '<port...>': "[LOCAL:]REMOTE, where REMOTE is the pod's port or its name" },
  flags: [flag('--address <addresses>', 'to listen on (default: localhost)'), ...handOverFlags()],
  exit: EXIT,
  examples: ['aldente port-forward -c prod shop.web 8080', 'aldente port-forward -c prod shop.web 9000:http'],
  load: async () => (await online('exec')).portForward,
});
