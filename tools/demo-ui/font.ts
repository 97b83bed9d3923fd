import { existsSync, renameSync } from 'node:fs';
import path from 'node:path';
import { cachePathOf, unpackDebian } from '../debian.js';

const INTER = { program: 'inter', packages: ['fonts-inter'], site: 'https://rsms.me/inter/' };

/** An environment in which Chromium has the page's font. A Linux server has none that looks like a desktop's. */
export async function withInter(env: NodeJS.ProcessEnv): Promise<NodeJS.ProcessEnv> {
  if (process.platform !== 'linux') return env;
  const share = cachePathOf(INTER.program, env);
  if (!existsSync(share)) await unpackDebian(INTER, env, (root) => renameSync(path.join(root, 'usr/share'), share));
  return { ...env, XDG_DATA_HOME: share };
}
