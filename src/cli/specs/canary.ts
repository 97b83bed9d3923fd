import type { CommandSpec } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag, setting } from './flags.js';
import { online } from './load.js';

export const approve = (): CommandSpec => ({
  summary: "End a canary's present step",
  details:
    'The next pass, or the daemon, goes on to the next step. After the rollout, it ends the watch. "aldente rollback" aborts instead.',
  args: { '<selector>': 'service, service.instance or a glob' },
  flags: [
    flag('--all', 'end all of its steps'),
    setting('--by <name>', "who (default: CI's actor, or you)"),
    ...commonFlags('text', 'json'),
  ],
  exit: '0 approved; 1 nothing is waiting; 2 it could not run',
  examples: ['aldente approve -c prod shop.web', 'aldente approve -c prod shop --all'],
  load: async () => (await online('canary')).approve,
});

export const check = (): CommandSpec => ({
  summary: "Run an instance's checks now, against the running pods",
  details: 'Shows each query as it is sent to Prometheus, and its answer. It writes nothing.',
  args: { '<selector...>': 'service, service.instance or a glob' },
  flags: commonFlags('text', 'json'),
  exit: '0 every check passes; 1 one fails or is unknown; 2 it could not run',
  examples: ['aldente check -c prod shop.web'],
  load: async () => (await online('canary')).check,
});
