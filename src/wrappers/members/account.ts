import type { KubeObject } from '../../format/bundle.js';
import { identityOf } from '../../format/identity.js';
import { APP_LABEL, isReservedKey, MOUNTS_TOKEN } from '../../format/label-keys.js';
import type { LiveObject } from '../../kube/live.js';
import type { PatchOperation } from '../../kube/patch.js';
import { at } from '../../values.js';
import { shapeOf } from '../kinds.js';
import { sameObject } from '../metadata.js';
import { ownedFieldChanges } from '../owned-fields.js';
import type { Update } from '../update.js';
import { NO_UPDATE, refToLive } from '../update.js';

const TOKEN_FIELD = 'automountServiceAccountToken';

/** Updates a ServiceAccount of edition 2. It may be shared, so it keeps the identity of whoever made or adopted it. */
export function updateAccount(wanted: KubeObject, live: LiveObject, adopts: boolean): Update {
  const takesIdentity = adopts && !identityOf(live.labels);
  const labels = Object.entries(wanted.metadata.labels ?? {}).filter(
    ([key]) => takesIdentity || !(isReservedKey(key) || key === APP_LABEL.managedBy),
  );
  const object = { ...wanted, metadata: { ...wanted.metadata, labels: Object.fromEntries(labels) } };
  const { operations, sides } = ownedFieldChanges(live, object, { shape: shapeOf(wanted) });
  const { before, after } = sides();
  const [noted, value] = [live.annotations[MOUNTS_TOKEN], at(wanted, TOKEN_FIELD)];
  const token: PatchOperation[] = [];
  if (noted !== wanted.metadata.annotations?.[MOUNTS_TOKEN]) {
    // Unlike `remove`, a null works whether or not the field is there.
    token.push({ op: 'add', path: `/${TOKEN_FIELD}`, value: value ?? null });
    // Only the metadata is read, so what an account has that is being adopted is unknown.
    if (!takesIdentity) [before[TOKEN_FIELD], after[TOKEN_FIELD]] = [noted && noted === 'true', value];
  }
  if (operations.length === 0) return NO_UPDATE;
  const ref = refToLive(live);
  return {
    writes: [{ verb: 'patch', ref, operations: [sameObject(live.uid), ...operations, ...token] }],
    edits: [{ ref, before, after }],
  };
}
