// `make traffic`. Downloads need the machine's network, so they come first, and the rest runs without it.
import { UserError } from '../../src/errors.js';
import { findHelm } from '../helm.js';
import { findPrometheus } from '../prometheus.js';
import { chosen } from './choice.js';
import { runInOwnNetwork } from './rig/network.js';
import { installRig } from './rig/rig.js';

try {
  const { tools, hasCanaries } = chosen(process.env);
  if (tools.includes('helm')) await findHelm();
  if (hasCanaries) await findPrometheus();
  await installRig();
  process.exitCode = await runInOwnNetwork(new URL('compare.ts', import.meta.url));
} catch (error) {
  if (!(error instanceof UserError)) throw error;
  console.error(error.message);
  process.exitCode = 2;
}
