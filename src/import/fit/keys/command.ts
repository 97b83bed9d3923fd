import { at, listAt, recordAt, unlessEmpty } from '../../../values.js';
import type { Proposal } from './proposal.js';
import { each, only } from './proposal.js';

export function proposeCommand(container: unknown): Proposal[] {
  const command = unlessEmpty(listAt(container, 'command'));
  const asLine = command?.length === 3 ? only({ cmd: command[2] }) : [];
  return [only({ args: at(container, 'args') }), [...asLine, ...only({ cmd: command })]];
}

export function proposeLifecycle(container: unknown): Proposal[] {
  const { exec, sleep } = recordAt(container, 'lifecycle', 'preStop');
  const commands = proposeCommand(exec).flat();
  return [
    ...each({ image_pull_policy: at(container, 'imagePullPolicy'), working_dir: at(container, 'workingDir') }),
    sleep ? only({ pre_stop: { sleep: at(sleep, 'seconds') } }) : commands.map(({ cmd }) => ({ pre_stop: cmd })),
  ];
}
