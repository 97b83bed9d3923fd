import type { Folder } from '../../config/folder.js';
import { isFrozenConfig, isManifestsConfig } from '../../config/instance.js';
import type { InstanceLoader } from '../../config/paasta/instance.js';
import { loadInstance } from '../../config/paasta/instance.js';
import { readResourceService } from '../../config/paasta/resources.js';
import { readInstanceFile } from '../../config/paasta/service-files.js';
import { collectProblems, dedupe, isError } from '../../config/problem.js';
import { Selection } from '../../config/selector.js';
import type { Service } from '../../config/service.js';
import { configsOfBothTypes, readService } from '../../config/service.js';
import type { Run } from '../../config/target.js';
import { edition2Resource } from '../../format/edition2/resource.js';
import { secretsUsedBy } from '../../format/edition2/used-secrets.js';
import { resourceNamespace } from '../../format/frozen/resource.js';
import { secretsNamedBy } from '../../format/frozen/secrets.js';
import { resourceKinds, secretsInSpec } from '../../format/resources.js';
import type { PassOptions } from '../../options.js';
import type { Problem } from '../../results.js';
import type { SecretUse } from '../../secrets/file.js';
import { plainSecretsOf, readSecretFile, SHARED_SERVICE, wholeSecretsOf } from '../../secrets/file.js';
import type { TreeSecrets } from '../../secrets/wanted.js';
import { readSecrets } from '../../secrets/wanted.js';

// Which namespace needs which secret, going by a service's instances.

/** If `namespace` names one of these, it gets every secret of the services. */
const OPEN_NAMESPACES = ['paasta-spark', 'paasta-cassandraclusters'];

export interface SecretSyncFlags {
  /** Secrets are written to no other namespace. */
  readonly namespace?: string | undefined;
  /** Instances are ignored, and each secret goes to its file's `extra_namespaces`. */
  readonly onlyExtraNamespaces?: boolean | undefined;
}

/** An instance's secrets should be in place before it is first deployed. */
const evenIfUndeployed: InstanceLoader = (run, written) => loadInstance(run, written, { without: new Set() });

/**
 * The secrets that one service needs. A selected instance stands for its whole service. `read` is the service, if it
 * has been read.
 */
export function readServiceSecrets(
  root: Folder,
  service: string,
  run: Run,
  options: PassOptions & SecretSyncFlags,
  read?: Service,
): TreeSecrets {
  const isSelected = new Selection(options.selectors ?? []).mayInclude(service);
  // The selector `_shared` is for rotating a shared secret, wherever it is used.
  const isWanted =
    new Selection([], options.shard).mayInclude(service) && (isSelected || options.selectors?.includes(SHARED_SERVICE));
  const problems: Problem[] = [];
  const uses = (isWanted ? usesIn(root, service, run, options, problems, read) : []).filter(
    ({ owner, namespace }) =>
      (isSelected || owner === SHARED_SERVICE) && namespace === (options.namespace ?? namespace),
  );
  const { secrets, failures } = readSecrets(root, run, uses);
  return {
    secrets,
    failures: problems.length > 0 ? [{ id: service, problems: dedupe(problems) }, ...failures] : failures,
  };
}

/** What goes wrong is added to `problems`, and the rest is still found. */
export function usesIn(
  root: Folder,
  service: string,
  run: Run,
  scope: SecretSyncFlags,
  problems: Problem[],
  read?: Service,
): SecretUse[] {
  if (scope.onlyExtraNamespaces) return extraUsesOf(root, service, problems);
  if (run.edition === 2) return edition2Uses(root, service, run, problems, read);
  const open = OPEN_NAMESPACES.find((namespace) => namespace === scope.namespace);
  if (open) return everythingOf(root, service, open, problems);
  const named = configsOfBothTypes(root, service, run, problems, evenIfUndeployed).flatMap(
    (config) => collectProblems(problems, () => secretsNamedBy(config)) ?? [],
  );
  const opaque = opaqueNamespaces(root, service, run, problems);
  return [...named, ...opaque.flatMap((namespace) => everythingOf(root, service, namespace, problems))];
}

function everythingOf(root: Folder, service: string, namespace: string, problems: Problem[]): SecretUse[] {
  return [service, SHARED_SERVICE].flatMap((owner) =>
    (collectProblems(problems, () => plainSecretsOf(root, owner)) ?? []).map(({ name }) => ({
      owner,
      name,
      namespace,
    })),
  );
}

function extraUsesOf(root: Folder, owner: string, problems: Problem[]): SecretUse[] {
  return (collectProblems(problems, () => plainSecretsOf(root, owner)) ?? []).flatMap(({ name }) => {
    const namespaces = collectProblems(problems, () => readSecretFile(root, { owner, name }))?.extra_namespaces ?? [];
    return namespaces.map((namespace) => ({ owner, name, namespace }));
  });
}

/** The namespaces in which the service runs things that other programs configure, and that may use any secret. */
function opaqueNamespaces(root: Folder, service: string, { cluster, settings }: Run, problems: Problem[]): string[] {
  const operators = settings.keys.kubernetes_custom_resources.map((setting) => ({
    prefix: setting.file_prefix,
    namespace: resourceNamespace(setting),
  }));
  const kinds = [...operators, { prefix: 'tron', namespace: 'tron' }, { prefix: 'adhoc', namespace: 'paasta' }];
  const folder = collectProblems(problems, () => root.folder(service));
  const hasInstances = (prefix: string): boolean =>
    Boolean(folder && collectProblems(problems, () => readInstanceFile(folder, `${prefix}-${cluster}.yaml`, []))?.size);
  return kinds.filter(({ prefix }) => hasInstances(prefix)).map(({ namespace }) => namespace);
}

function edition2Uses(
  root: Folder,
  name: string,
  run: Run,
  problems: Problem[],
  read: Service | undefined,
): SecretUse[] {
  const service = read ?? readService(root, name, run);
  // A pass over the instances reports their errors itself.
  const found = read ? [] : problems;
  found.push(...[service, ...(service?.instances ?? [])].flatMap((part) => part?.problems.filter(isError) ?? []));
  const configs = service?.instances.flatMap((loaded) => (loaded.status === 'ok' ? loaded.config : [])) ?? [];
  const ofInstances = configs.flatMap((config) =>
    isFrozenConfig(config) || isManifestsConfig(config) ? [] : secretsUsedBy(config, found),
  );
  const resources = resourceKinds(run).flatMap(
    ({ settings }) => readResourceService(root, name, run, settings).instances,
  );
  const ofResources = resources.flatMap((loaded) =>
    loaded.status === 'ok'
      ? secretsInSpec(edition2Resource(loaded.config), name).map((use) => ({
          ...use,
          neededBy: { id: loaded.id, at: loaded.config.spec },
        }))
      : [],
  );
  const wholes = (collectProblems(found, () => wholeSecretsOf(root, name)) ?? []).map(
    (whole): SecretUse => ({ owner: name, name: whole.name, namespace: whole.wholeIn, form: 'whole' }),
  );
  return [...ofInstances, ...ofResources, ...wholes];
}
