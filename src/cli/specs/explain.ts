import type { CommandSpec } from '../define.js';
import { offlineFlags } from './deploy.js';
import { offline } from './load.js';

export const explain = (): CommandSpec => ({
  summary: "Show an instance's values, and the file and line that set each",
  details: 'With a key, also shows the values that it has replaced. Needs no cluster, and reads no secret.',
  args: { '<service.instance>': 'the instance', '[key]': 'such as env or env.LOG_LEVEL (default: all)' },
  flags: offlineFlags('text', 'json'),
  exit: '0 explained; 1 the instance has errors; 2 could not run, or no file sets the key',
  examples: ['aldente explain -c prod shop.web', 'aldente explain -c prod shop.web env.LOG_LEVEL'],
  load: async () => (await offline('explain')).explain,
});
