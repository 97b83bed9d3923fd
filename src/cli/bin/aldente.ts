import { addCompletion } from '../completion.js';
import { defineAll, withExamples } from '../define.js';
import { restart, scale } from '../specs/by-hand.js';
import { approve, check } from '../specs/canary.js';
import { autoscaling, freeze, hold, release, unfreeze } from '../specs/controls.js';
import { apply, daemon, diff, init, list, reconcile, render, setImage, validate } from '../specs/deploy.js';
import { exec, portForward } from '../specs/exec.js';
import { explain } from '../specs/explain.js';
import { history } from '../specs/history.js';
import { importObjects } from '../specs/import.js';
import { install } from '../specs/install.js';
import { mesh } from '../specs/mesh.js';
import { notify } from '../specs/notify.js';
import { customResources, job } from '../specs/operators.js';
import { promote } from '../specs/promote.js';
import { rollback } from '../specs/rollback.js';
import { secrets } from '../specs/secrets.js';
import { logs, pods, status } from '../specs/status.js';
import { ui } from '../specs/ui.js';
import { wait } from '../specs/wait.js';
import { start } from '../start.js';

const COMMANDS = {
  'Get started': { init, import: importObjects, install },
  'Work on the config': { validate, render, explain, list, 'set-image': setImage, promote, secrets },
  Deploy: { diff, reconcile, apply, daemon, wait, notify },
  'See what runs': { status, history, logs, ui, check },
  'Step in': { rollback, approve, restart, scale, hold, release, freeze, unfreeze, autoscaling },
  'Pods, Jobs and operators': { exec, 'port-forward': portForward, pods, job, resources: customResources },
};

await start('aldente', (program) => {
  program.description('Deploys short per-service YAML configs to Kubernetes.');
  // Defining every command's flags is a noticeable part of a short run.
  const named = Object.values(COMMANDS)
    .flatMap((commands) => Object.entries(commands))
    .filter(([name]) => name === process.argv[2]);
  if (named.length > 0) return defineAll(program, Object.fromEntries(named));
  for (const [heading, commands] of Object.entries(COMMANDS)) defineAll(program.commandsGroup(`${heading}:`), commands);
  addCompletion(program.commandsGroup('Other:'));
  program.helpCommand('help [command]', "Show a command's flags, and examples");
  defineAll(program.commandsGroup('For PaaSTA:'), { mesh });
  withExamples(program, ['aldente init', 'aldente diff --cluster prod', 'aldente reconcile --cluster prod']);
});
