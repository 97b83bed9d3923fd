import path from 'node:path';
import { UserError } from '../src/errors.js';
import { findOrInstall } from './cluster/conda.js';
import { findOnPath } from './cluster/programs.js';

export async function findVault(env = process.env): Promise<string> {
  const folder = await findOrInstall({ name: 'vault', packages: ['vault'], programs: ['vault'] }, env);
  const program = folder ? path.join(folder, 'vault') : findOnPath('vault', env);
  if (program) return program;
  throw new UserError('The tests need Vault', 'Put micromamba, mamba or conda on the PATH, or vault itself.');
}
