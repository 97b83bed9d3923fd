import { UserError } from '../errors.js';
import { ApiError } from './api-error.js';
import { readBodyJson, readBodyTail, readLines } from './connection/body.js';
import type { HttpRequest } from './connection/pool.js';
import type { ApiRequest, Transport } from './connection/transport.js';
import { type ItemParser, type ListQuery, type ListResult, listAll } from './list.js';
import { FIELD_MANAGER } from './managed-fields.js';
import type { PatchOperation } from './patch.js';
import { collectionPath, objectPath, withQuery } from './paths.js';
import { describeRef, type ObjectRef, type ResourceType } from './resources.js';
import type { ClusterScope } from './scope.js';
import { describeOutside, isInScope, NO_SCOPE, queriesInScope } from './scope.js';

export type { ListQuery, ListResult };

export interface WriteOptions {
  readonly dryRun?: boolean | undefined;
  /** Told each of the server's warnings about the write. */
  readonly onWarning?: ((text: string) => void) | undefined;
}

export interface DeleteOptions extends WriteOptions {
  /** Deletes only this incarnation of the object: another is a conflict. */
  readonly uid?: string | undefined;
  readonly propagation?: 'Foreground' | 'Background' | 'Orphan' | undefined;
  readonly gracePeriodSeconds?: number | undefined;
}

export interface TextQuery {
  readonly parameters: Readonly<Record<string, string | undefined>>;
  /** Of a longer answer, only the end is kept. */
  readonly lastBytes: number;
}

const JSON_BODY = { 'content-type': 'application/json' };
const APPLY_BODY = { 'content-type': 'application/apply-patch+yaml' };
const JSON_PATCH_BODY = { 'content-type': 'application/json-patch+json' };

/**
 * Sends and receives plain JSON. `connect` makes it. Writes are retried like reads, so one whose answer was lost comes
 * back as a conflict, which the caller resolves by reading.
 */
export class KubeClient {
  /** The server's address is safe to print. */
  readonly server: string;

  constructor(
    private readonly transport: Transport,
    private readonly onClose: () => void,
    /** Whatever is outside it seems not to exist, and can't be written. */
    readonly scope: ClusterScope = NO_SCOPE,
  ) {
    this.server = transport.server;
  }

  /** The same connection, with no limit on the namespaces. */
  get unscoped(): KubeClient {
    return new KubeClient(this.transport, this.onClose);
  }

  /** The same connection, for which only these namespaces exist. */
  within(namespaces: readonly string[]): KubeClient {
    return new KubeClient(this.transport, this.onClose, { ...this.scope, namespaces });
  }

  /** The same connection, whose reads of objects go through these functions. */
  withReads(reads: Pick<KubeClient, 'get' | 'list'>): KubeClient {
    return Object.assign(new KubeClient(this.transport, this.onClose, this.scope), reads);
  }

  /** The namespace of the ServiceAccount whose token this client sends, if it sends one. */
  accountNamespace(): Promise<string | undefined> {
    return this.transport.accountNamespace();
  }

  async get(ref: ObjectRef): Promise<unknown> {
    if (!isInScope(this.scope, ref)) return undefined;
    return this.send('read', ref, { method: 'GET', path: objectPath(ref), headers: {} }).catch(ignoreNotFound);
  }

  /** A subresource that a kubelet serves as plain text, such as `log`. It gets one try. */
  async getText(ref: ObjectRef, subresource: string, { parameters, lastBytes }: TextQuery): Promise<string> {
    const path = withQuery(`${objectPath(ref)}/${subresource}`, parameters);
    const about = {
      resource: `${ref.type.plural}/${subresource}`,
      action: `read the ${subresource} of ${describeRef(ref)}`,
    };
    const request = { method: 'GET', path, headers: { accept: 'application/json, */*' }, noRetry: true } as const;
    return this.transport.send({ ...request, ...about }, (response) => readBodyTail(response, lastBytes));
  }

  /** The lines of an answer that goes on, such as a watch's. They end when the server stops, or `signal` is aborted. */
  async *lines(request: Omit<ApiRequest, 'method'>, signal: AbortSignal): AsyncGenerator<string, boolean> {
    const response = await this.transport.send(
      { ...request, method: 'GET', noRetry: true },
      async (started) => started,
    );
    return yield* readLines(response, signal);
  }

