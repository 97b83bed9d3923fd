import { significant } from '../../diff/normal-form.js';
import { CLAIM_SPEC, POD_TEMPLATE } from '../../diff/pod-shape.js';
import type { Shape } from '../../diff/shape.js';
import { defaultsTo, LABEL_SELECTOR, record, shapeOfField, TEXT_MAP } from '../../diff/shape.js';
import type { KubeObject } from '../../format/bundle.js';
import { groupKind } from '../../kube/resources.js';
import type { Fields } from '../../values.js';
import { at, isRecord, recordAt, unlessEmpty, without } from '../../values.js';
import { rowOf } from '../../wrappers/kinds.js';
import { defined, replaced } from '../objects.js';

// Drops the values that the API server would fill in anyway. What is left is stored exactly as the original was.

const inSpec = (fields: Readonly<Record<string, Shape>>): Shape => record({ spec: record(fields) });

/** The kinds that people write and that the planner has no shape for. */
const MORE_SHAPES = new Map<string, Shape>([
  [
    'DaemonSet.apps',
    inSpec({
      selector: LABEL_SELECTOR,
      template: POD_TEMPLATE,
      revisionHistoryLimit: defaultsTo(10),
      updateStrategy: record({
        type: defaultsTo('RollingUpdate'),
        rollingUpdate: record({ maxSurge: defaultsTo(0), maxUnavailable: defaultsTo(1) }),
      }),
    }),
  ],
  [
    'Job.batch',
    inSpec({
      template: POD_TEMPLATE,
      backoffLimit: defaultsTo(6),
      completionMode: defaultsTo('NonIndexed'),
      manualSelector: defaultsTo(false),
      suspend: defaultsTo(false),
    }),
  ],
  ['Pod', POD_TEMPLATE],
  ['ServiceAccount', record({})],
  ['PersistentVolumeClaim', record({ spec: CLAIM_SPEC })],
]);

/** An empty record says nothing in these fields. In others, such as `emptyDir`, it is a value. */
const EMPTY_IS_NOTHING =
  /(^|\.)(metadata|labels|annotations|matchLabels|nodeSelector|resources|requests|limits|strategy|updateStrategy|rollingUpdate|persistentVolumeClaimRetentionPolicy|spec\.securityContext)$/;

/** `body` is the object without its metadata. A kind with no shape stays as it is. */
export function withoutDefaults(object: KubeObject, body: Fields): Fields {
  const shape = MORE_SHAPES.get(groupKind(object)) ?? rowOf(object)?.shape;
  if (!shape) return body;
  const stripped = recordAt(strip(shape, body, ''));
  // The server gives a StatefulSet a `rollingUpdate` only if it has to fill in the type too.
  const strategy = at(body, 'spec', 'updateStrategy');
  const keepsType = object.kind === 'StatefulSet' && at(strategy, 'type') && !at(strategy, 'rollingUpdate');
  return keepsType ? replaced(stripped, ['spec', 'updateStrategy', 'type'], at(strategy, 'type')) : stripped;
}

function strip(shape: Shape, value: unknown, path: string): unknown {
  if (Array.isArray(value))
    return unlessEmpty(value.map((item) => (isRecord(item) ? (strip(shape, item, path) ?? {}) : item)));
  if (!isRecord(value)) return shape.quantity ? spelling(value) : value;
  const fields = withAccountName(value);
  const entries = Object.entries(fields).map(([field, inner]) => {
    const innerShape = shapeOfField(shape, field);
    const kept = shape === TEXT_MAP ? (inner ?? '') : significant(innerShape, inner, fields);
    return [field, kept === undefined ? kept : strip(innerShape, kept, `${path}.${field}`)];
  });
  const result = defined(Object.fromEntries(entries));
  return shape === TEXT_MAP || EMPTY_IS_NOTHING.test(path) ? unlessEmpty(result) : result;
}

/** `serviceAccount` is an old name for `serviceAccountName`, which wins if a pod has both. */
function withAccountName(fields: Fields): Fields {
  if (!Array.isArray(fields.containers) || fields.serviceAccount === undefined) return fields;
  return {
    ...without(fields, 'serviceAccount'),
    serviceAccountName: fields.serviceAccountName || fields.serviceAccount,
  };
}

/** A quantity is always text here, so that `1`, `1.0` and `"1"` are equal. */
function spelling(quantity: unknown): string {
  const text = String(quantity);
  return /^[\d.]{1,15}$/.test(text) ? String(Number(text)) : text;
}
