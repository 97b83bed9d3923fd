import { writeFileSync } from 'node:fs';
import { tempDir } from './tree.js';

/** Writes a kubeconfig with a context for each server. The first is the current one. */
export function kubeconfigWith(servers: Record<string, { server: string; ca: string; token: string }>): string {
  const entries = Object.entries(servers);
  const config = {
    'current-context': entries[0][0],
    contexts: entries.map(([name]) => ({ name, context: { cluster: name, user: name } })),
    clusters: entries.map(([name, { server, ca }]) => ({
      name,
      cluster: { server, 'certificate-authority-data': btoa(ca) },
    })),
    users: entries.map(([name, { token }]) => ({ name, user: { token } })),
  };
  const file = `${tempDir()}/kubeconfig`;
  writeFileSync(file, JSON.stringify(config));
  return file;
}
