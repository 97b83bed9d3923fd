import type { CommandSpec } from '../define.js';
import { offlineFlags } from './deploy.js';
import { flag, repeatable } from './flags.js';
import { offline } from './load.js';

export const install = (): CommandSpec => ({
  summary: 'Print the manifests that run aldente in the cluster',
  details:
    "They keep the cluster in step with a git repository. The roles cover the kinds that the tree has today, in the cluster's namespaces if aldente.yaml lists any. Run it again when those change.",
  flags: [
    flag('--repo <url>', 'the git repository of the tree, by HTTPS or SSH').makeOptionMandatory(),
    flag('--image <image>', "aldente's, built from its Dockerfile").makeOptionMandatory(),
    flag('--ref <name>', 'the branch or tag to deploy').default('main'),
    flag('--path <dir>', "the tree's folder in the repository (default: as in this clone)"),
    flag('--cronjob', 'a pass each minute, in place of the daemon and its page'),
    repeatable('--env <name[=value]>', 'a variable for the pods, which without a value comes from their Secret'),
    flag('--pull-secret <name>', 'the Secret with the login to a private registry'),
    flag('--git-sync-image <image>', "a mirror's copy of git-sync v4"),
    ...offlineFlags('yaml', 'json'),
  ],
  exit: '0 printed; 1 the tree has errors; 2 could not run',
  examples: [
    'aldente install -c prod --repo https://github.com/example/configs \\\n      --image ghcr.io/example/aldente:0.2.0 | kubectl apply -f -',
  ],
  load: async () => (await offline('install')).install,
});
