import type { Option } from 'commander';
import type { CommandSpec, Subcommands } from '../define.js';
import { commonFlags, offlineFlags } from './deploy.js';
import {
  ageIdentityFlag,
  concurrencyFlag,
  credentialFlags,
  encryptionFlags,
  flag,
  paastaFlags,
  shardFlag,
  sharedClusterFlag,
} from './flags.js';
import { online } from './load.js';

const handlers = (): Promise<typeof import('../commands/secrets.js')> => online('secrets');

const sync = (): CommandSpec => ({
  summary: 'Decrypt the secrets that services use into the cluster',
  details: 'A service comes with the shared secrets that it uses. Nothing is ever deleted.',
  args: { '[service...]': 'a service or a glob; _shared for the shared secrets of every service (default: all)' },
  flags: [
    flag('--dry-run', 'show the plan; nothing is decrypted or written'),
    flag('--namespace <name>', 'write only to this namespace'),
    ...paastaFlags(flag('--only-extra-namespaces', "ignore instances, and write to each file's extra_namespaces")),
    concurrencyFlag(),
    shardFlag(),
    sharedClusterFlag(),
    ...credentialFlags(),
    ...commonFlags('text', 'json'),
  ],
  exit: '0 all in place, or planned; 1 a secret failed or is blocked; 2 could not run',
  examples: [
    'aldente secrets sync -c prod --age-identity-file prod.key',
    'aldente secrets sync -c prod shop --dry-run',
  ],
  load: async () => (await handlers()).sync,
});

function choiceFlags(): Option[] {
  return [
    flag('--key <key>', 'a key of a whole Secret, such as one that was imported'),
    flag('--group <name>', 'the value for a group of clusters, in place of --cluster'),
  ];
}

const ONE_SECRET = {
  '<service>': 'its service, or _shared',
  '<name>': 'as in SECRET(name), or [NAMESPACE/]NAME with --key',
};
const SERVICES = { '[service...]': 'a service, a glob or _shared (default: all)' };

const set = (): CommandSpec => ({
  summary: 'Encrypt standard input into the config tree',
  details: "The bytes are taken exactly, a final line break too. The file's other environments stay.",
  args: ONE_SECRET,
  flags: [
    ...choiceFlags(),
    ...encryptionFlags('default: age if there are recipients, else that of the old value'),
    flag('--dry-run', 'encrypt, and write nothing'),
    ...offlineFlags('text', 'json'),
  ],
  exit: '0 written; 2 could not run',
  examples: [
    'aldente secrets set -c prod shop db_password < password.txt',
    'aldente secrets set -c prod --provider vault _shared tls_key < key.pem',
  ],
  load: async () => (await handlers()).set,
});

const get = (): CommandSpec => ({
  summary: 'Decrypt a secret of the tree, and print its value',
  details: 'A pipe or a file gets the exact bytes.',
  args: ONE_SECRET,
  flags: [...choiceFlags(), ...credentialFlags(), ...offlineFlags('text', 'json')],
  exit: '0 printed; 2 could not run',
  examples: ['aldente secrets get -c prod shop db_password --age-identity-file prod.key'],
  load: async () => (await handlers()).get,
});

const list = (): CommandSpec => ({
  summary: "List each cluster's secrets, with those that are missing or unused",
  details: 'It needs no key and no cluster. Without --cluster, it lists every cluster.',
  args: SERVICES,
  flags: offlineFlags('text', 'json'),
  exit: '0 listed; 1 a file has errors, so the list may be incomplete; 2 could not run',
  examples: ['aldente secrets list', 'aldente secrets list -c prod shop -o json'],
  load: async () => (await handlers()).list,
});

const rekey = (): CommandSpec => ({
  summary: "Encrypt the tree's secrets to today's age recipients",
  details:
    'Nothing restarts, and a run that is cut off can be run again. Without --cluster or --group, it takes every environment.',
  args: SERVICES,
  flags: [
    flag('--group <name>', 'only the values for this group of clusters'),
    flag('--dry-run', 'decrypt and encrypt, and write nothing'),
    ageIdentityFlag(),
    ...offlineFlags('text', 'json'),
  ],
  exit: "0 every value has today's recipients; 1 some value was left as it is; 2 could not run",
  examples: ['aldente secrets rekey --age-identity-file prod.key', 'aldente secrets rekey -c prod shop --dry-run'],
  load: async () => (await handlers()).rekey,
});

export const secrets = (): Subcommands => ({
  summary: 'Encrypt secrets into the tree, and sync them to the cluster',
  commands: { sync, set, get, list, rekey },
});
