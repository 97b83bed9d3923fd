import { addControlCommands } from '../control-commands.js';
import { define, withExamples } from '../define.js';
import { apply, daemon, diff, init, list, reconcile, render, validate } from '../deploy-commands.js';
import { start } from '../start.js';
import { addStatusCommands } from '../status-commands.js';

const COMMANDS = { reconcile, apply, diff, render, validate, list, init, daemon };

await start('aldente', (program) => {
  program.description('Deploys short per-service YAML configs to Kubernetes.');
  for (const [name, spec] of Object.entries(COMMANDS)) define(program.command(name), spec());
  addStatusCommands(program);
  addControlCommands(program);
  withExamples(program, ['aldente diff --cluster prod', 'aldente reconcile --cluster prod']);
});
