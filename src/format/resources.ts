import type { LoadedResource, ResourceConfig, ResourceService, ResourceSetting } from '../config/paasta/resources.js';
import { problemAt } from '../config/problem.js';
import type { Run } from '../config/target.js';
import type { SecretUse } from '../secrets/file.js';
import { SHARED_SERVICE, secretId } from '../secrets/file.js';
import { groupBy } from '../values.js';
import type { KubeObject, PrimaryBundle } from './bundle.js';
import { NO_ROLLOUT } from './bundle.js';
import { edition2Resource } from './edition2/resource.js';
import { withPlainNumbers } from './frozen/bundle.js';
import { customResource, isEks, resourceNamespace } from './frozen/resource.js';
import { identityOf, withTree } from './identity.js';
import { appName } from './names.js';

// Renders custom resources, from their services' files to bundles.

export type RenderedResource =
  | Exclude<LoadedResource, { status: 'ok' }>
  | (Omit<Extract<LoadedResource, { status: 'ok' }>, 'config'> & { readonly bundle: PrimaryBundle });

export interface RenderedResourceService extends Omit<ResourceService, 'instances'> {
  readonly instances: readonly RenderedResource[];
}

/** A kind of custom resource that the settings name. Several file prefixes may name one kind. */
export interface ResourceKind {
  readonly type: { readonly apiVersion: string; readonly kind: string; readonly plural: string };
  /** In edition 2 there is none, as each resource is in its service's namespace. */
  readonly namespace: string | undefined;
  /** Edition 1 deploys a kind only if its CRD has a label, unless the run may not read CRDs. */
  readonly needsLabelledCrd: boolean;
  readonly settings: readonly ResourceSetting[];
  /** For each file prefix, whether its resources have the `eks` label. */
  readonly eks: readonly boolean[];
}

/** What the tree has of one kind. */
export interface KindResources {
  readonly kind: ResourceKind;
  readonly services: readonly RenderedResourceService[];
}

export function resourceKinds({ settings, edition, namespaces }: Run): ResourceKind[] {
  const byCrd = groupBy(
    settings.keys.kubernetes_custom_resources,
    ({ group, kube_kind }) => `${kube_kind.plural}.${group}`,
  );
  return [...byCrd.values()].flatMap((entries) =>
    entries.slice(0, 1).map((first) => ({
      type: {
        apiVersion: `${first.group}/${first.version}`,
        kind: first.kube_kind.singular,
        plural: first.kube_kind.plural,
      },
      namespace: edition === 1 ? resourceNamespace(first) : undefined,
      needsLabelledCrd: edition === 1 && namespaces === undefined,
      settings: entries,
      eks: entries.map((entry) => edition === 1 && isEks(entry)),
    })),
  );
}

/** Renders every service's instances of one kind. Two that want one name both fail. */
export function renderResources(kind: ResourceKind, services: readonly ResourceService[]): KindResources {
  const configs = services.flatMap(({ instances }) =>
    instances.flatMap((loaded) => (loaded.status === 'ok' ? loaded.config : [])),
  );
  const byName = groupBy(configs, appName);
  const render = (loaded: LoadedResource): RenderedResource => {
    if (loaded.status !== 'ok') return loaded;
    const { config, ...named } = loaded;
    const rivals = byName.get(appName(config)) ?? [];
    if (rivals.length < 2) return { ...named, bundle: resourceBundle(config) };
    const both = rivals.map(({ service, instance, setting }) => `${service}.${instance} (${setting.file_prefix})`);
    const message = `${both.join(' and ')} would both be named ${appName(config)}`;
    return {
      ...named,
      status: 'failed',
      problems: [problemAt('error', config.spec, message, 'Rename or remove one.')],
    };
  };
  return { kind, services: services.map((service) => ({ ...service, instances: service.instances.map(render) })) };
}

function resourceBundle(config: ResourceConfig): PrimaryBundle {
  const { service, instance } = config;
  const primary =
    config.run.edition === 2
      ? edition2Resource(config)
      : withTree(withPlainNumbers(customResource(config)), config.run);
  const configSha = identityOf(primary.metadata.labels ?? {})?.configSha ?? '';
  return {
    id: `${service}.${instance}`,
    service,
    instance,
    namespace: primary.metadata.namespace ?? '',
    primary,
    members: [],
    needs: { secrets: secretsInSpec(primary, service).map(secretId) },
    configSha,
    ownConfig: () => configSha,
    rollout: NO_ROLLOUT,
  };
}

/** The operator reads the spec, so a secret may be named anywhere in it. */
export function secretsInSpec(resource: KubeObject, service: string): SecretUse[] {
  const references = JSON.stringify(resource).matchAll(/"(SHARED_)?SECRET\(([\w-]+)\)"/g);
  const { namespace = '' } = resource.metadata;
  return Array.from(references, ([, shared, name = '']) => ({
    owner: shared ? SHARED_SERVICE : service,
    name,
    namespace,
  }));
}
