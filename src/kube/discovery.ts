import { at, listAt, textAt } from '../values.js';
import type { KubeClient } from './client.js';
import type { ResourceType } from './resources.js';
import { groupOf } from './resources.js';

const API_VERSION = /^([a-z0-9][a-z0-9.-]*\/)?[a-z0-9]+$/;

/** Asks the API server which kinds it serves. Each answer is kept for as long as this object. */
export class Discovery {
  private readonly documents = new Map<string, Promise<unknown>>();

  constructor(private readonly client: KubeClient) {}

  async find(apiVersion: string, kind: string): Promise<ResourceType | undefined> {
    if (!API_VERSION.test(apiVersion)) return undefined;
    const document = await this.read(`${groupOf(apiVersion) === '' ? '/api' : '/apis'}/${apiVersion}`);
    // A name with a slash is a subresource.
    const found = listAt(document, 'resources').find(
      (entry) => at(entry, 'kind') === kind && !textAt(entry, 'name')?.includes('/'),
    );
    const plural = textAt(found, 'name');
    return plural === undefined
      ? undefined
      : { apiVersion, kind, plural, clusterScoped: at(found, 'namespaced') !== true };
  }

  /** Finds the kind in any version of its group, since an operator's upgrade may have retired the one given. */
  async findInAnyVersion(apiVersion: string, kind: string): Promise<ResourceType | undefined> {
    const exact = await this.find(apiVersion, kind);
    if (exact || !API_VERSION.test(apiVersion) || groupOf(apiVersion) === '') return exact;
    for (const version of listAt(await this.read(`/apis/${groupOf(apiVersion)}`), 'versions')) {
      const found = await this.find(textAt(version, 'groupVersion') ?? '', kind);
      if (found) return found;
    }
    return undefined;
  }

  private read(path: string): Promise<unknown> {
    const reading = this.documents.get(path) ?? this.client.discover(path);
    this.documents.set(path, reading);
    return reading;
  }
}
