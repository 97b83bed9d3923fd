// What `init` writes. Both editions have the same paths and the same instance, since scripts may name them.

import { dump } from 'js-yaml';
import instanceSchema2 from '../../schema/edition2/instances.json' with { type: 'json' };
import serviceSchema2 from '../../schema/edition2/service.json' with { type: 'json' };
import settingsSchema2 from '../../schema/edition2/settings.json' with { type: 'json' };
import instanceSchema from '../../schema/instances.schema.json' with { type: 'json' };
import settingsSchema from '../../schema/settings.schema.json' with { type: 'json' };
import { SETTINGS_FILE } from '../config/settings.js';

/** The name as YAML, in quotes if it would otherwise be read as a number or a boolean. */
function asText(name: string): string {
  return dump(name).trimEnd();
}

function edition2SchemaFiles(): Record<string, string> {
  return {
    '.schema/instances.json': JSON.stringify(instanceSchema2),
    '.schema/settings.json': JSON.stringify(settingsSchema2),
    '.schema/service.json': JSON.stringify(serviceSchema2),
  };
}

export function edition2Starter(cluster: string, tree: string): Record<string, string> {
  return {
    [SETTINGS_FILE]: `# yaml-language-server: $schema=.schema/settings.json
edition: 2

# This name labels all that the tree makes. Trees that share a cluster must have different names.
tree: ${asText(tree)}

# Tie each cluster to its kubeconfig context with {context: NAME}. Until then, the current context is used.
clusters:
  ${asText(cluster)}: {}
cluster: ${asText(cluster)} # This one is used when the command line names none.

namespace: "{service}"

# Every instance starts from these. A pod gets nothing that the config doesn't ask for.
defaults:
  cpus: 100m
  mem: 128Mi
  on_failure: rollback
`,
    [`hello/kubernetes-${cluster}.yaml`]: `# yaml-language-server: $schema=../.schema/instances.json
# Each top-level key is an instance of the service "hello". Those in a file kubernetes.yaml run in every cluster.
web:
  image: nginxinc/nginx-unprivileged:1.27-alpine
  instances: 2 # To autoscale, write min_instances and max_instances.
  ports: {http: 8080}
  readiness: /
  expose: {port: 80} # With a host, this also makes an Ingress.
  security: restricted
`,
    ...edition2SchemaFiles(),
  };
}

export function edition1Starter(cluster: string, tree: string | undefined): Record<string, string> {
  return {
    [SETTINGS_FILE]: `# yaml-language-server: $schema=.schema/settings.json
# Settings for the whole tree. All are optional.
cluster: ${JSON.stringify(cluster)} # when the command line names none
${tree === undefined ? '' : `tree: ${asText(tree)}\n`}`,
    [`hello/kubernetes-${cluster}.yaml`]: `# yaml-language-server: $schema=../.schema/instances.json
# Each top-level key is an instance of the service "hello".
web:
  image: nginxinc/nginx-unprivileged:1.27-alpine
  container_port: 8080
  instances: 2 # or min_instances and max_instances, to autoscale
  cpus: 0.1
  mem: 128
  healthcheck_mode: http
  healthcheck_uri: /
  healthcheck_grace_period_seconds: 5
  expose: {port: 80}
`,
    '.schema/instances.json': JSON.stringify(instanceSchema),
    '.schema/settings.json': JSON.stringify(settingsSchema),
  };
}
