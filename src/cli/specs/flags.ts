import { type Command, Option } from 'commander';

export function flag(flags: string, description: string): Option {
  return new Option(flags, description);
}

/** The flag can also be given as a variable: `--soa-dir` as `ALDENTE_SOA_DIR`. */
export function setting(flags: string, description: string): Option {
  const option = flag(flags, description);
  return option.env(`ALDENTE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function group(heading: string, ...options: Option[]): Option[] {
  return options.map((option) => option.helpGroup(`${heading}:`));
}

export function treeFlags(): Option[] {
  return group(
    'Config',
    setting('-c, --cluster <name>', 'the cluster, as in kubernetes-<name>.yaml'),
    setting('-d, --soa-dir <dir>', 'the config tree (default: /nail/etc/services if it exists, else ./services)'),
    setting('--system-config <dir>', "PaaSTA's system config (default: $PAASTA_SYSTEM_CONFIG_DIR, else /etc/paasta)"),
    setting('--eks', 'read eks-<name>.yaml instead'),
    setting('--profile <name>', 'default: paasta if there is a system config').choices(['paasta', 'standalone']),
  );
}

export function connectionFlags(): Option[] {
  return group(
    'Connection',
    setting('--kubeconfig <file>', "default: $KUBECONFIG, the pod's service account, ~/.kube/config"),
    setting('--context <name>', "default: the cluster's in aldente.yaml, $KUBECONTEXT, the current one"),
    setting('--request-timeout <duration>', 'for each request (default: 30s)'),
    setting('--timeout <duration>', 'for the whole command, such as 90s or 5m'),
  );
}

export function outputFlags(...formats: [string, ...string[]]): Option[] {
  return [
    setting('-o, --output <format>', 'of the results').choices(formats).default(formats[0]),
    setting('--log-format <format>', 'of the log on stderr (default: text on a terminal, else json)').choices([
      'text',
      'json',
    ]),
    setting('-v, --verbose', 'say more; twice for each request').argParser(
      (text: string | undefined, level: number = 0) => (text ? Number(text) || 1 : level + 1),
    ),
  ];
}

export function deleteFlags(): Option[] {
  return [
    setting(
      '-t, --kill-threshold <share>',
      'delete nothing if more than this share of instances would go (default: 0.5)',
    ),
    flag('-f, --force', 'delete even over the kill threshold, and without waiting for a successor'),
  ];
}

export function rateLimitFlag(): Option {
  return setting(
    '-l, --rate-limit <count>',
    'write at most this many workloads, new code first (default: 0, no limit)',
  );
}

export function budgetFlag(): Option {
  return setting(
    '--max-bouncing <count|percent%>',
    'start a config bounce only while fewer instances than this are rolling out',
  );
}

export function sharedClusterFlag(): Option {
  return setting('--shared-cluster', 'go on although every managed workload is labelled for another cluster');
}

export function planFlags(): Option[] {
  return group(
    'Plan',
    rateLimitFlag(),
    budgetFlag(),
    flag('--no-prune', 'delete no workload'),
    ...deleteFlags(),
    flag('--repair-drift', 'put back pod templates that were edited by hand'),
    flag('--recreate-statefulsets', 'make a StatefulSet again to change an immutable field; pods and claims stay'),
    flag('--switch-profile', 'take over workloads made under the other profile, which restarts them'),
    sharedClusterFlag(),
    flag('--allow-older-commit', 'change a service or a secret although a newer commit has deployed it'),
  );
}

export function shardFlag(): Option {
  return setting('--shard <I/N>', 'handle only the Ith of N parts of the services, counting from 0');
}

export function concurrencyFlag(): Option {
  return setting('--concurrency <count>', 'instances written at a time (default: 16)');
}

export function metricsFlags(): Option[] {
  return group(
    'Metrics',
    setting('--metrics-file <file>', "write them here, for node_exporter's textfile collector"),
    setting('--pushgateway <url>', 'push them to this Pushgateway'),
  );
}

const OFF = /^(|0|false|no|off)$/i;

/** Commander takes any variable that is set, even to nothing or to `false`, as given. */
export function dropUnsetVariables(command: Command): void {
  for (const option of command.options) {
    const value = option.envVar === undefined ? undefined : process.env[option.envVar];
    if (option.envVar && value !== undefined && (option.isBoolean() ? OFF.test(value) : value === '')) {
      delete process.env[option.envVar];
    }
  }
  command.commands.forEach(dropUnsetVariables);
}

export function cacheFlags(): Option[] {
  return group(
    'Cache',
    setting('--cache-dir <dir>', 'where a pass notes the unchanged services (default: $XDG_CACHE_HOME/aldente/passes)'),
    flag('--no-cache', 'read and compare every service'),
  );
}

export function vaultTokenFlag(): Option {
  return setting(
    '--vault-token-file <file>',
    'for the Vault at $VAULT_ADDR (default: $VAULT_TOKEN, else ~/.vault-token)',
  );
}

export function ageIdentityFlag(): Option {
  return setting('--age-identity-file <file>', 'age secret keys (default: those in $ALDENTE_AGE_IDENTITY)');
}

export function credentialFlags(): Option[] {
  return group('Secrets', ageIdentityFlag(), vaultTokenFlag());
}

export function encryptionFlags(defaultProvider: string): Option[] {
  return [
    flag('--provider <name>', defaultProvider).choices(['age', 'vault']),
    flag('--recipient <key>', 'an age public key; may be repeated (default: the age_recipients setting)').argParser(
      (recipient: string, earlier: string[] = []) => [...earlier, recipient],
    ),
    vaultTokenFlag(),
  ];
}

/** These flags add a part of the tree to the plan. */
export function syncFlags(): Option[] {
  return group(
    'Plan',
    setting('--sync-secrets', "include the tree's secrets"),
    setting('--sync-resources', "include the tree's custom resources, and delete those that have left it"),
  );
}

export function uiAccessFlags(): Option[] {
  return [
    flag('--no-auth', "ask for no token: behind a proxy that logs people in, or for PaaSTA's client"),
    setting('--allow-host <names>', 'the host names by which it is reached, with commas, besides localhost'),
  ];
}
