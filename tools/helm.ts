import path from 'node:path';
import { UserError } from '../src/errors.js';
import { findOrInstall } from './cluster/conda.js';
import { findOnPath } from './cluster/programs.js';

/** The `helm` program, for the test that takes a release over. */
export async function findHelm(env = process.env): Promise<string> {
  const folder = await findOrInstall({ name: 'helm', packages: ['kubernetes-helm=4.2.0'], programs: ['helm'] }, env);
  const program = folder ? path.join(folder, 'helm') : findOnPath('helm', env);
  if (program) return program;
  throw new UserError('The tests need Helm', 'Put micromamba, mamba or conda on the PATH, or Helm 4 itself.');
}
