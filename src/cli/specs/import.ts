import type { CommandSpec } from '../define.js';
import { commonFlags } from './deploy.js';
import { encryptionFlags, flag, group } from './flags.js';
import { offline } from './load.js';

export const importObjects = (): CommandSpec => ({
  summary: 'Write a config tree from Kubernetes manifests, or from a live namespace',
  details:
    'It adds to a tree that is there. For a second cluster it writes only what differs. Without --secrets, Secrets stay where they are.\nAfterwards, "aldente reconcile --adopt" takes the objects over without restarting their pods.',
  args: { '[file...]': 'YAML or JSON files, folders, or - for standard input' },
  flags: [
    ...group(
      'Import',
      flag('--live', 'read the namespace from the cluster, and no files'),
      flag('-n, --namespace <name>', 'for objects that name none (default: default), or the one that --live reads'),
      flag('--tree <name>', "the name of a new tree (default: its first service's)"),
      flag('--service <name>', 'put everything in this service (default: one for each release, or else namespace)'),
    ),
    ...group(
      'Secrets',
      flag('--secrets', "encrypt the input's Secrets into the tree, under their own names"),
      ...encryptionFlags('default: age'),
    ),
    ...commonFlags('text', 'json'),
  ],
  exit: '0 written; 1 the input has errors, or a file is in the way; 2 could not run',
  examples: [
    'helm get manifest shop | aldente import - -c prod --tree acme --namespace shop',
    'aldente import --live --namespace shop -c prod --tree acme',
  ],
  load: async () => (await offline('importing')).importObjects,
});
