import type { CommandSpec } from '../define.js';
import { commonFlags, SELECTORS } from './deploy.js';
import { flag } from './flags.js';
import { online } from './load.js';

export const history = (): CommandSpec => ({
  summary: 'List revisions, newest first',
  details: 'Who deployed what, from which commit, and how it ended. It takes only the settings from the tree.',
  args: SELECTORS,
  flags: [
    flag('--since <time>', 'only those that began within this time, such as 1h'),
    flag('--revision <number>', 'show how that revision of one service differs from the one before').conflicts('since'),
    flag('--all-clusters', 'those of every cluster, in one list'),
    ...commonFlags('text', 'json'),
  ],
  exit: '0 shown; 1 one of --all-clusters could not be read; 2 no such service or revision, or could not run',
  examples: ['aldente history -c prod --since 1h', 'aldente history -c prod shop --revision 12'],
  load: async () => (await online('history')).history,
});
