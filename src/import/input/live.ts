import PQueue from 'p-queue';
import { UserError } from '../../errors.js';
import type { KubeObject } from '../../format/bundle.js';
import { ApiError } from '../../kube/api-error.js';
import type { KubeClient } from '../../kube/client.js';
import type { ResourceType } from '../../kube/resources.js';
import { groupKind, RESOURCES, refTo } from '../../kube/resources.js';
import { at, listAt, recordAt, textAt } from '../../values.js';
import type { Note, Source } from '../objects.js';
import { asObject, isWorkload } from '../objects.js';

/** Not listed with the rest. Secrets are read only on request, and the others are records that the cluster keeps for itself. */
const NOT_LISTED = new Set([
  'Secret',
  'Event',
  'Event.events.k8s.io',
  'Lease.coordination.k8s.io',
  'ControllerRevision.apps',
  'CSIStorageCapacity.storage.k8s.io',
]);

/** A kind that can't be listed is added to `warnings`, unless it is a kind of workload. */
export async function readLive(client: KubeClient, namespace: string, warnings: Note[]): Promise<Source[]> {
  const skipping = (what: string) => (error: unknown) => {
    if (!(error instanceof ApiError) || error.status === 401) throw error;
    warnings.push({ object: what, text: `Nothing of it was imported. ${error.message}` });
    return [];
  };
  const groups = listAt(await client.discover('/apis'), 'groups');
  const ofGroups = await Promise.all(
    groups.map((group) => typesOfGroup(client, group).catch(skipping(`API group ${textAt(group, 'name')}`))),
  );
  const types = [...(await typesIn(client, 'v1')), ...ofGroups.flat()];

  const list = async (type: ResourceType): Promise<KubeObject[]> => {
    const { apiVersion, kind } = type;
    const parse = (item: unknown): KubeObject | undefined => asObject({ ...recordAt(item), apiVersion, kind });
    const listing = client.list(type, { namespace }, parse).then(({ items }) => items);
    return isWorkload({ apiVersion, kind, metadata: { name: '' } }) ? listing : listing.catch(skipping(`Kind ${kind}`));
  };
  const lists = await new PQueue({ concurrency: 8 }).addAll(types.map((type) => () => list(type)));
  const own = await client
    .get(refTo('Namespace', undefined, namespace))
    .catch(skipping(`Namespace ${namespace}, with its labels`));
  if (own === undefined) throw new UserError(`${client.server} has no namespace ${namespace}`, 'Check --namespace.');
  return [asObject(own) ?? [], ...lists].flat().map((object) => ({ object }));
}

export async function readLiveSecrets(client: KubeClient, namespace: string): Promise<Source[]> {
  const parse = (item: unknown): KubeObject | undefined =>
    asObject({ ...recordAt(item), apiVersion: 'v1', kind: 'Secret' });
  const { items } = await client.list(RESOURCES.Secret, { namespace }, parse);
  return items.map((object) => ({ object }));
}

/** Each kind once, in the group's best version that has it. */
async function typesOfGroup(client: KubeClient, group: unknown): Promise<ResourceType[]> {
  const versions = [at(group, 'preferredVersion'), ...listAt(group, 'versions')];
  const names = new Set(versions.flatMap((version) => textAt(version, 'groupVersion') ?? []));
  const types = (await Promise.all([...names].map((name) => typesIn(client, name)))).flat();
  return types.filter(({ kind }, index) => types.findIndex((other) => other.kind === kind) === index);
}

async function typesIn(client: KubeClient, apiVersion: string): Promise<ResourceType[]> {
  const document = await client.discover(`${apiVersion === 'v1' ? '/api' : '/apis'}/${apiVersion}`);
  return listAt(document, 'resources').flatMap((entry) => {
    const [kind, plural] = [textAt(entry, 'kind'), textAt(entry, 'name')];
    const isStored = ['list', 'create'].every((verb) => listAt(entry, 'verbs').includes(verb));
    if (!kind || !plural || plural.includes('/') || !isStored || at(entry, 'namespaced') !== true) return [];
    return NOT_LISTED.has(groupKind({ apiVersion, kind })) ? [] : { apiVersion, kind, plural };
  });
}
