import type { CommandSpec } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag, group, paastaFlags, setting, uiAccessFlags } from './flags.js';

export const ui = (): CommandSpec => ({
  summary: 'Show the fleet in a browser, with a JSON API',
  details: 'It only reads, with your own kubeconfig. The link has a token, which is random or $ALDENTE_UI_TOKEN.',
  flags: [
    ...commonFlags('text', 'json'),
    ...group(
      'Page',
      flag('--all-clusters', "all of the tree's clusters, which is the default if none is named"),
      flag('--listen <host:port>', 'port 0 picks one').default('127.0.0.1:0'),
      flag('--no-open', 'only print the link'),
      ...uiAccessFlags(),
    ),
    ...paastaFlags(setting('--sync-secrets', "count the restarts that the tree's secrets would cause")),
  ],
  exit: '0 stopped by a signal or --timeout; 2 could not start',
  examples: ['aldente ui', 'aldente ui -c prod --no-open --listen 127.0.0.1:8080'],
  load: async () => (await import('../commands/ui.js')).ui,
});
