// Finds the ZooKeeper that the tests read PaaSTA's autoscaling pause from. It comes from Debian's packages, without
// root.
import { existsSync, renameSync } from 'node:fs';
import path from 'node:path';
import { UserError } from '../src/errors.js';
import { findOrInstall } from './cluster/conda.js';
import { findOnPath } from './cluster/programs.js';
import { cachePathOf, unpackDebian } from './debian.js';

const ZOOKEEPER = {
  program: 'zookeeper',
  packages: ['libzookeeper-java'],
  withDependencies: true,
  site: 'https://zookeeper.apache.org/',
};
const JAVA = { name: 'java', packages: ['openjdk=17'], programs: ['java'] };
const JAR_FOLDER = 'usr/share/java';
const JARS = ['zookeeper', 'zookeeper-jute', 'metrics-core', 'snappy-java', 'commons-io', 'slf4j-api', 'slf4j-simple'];

/** The command that runs a server alone. It takes the path of a config file. */
export async function findZooKeeper(env = process.env): Promise<{ program: string; args: string[] }> {
  const cached = cachePathOf('zookeeper', env);
  // Packages that this system has are not unpacked, so each jar may be in either place.
  const placesOf = (jar: string): string[] => [cached, '/'].map((root) => path.join(root, JAR_FOLDER, `${jar}.jar`));
  if (!placesOf('zookeeper').some(existsSync)) {
    await unpackDebian(ZOOKEEPER, env, (root) => {
      // Another run may have finished first.
      if (!existsSync(cached)) renameSync(root, cached);
    });
  }
  const classPath = JARS.flatMap(placesOf).filter(existsSync).join(path.delimiter);
  return { program: await findJava(env), args: ['-cp', classPath, 'org.apache.zookeeper.server.ZooKeeperServerMain'] };
}

async function findJava(env: NodeJS.ProcessEnv): Promise<string> {
  const installed = findOnPath('java', env);
  if (installed) return installed;
  const folder = await findOrInstall(JAVA, env);
  if (folder) return path.join(folder, 'java');
  throw new UserError('ZooKeeper needs Java', 'Put java on your PATH, or install micromamba.');
}