  /** Items of built-in kinds come without `kind` and `apiVersion`. `parse` sees them again if the list restarts. */
  async list<T>(type: ResourceType, query: ListQuery, parse: ItemParser<T>): Promise<ListResult<T>> {
    const queries = queriesInScope(this.scope, type, query);
    const parts = await Promise.all(queries.map((part) => listAll(this.transport, type, part, parse)));
    // A watch can follow only the list of a single query.
    const [only, another] = parts;
    return only && !another
      ? only
      : { items: parts.flatMap(({ items }) => items).slice(0, query.first), resourceVersion: '' };
  }

  async create(ref: ObjectRef, body: unknown, options: WriteOptions = {}): Promise<unknown> {
    const path = writePath(collectionPath(ref.type, ref.namespace), options);
    return this.send('create', ref, { method: 'POST', path, headers: JSON_BODY, body: JSON.stringify(body) }, options);
  }

  async patch(ref: ObjectRef, operations: readonly PatchOperation[], options: WriteOptions = {}): Promise<unknown> {
    const path = writePath(objectPath(ref), options);
    const body = JSON.stringify(operations);
    return this.send('update', ref, { method: 'PATCH', path, headers: JSON_PATCH_BODY, body }, options);
  }

  /** A server-side apply, which takes over any field that another manager has changed. */
  async apply(ref: ObjectRef, body: unknown, options: WriteOptions = {}): Promise<unknown> {
    const path = `${writePath(objectPath(ref), options)}&force=true`;
    return this.send('apply', ref, { method: 'PATCH', path, headers: APPLY_BODY, body: jsonForYaml(body) }, options);
  }

  /** A document of API discovery, such as `/apis/apps/v1`. Undefined if the server has none at that path. */
  async discover(path: string): Promise<unknown> {
    const request = { method: 'GET', path, headers: {}, resource: 'discovery', action: `read ${path}` } as const;
    return this.transport.send(request, readBodyJson).catch((error: unknown) => {
      if (error instanceof ApiError && error.status === 404) return undefined;
      throw error;
    });
  }

  /** An object that is already gone counts as deleted. */
  async delete(ref: ObjectRef, { uid, propagation, gracePeriodSeconds, dryRun }: DeleteOptions): Promise<void> {
    // The server reads dryRun from the body when there is one; the query is for whoever reads the audit log.
    const path = withQuery(objectPath(ref), { dryRun: dryRun ? 'All' : undefined });
    const body = JSON.stringify({
      preconditions: uid === undefined ? undefined : { uid },
      propagationPolicy: propagation,
      gracePeriodSeconds,
      dryRun: dryRun ? ['All'] : undefined,
    });
    await this.send('delete', ref, { method: 'DELETE', path, headers: JSON_BODY, body }).catch(ignoreNotFound);
  }

  /**
   * Evicts this incarnation of a pod. It gets one try, since a PDB refuses with 429. A pod that is gone counts as
   * evicted.
   */
  async evict(ref: ObjectRef, { uid, dryRun }: DeleteOptions): Promise<void> {
    const deleteOptions = { preconditions: { uid }, dryRun: dryRun ? ['All'] : undefined };
    const body = JSON.stringify({
      apiVersion: 'policy/v1',
      kind: 'Eviction',
      metadata: { name: ref.name },
      deleteOptions,
    });
    const path = withQuery(`${objectPath(ref)}/eviction`, { dryRun: dryRun ? 'All' : undefined });
    const about = { resource: 'pods/eviction', action: `evict ${describeRef(ref)}`, noRetry: true };
    await this.transport
      .send({ method: 'POST', path, headers: JSON_BODY, body, ...about }, readBodyJson)
      .catch(ignoreNotFound);
  }

  /** Ends every connection, and whatever is still in flight. */
  close(): void {
    this.onClose();
  }

  private async send(
    verb: string,
    ref: ObjectRef,
    request: HttpRequest,
    { onWarning }: WriteOptions = {},
  ): Promise<unknown> {
    if (!isInScope(this.scope, ref)) throw new UserError(describeOutside(this.scope, ref));
    const action = `${verb} ${describeRef(ref)}`;
    return this.transport.send({ resource: ref.type.plural, action, onWarning, ...request }, readBodyJson);
  }
}

function writePath(path: string, { dryRun }: WriteOptions): string {
  return withQuery(path, { fieldManager: FIELD_MANAGER, dryRun: dryRun ? 'All' : undefined });
}

function ignoreNotFound(error: unknown): undefined {
  // A gateway's 404 says nothing about the object, and a signature taken for missing would restart pods.
  if (error instanceof ApiError && error.reason === 'NotFound') return undefined;
  throw error;
}

/** The server parses an apply as YAML, which refuses or changes some characters unless they are escaped. */
function jsonForYaml(value: unknown): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return JSON.stringify(value).replace(/[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}
