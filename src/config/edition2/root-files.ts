import type { Folder } from '../folder.js';
import { MANIFESTS } from '../loaded.js';
import { ConfigError, problemAt } from '../problem.js';
import { SETTINGS_FILE } from '../settings.js';
import type { Run } from '../target.js';
import type { Content } from './file-content.js';
import { contentOf, INSTANCE_FILE, JSON_FILE, YAML_FILE } from './file-content.js';
import { everySuffix, ownSuffixes } from './groups.js';
import { instanceFileOf, serviceFileOf } from './service-files.js';
import { notRead } from './stray-files.js';

/** Refuses a service's files that lie beside the settings. Nothing says which service has lost them, so they stop all. */
export function assertNothingMisplaced(root: Folder, run: Run): void {
  if (run.edition !== 2) return;
  const others = everySuffix(run).filter((suffix) => !ownSuffixes(run).includes(suffix));
  const skipped = [SETTINGS_FILE, ...others.flatMap((suffix) => [instanceFileOf(suffix), serviceFileOf(suffix)])];
  const problems = root.names
    .filter((name) => (YAML_FILE.test(name) || JSON_FILE.test(name)) && !skipped.includes(name))
    .flatMap((name) => {
      const content = contentOf(root, name);
      return content ? problemAt('error', root.pathOf(name), ...notRead(content, wayHome(name, content))) : [];
    });
  if (problems.length > 0) throw new ConfigError(problems);
}

function wayHome(name: string, content: Content): string {
  if (content === 'objects') return `Move it into ${MANIFESTS}/ in its service's folder.`;
  if (content === 'defaults' && name.startsWith('service-')) return "Move it into its service's folder.";
  if (content === 'defaults')
    return `Move it to service.yaml in its service's folder, or put its keys under "defaults" in ${SETTINGS_FILE}.`;
  return INSTANCE_FILE.test(name)
    ? "Move it into its service's folder."
    : `Move it into its service's folder, as in ${name.replace(/\..*/, '')}/kubernetes.yaml.`;
}
