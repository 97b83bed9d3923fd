import type { CommandSpec } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag } from './flags.js';
import { online } from './load.js';

export const promote = (): CommandSpec => ({
  summary: 'Write the images that run in one cluster into the tree, for others',
  details:
    'It reads only the source, and refuses unless what runs there is healthy. Commit the files to deploy them. --kubeconfig and --context are for the source.',
  args: { '<selector>': 'service, service.instance or a glob' },
  flags: [
    flag('--from <cluster>', 'where the images run').makeOptionMandatory(),
    flag('--to <clusters>', 'which get them, with commas between; may be repeated')
      .argParser((value, earlier: string[] = []) => [...earlier, ...value.split(',').map((name) => name.trim())])
      .makeOptionMandatory(),
    flag('--soak <time>', 'refuse unless they have been healthy for this long, such as 1h'),
    flag('--dry-run', 'say what would change, and write nothing'),
    ...commonFlags('text', 'json').filter(({ long }) => long !== '--cluster'),
  ],
  exit: '0 written, or so already; 1 refused; 2 could not run. Only 0 writes anything',
  examples: ['aldente promote shop --from staging --to prod-eu,prod-us --soak 1h'],
  load: async () => (await online('promote')).promote,
});
