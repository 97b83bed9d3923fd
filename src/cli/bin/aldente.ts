import { define, withExamples } from '../define.js';
import { apply, diff, list, reconcile, render } from '../deploy-commands.js';
import { start } from '../start.js';

const COMMANDS = { reconcile, apply, diff, render, list };

await start('aldente', (program) => {
  program.description('Deploys short per-service YAML configs to Kubernetes.');
  for (const [name, spec] of Object.entries(COMMANDS)) define(program.command(name), spec());
  withExamples(program, ['aldente diff --cluster prod', 'aldente reconcile --cluster prod']);
});
