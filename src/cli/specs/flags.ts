import { type Command, Option } from 'commander';
import { SHARED_GROUPS } from '../help.js';

export function flag(flags: string, description: string): Option {
  return new Option(flags, description);
}

/** The flag can also be given as a variable: `--log-format` as `ALDENTE_LOG_FORMAT`. */
export function setting(flags: string, description: string): Option {
  const option = flag(flags, description);
  return option.env(`ALDENTE_${option.name().toUpperCase().replaceAll('-', '_')}`);
}

export function group(heading: string, ...options: Option[]): Option[] {
  return options.map((option) => option.helpGroup(`${heading}:`));
}

export function repeatable(flags: string, description: string): Option {
  return flag(flags, `${description}; may be repeated`).argParser((value, earlier: string[] = []) => [
    ...earlier,
    value,
  ]);
}

/** Of no use to a tree of edition 2. */
export function paastaFlags(...options: Option[]): Option[] {
  return group(SHARED_GROUPS.paasta, ...options);
}

/** Sets the value of `--soa-dir`, so that the last of the two counts, and either goes over both variables. */
class DirOption extends Option {
  override attributeName(): string {
    return 'soaDir';
  }
}

export function treeFlags(): Option[] {
  return [
    ...group(
      SHARED_GROUPS.tree,
      setting('-c, --cluster <name>', 'which of its clusters (default: the only one)'),
      new DirOption('-d, --dir <dir>', 'its folder (default: ./services)').env('ALDENTE_DIR'),
    ),
    ...paastaFlags(
      setting('--soa-dir <dir>', 'the same as --dir, whose default is /nail/etc/services if that exists'),
      setting('--system-config <dir>', 'default: $PAASTA_SYSTEM_CONFIG_DIR, /etc/paasta'),
      setting('--eks', 'read the files eks-<cluster>.yaml'),
      setting('--profile <name>', 'the dialect, by default paasta if there is a system config').choices([
        'paasta',
        'standalone',
      ]),
    ),
  ];
}

export function connectionFlags(): Option[] {
  return group(
    SHARED_GROUPS.connection,
    setting('--kubeconfig <file>', "default: as kubectl, or the pod's account"),
    setting('--context <name>', "default: the cluster's, else the current one"),
    setting('--request-timeout <time>', 'for each request (default: 30s)'),
    setting('--timeout <time>', 'for the whole command, such as 90s or 5m'),
  );
}

export function outputFlags(...formats: [string, ...string[]]): Option[] {
  return group(
    SHARED_GROUPS.output,
    setting('-o, --output <format>', 'results').choices(formats).default(formats[0]),
    setting('--log-format <format>', 'the log on stderr, by default text on a terminal and json elsewhere').choices([
      'text',
      'json',
    ]),
    setting('-v, --verbose', 'say more; twice for each request').argParser(
      (text: string | undefined, level: number = 0) => (text ? Number(text) || 1 : level + 1),
    ),
  );
}

export function deleteFlags(): Option[] {
  return [
    setting(
      '-t, --kill-threshold <share>',
      'delete nothing if more than this share of the instances would go (default: 0.5)',
    ),
    flag('-f, --force', 'delete even then, and wait for no successor'),
  ];
}

export function rateLimitFlag(): Option {
  return setting('-l, --rate-limit <n>', 'write at most n workloads, new code first');
}

export function budgetFlag(): Option {
  return setting(
    '--max-bouncing <n|n%>',
    'restart instances for a change of config only while fewer than this are rolling out',
  );
}

export function sharedClusterFlag(): Option {
  return setting('--shared-cluster', "go on among another cluster's workloads");
}

export function planFlags(): Option[] {
  return [
    ...group(
      'Plan',
      flag('--repair-drift', 'undo edits that were made by hand'),
      flag('--recreate-statefulsets', 'if an immutable field changes; the pods stay'),
    ),
    ...group(
      'Guards',
      rateLimitFlag(),
      budgetFlag(),
      flag('--no-prune', 'delete no workload'),
      ...deleteFlags(),
      sharedClusterFlag(),
      flag('--allow-older-commit', 'overwrite what a newer commit has deployed'),
    ),
    ...paastaFlags(flag('--switch-profile', "take over and restart the other profile's pods")),
  ];
}

export function shardFlag(): Option {
  return setting('--shard <i/n>', 'only part i of n of the services, from 0');
}

export function concurrencyFlag(): Option {
  return setting('--concurrency <n>', 'instances written at a time (default: 16)');
}

export function metricsFlags(): Option[] {
  return group(
    'Metrics',
    setting('--metrics-file <file>', 'write them here, for node_exporter'),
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
    setting('--cache-dir <dir>', 'default: ~/.cache/aldente/passes'),
    flag('--no-cache', 'read and compare every service'),
  );
}

export function vaultTokenFlag(): Option {
  return setting('--vault-token-file <file>', 'default: $VAULT_TOKEN, else ~/.vault-token');
}

export function ageIdentityFlag(): Option {
  return setting('--age-identity-file <file>', 'age keys (default: $ALDENTE_AGE_IDENTITY)');
}

export function credentialFlags(): Option[] {
  return group('Secrets', ageIdentityFlag(), vaultTokenFlag());
}

export function encryptionFlags(defaultProvider: string): Option[] {
  return [
    flag('--provider <name>', defaultProvider).choices(['age', 'vault']),
    repeatable('--recipient <key>', 'an age public key (default: the age_recipients setting)'),
    vaultTokenFlag(),
  ];
}

/** Edition 2 has both parts in every plan. */
export function syncFlags(): Option[] {
  return paastaFlags(
    setting('--sync-secrets', "include the tree's secrets"),
    setting('--sync-resources', 'include its custom resources'),
  );
}

export function uiAccessFlags(): Option[] {
  return [
    flag('--no-auth', 'ask for no token, behind a proxy that logs people in'),
    setting('--allow-host <names>', 'the host names by which it is reached, with commas, besides localhost'),
  ];
}
