import { addControlCommands } from '../control-commands.js';
import { defineAll, withExamples } from '../define.js';
import { apply, daemon, diff, init, list, reconcile, render, validate } from '../deploy-commands.js';
import { addMeshCommands } from '../mesh-commands.js';
import { addOperatorCommands } from '../operator-commands.js';
import { addSecretCommands } from '../secret-commands.js';
import { start } from '../start.js';
import { addStatusCommands } from '../status-commands.js';

const COMMANDS = { reconcile, apply, diff, render, validate, list, init, daemon };

await start('aldente', (program) => {
  program.description('Deploys short per-service YAML configs to Kubernetes.');
  defineAll(program, COMMANDS);
  addStatusCommands(program);
  addMeshCommands(program);
  addControlCommands(program);
  addSecretCommands(program);
  addOperatorCommands(program);
  withExamples(program, ['aldente diff --cluster prod', 'aldente reconcile --cluster prod']);
});
