import { ApiError } from './api-error.js';
import type { KubeClient, WriteOptions } from './client.js';
import { getLive } from './live.js';
import type { PatchOperation } from './patch.js';
import { describeRef, type ObjectRef } from './resources.js';

/** A `Write` is one request of a plan. */
export type Write = Request & {
  /** It writes a state on the way to what the config asks for, so it says nothing of what admission makes of that. */
  readonly isInterim?: boolean;
};

type Request =
  | { readonly verb: 'create'; readonly ref: ObjectRef; readonly body: object }
  | { readonly verb: 'patch'; readonly ref: ObjectRef; readonly operations: readonly PatchOperation[] }
  /**
   * A server-side apply. With a `uid` it only updates that very object. With none it only creates, unless it is an
   * `upsert`.
   */
  | {
      readonly verb: 'apply';
      readonly ref: ObjectRef;
      readonly body: AppliedObject;
      readonly uid: string | undefined;
      readonly upsert?: boolean;
      /** An object that this one replaces. It is deleted first if a webhook won't have both. */
      readonly rival?: (ObjectRef & { readonly uid: string }) | undefined;
    }
  /** Only an object that the same change has created goes without its `uid`. */
  | { readonly verb: 'delete'; readonly ref: ObjectRef; readonly uid?: string; readonly propagation: Propagation }
  /** No request: it gives controllers and proxies a moment to catch up with the object. */
  | { readonly verb: 'pause'; readonly ref: ObjectRef }
  /** A dry run of a create, which is made before something is deleted to make room for it. */
  | { readonly verb: 'dry-run-create'; readonly ref: ObjectRef; readonly body: object }
  /** A read: the object must still be the one that was planned for, with these labels and no owner. */
  | {
      readonly verb: 'confirm';
      readonly ref: ObjectRef;
      readonly uid: string;
      readonly labels: Readonly<Record<string, string | undefined>>;
    }
  /** Reads, until the server serves the object's kind. A new CRD takes a moment. */
  | { readonly verb: 'await-served'; readonly ref: ObjectRef; readonly patienceMs: number }
  /** Reads, until the object has gone or the patience has. */
  | { readonly verb: 'await-gone'; readonly ref: ObjectRef; readonly uid: string; readonly patienceMs: number };

interface AppliedObject {
  readonly metadata: object;
}

type Propagation = 'Foreground' | 'Background' | 'Orphan';

/** The cluster is no longer as it was when the plan was made. */
export class Conflict extends Error {}

export function deleteWrite(
  { type, namespace, name, uid }: ObjectRef & { uid: string },
  propagation: Propagation,
): Write {
  return { verb: 'delete', ref: { type, namespace, name }, uid, propagation };
}

export function changesCluster({ verb }: Write): boolean {
  return verb === 'create' || verb === 'patch' || verb === 'apply' || verb === 'delete';
}

/** What `await-gone` gives while the object is still there. */
export const NOT_YET = Symbol('not yet');

/** The object as it was stored, after a create or a patch. */
export async function perform(client: KubeClient, write: Write, options: WriteOptions = {}): Promise<unknown> {
  try {
    return await send(client, write, options);
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    // The server validates an object before it finds that the name is taken.
    if (write.verb === 'dry-run-create' && error.isConflict) return undefined;
    const isReplaced =
      write.verb === 'apply'
        ? error.invalidFields.includes('metadata.uid')
        : write.verb === 'patch' && error.status === 404;
    throw error.isConflict || isReplaced ? new Conflict(error.message) : error;
  }
}

async function send(client: KubeClient, write: Write, options: WriteOptions): Promise<unknown> {
  const { dryRun } = options;
  switch (write.verb) {
    case 'create':
    case 'dry-run-create':
      return client.create(write.ref, write.body, { ...options, dryRun: dryRun || write.verb === 'dry-run-create' });
    case 'patch':
      return client.patch(write.ref, write.operations, options);
    case 'apply': {
      // No object has version 1, so the server answers with a conflict if the name is taken.
      const precondition = write.uid !== undefined ? { uid: write.uid } : write.upsert ? {} : { resourceVersion: '1' };
      const body = { ...write.body, metadata: { ...write.body.metadata, ...precondition } };
      return client.apply(write.ref, body, options);
    }
    case 'delete':
      return client.delete(write.ref, { uid: write.uid, propagation: write.propagation, dryRun });
    case 'confirm': {
      const live = await getLive(client, write.ref);
      const sameLabels = Object.entries(write.labels).every(([key, value]) => live?.labels[key] === value);
      if (!live || (live.uid === write.uid && live.ownerReferences.length === 0 && sameLabels)) return undefined;
      throw new Conflict(`${describeRef(write.ref)} was replaced, adopted or labelled anew`);
    }
    case 'await-served':
      return client
        .list(write.ref.type, { namespace: write.ref.namespace, metadataOnly: true, first: 1 }, () => undefined)
        .then(
          () => undefined,
          (error: unknown) => (error instanceof ApiError && error.status === 404 ? NOT_YET : Promise.reject(error)),
        );
    case 'pause':
      return undefined;
    case 'await-gone':
      return !dryRun && (await getLive(client, write.ref))?.uid === write.uid ? NOT_YET : undefined;
  }
}

/** `undefined` if the server refuses the request, or the object has changed. */
export function unlessRefused(request: Promise<unknown>): Promise<unknown> {
  return request.catch((error: unknown) => {
    if (error instanceof ApiError || error instanceof Conflict) return undefined;
    throw error;
  });
}

export function createsObject(write: Write): boolean {
  return write.verb === 'create' || (write.verb === 'apply' && write.uid === undefined);
}
