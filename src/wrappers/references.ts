import { keyOf, refTo } from '../kube/resources.js';
import { at, listAt, textAt } from '../values.js';

// What a pod template names besides its image.

export interface Reference {
  readonly kind: 'ConfigMap' | 'Secret' | 'ServiceAccount' | 'PersistentVolumeClaim';
  readonly name: string;
}

function containersOf(template: unknown): unknown[] {
  return ['initContainers', 'containers'].flatMap((field) => listAt(template, 'spec', field));
}

export function referencesOf(template: unknown): Reference[] {
  const containers = containersOf(template);
  const volumes = listAt(template, 'spec', 'volumes');
  const sources = [...volumes, ...volumes.flatMap((volume) => listAt(volume, 'projected', 'sources'))];
  const variables = containers.flatMap((container) => listAt(container, 'env'));
  const wholes = containers.flatMap((container) => listAt(container, 'envFrom'));
  const named = (kind: Reference['kind'], among: readonly unknown[], ...path: string[]): Reference[] =>
    among.flatMap((each) => {
      const name = textAt(each, ...path);
      return name ? { kind, name } : [];
    });
  const account = textAt(template, 'spec', 'serviceAccountName') ?? textAt(template, 'spec', 'serviceAccount');
  return [
    ...named('ConfigMap', sources, 'configMap', 'name'),
    ...named('ConfigMap', variables, 'valueFrom', 'configMapKeyRef', 'name'),
    ...named('ConfigMap', wholes, 'configMapRef', 'name'),
    ...named('Secret', sources, 'secret', 'secretName'),
    ...named('Secret', sources, 'secret', 'name'),
    ...named('Secret', variables, 'valueFrom', 'secretKeyRef', 'name'),
    ...named('Secret', wholes, 'secretRef', 'name'),
    ...named('Secret', listAt(template, 'spec', 'imagePullSecrets'), 'name'),
    ...named('PersistentVolumeClaim', volumes, 'persistentVolumeClaim', 'claimName'),
    ...(template === undefined ? [] : [{ kind: 'ServiceAccount', name: account || 'default' } as const]),
  ];
}

export function referenceKey({ kind, name }: Reference, namespace: string | undefined): string {
  return keyOf(refTo(kind, namespace, name));
}

/** The kubelet brings a mounted ConfigMap up to date, but not a variable or a `subPath`. No `key` means all of them. */
export function readAtStart(template: unknown): { readonly name: string; readonly key?: string | undefined }[] {
  const volumes = listAt(template, 'spec', 'volumes');
  const ofMount = (mount: unknown): unknown[] => {
    const subPath = textAt(mount, 'subPath');
    const volume = volumes.find((each) => at(each, 'name') === at(mount, 'name'));
    if (!subPath && !at(mount, 'subPathExpr')) return [];
    return [volume, ...listAt(volume, 'projected', 'sources')].map((source) => {
      const items = listAt(source, 'configMap', 'items');
      const item = items.find((each) => at(each, 'path') === subPath);
      return { name: at(source, 'configMap', 'name'), key: items.length > 0 ? at(item, 'key') : subPath };
    });
  };
  return containersOf(template)
    .flatMap((container) => [
      ...listAt(container, 'env').map((variable) => at(variable, 'valueFrom', 'configMapKeyRef')),
      ...listAt(container, 'envFrom').map((source) => at(source, 'configMapRef')),
      ...listAt(container, 'volumeMounts').flatMap(ofMount),
    ])
    .flatMap((read) => {
      const name = textAt(read, 'name');
      return name ? { name, key: textAt(read, 'key') } : [];
    });
}

export function imagesOf(template: unknown): string[] {
  return containersOf(template).flatMap((container) => textAt(container, 'image') ?? []);
}

export function claimsIn(template: unknown): string[] {
  return referencesOf(template).flatMap(({ kind, name }) => (kind === 'PersistentVolumeClaim' ? name : []));
}
