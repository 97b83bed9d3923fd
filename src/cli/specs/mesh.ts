// Loaded for `--help`, so it imports next to nothing.

import type { Option } from 'commander';
import type { CommandSpec, Subcommands } from '../define.js';
import { commonFlags } from './deploy.js';
import { flag, group } from './flags.js';
import { online } from './load.js';

const handlers = (): Promise<typeof import('../commands/mesh.js')> => online('mesh');

export function proxyFlag(): Option {
  return flag('--proxy <name>', "the mesh's proxy, in place of the setting mesh_proxy").choices(['envoy', 'haproxy']);
}

const status = (): CommandSpec => ({
  summary: "Show an instance's backends, as a proxy in each location has them",
  args: { '<service.instance>': 'the instance' },
  flags: [...commonFlags('text', 'json'), ...group('Mesh', proxyFlag())],
  exit: '0 shown, healthy or not; 1 not in the mesh, or a location could not be read; 2 could not run',
  examples: ['aldente mesh status -c prod shop.web', 'aldente mesh status -c prod shop.web --proxy haproxy -o json'],
  load: async () => (await handlers()).status,
});

const registrations = (): CommandSpec => ({
  summary: "List what nerve should announce for a node's pods",
  details: 'Needs --node or --kubelet-url. A pod that cannot be registered is skipped with a warning.',
  flags: [
    ...commonFlags('text', 'json'),
    ...group(
      'Mesh',
      flag('--node <name>', "ask the API server for this node's pods").conflicts('kubeletUrl'),
      flag('--kubelet-url <url>', "ask a kubelet's read-only port; the whole URL, with /pods"),
    ),
  ],
  exit: '0 listed; 1 no such node; 2 could not run',
  examples: ['aldente mesh registrations --node node-1 -o json'],
  load: async () => (await handlers()).registrations,
});

export const mesh = (): Subcommands => ({
  summary: "Show the service mesh's backends and registrations",
  commands: { status, registrations },
});
