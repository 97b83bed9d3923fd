import { addCompletion } from '../completion.js';
import { defineAll, withExamples } from '../define.js';
import { restart, scale } from '../specs/by-hand.js';
import { approve, check } from '../specs/canary.js';
import { addControlCommands } from '../specs/controls.js';
import { apply, daemon, diff, init, list, reconcile, render, setImage, validate } from '../specs/deploy.js';
import { exec, portForward } from '../specs/exec.js';
import { explain } from '../specs/explain.js';
import { history } from '../specs/history.js';
import { importObjects } from '../specs/import.js';
import { addMeshCommands } from '../specs/mesh.js';
import { addNotifyCommands } from '../specs/notify.js';
import { addOperatorCommands } from '../specs/operators.js';
import { promote } from '../specs/promote.js';
import { rollback } from '../specs/rollback.js';
import { addSecretCommands } from '../specs/secrets.js';
import { addStatusCommands } from '../specs/status.js';
import { ui } from '../specs/ui.js';
import { wait } from '../specs/wait.js';
import { start } from '../start.js';

const COMMANDS = {
  reconcile,
  apply,
  diff,
  wait,
  history,
  rollback,
  approve,
  check,
  restart,
  scale,
  render,
  explain,
  validate,
  list,
  init,
  'set-image': setImage,
  promote,
  import: importObjects,
  daemon,
  ui,
  exec,
  'port-forward': portForward,
};

await start('aldente', (program) => {
  program.description('Deploys short per-service YAML configs to Kubernetes.');
  defineAll(program, COMMANDS);
  addStatusCommands(program);
  addMeshCommands(program);
  addControlCommands(program);
  addSecretCommands(program);
  addOperatorCommands(program);
  addNotifyCommands(program);
  addCompletion(program);
  withExamples(program, ['aldente diff --cluster prod', 'aldente reconcile --cluster prod']);
});
