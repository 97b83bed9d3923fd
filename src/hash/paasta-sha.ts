// PaaSTA hashes its workload as the Python client's classes see it: attribute names in snake_case, and a null for
// every attribute that version 29.0.0 knows and the object lacks. model-fields.json lists those classes.
import { hash } from 'node:crypto';
import { byCodePoint, isRecord } from '../values.js';
import modelFields from './model-fields.json' with { type: 'json' };
import { pythonJson } from './python-json.js';

interface Attribute {
  readonly wire: string;
  /** The class of its value, or of its items. Without one, the value is written as it is. */
  readonly type?: string;
}

interface Field extends Attribute {
  /** Where its null stands in `Layout.empty`. */
  readonly at: number;
}

/** Most attributes are absent, so an object is written as the text of an empty one, with a few nulls replaced. */
interface Layout {
  readonly empty: string;
  readonly fields: ReadonlyMap<string, Field>;
}

const MODELS: Record<string, Record<string, Attribute>> = modelFields;
const layouts = new Map<string, Layout>();

/** `pod_defaults` names a pod's fields by attribute. */
export const POD_SPEC_FIELDS: ReadonlyMap<string, string> = new Map(
  Object.entries(modelFields.V1PodSpec).map(([attribute, { wire }]) => [attribute, wire]),
);

export interface PaastaHashInput {
  /** The workload has no namespace, no config sha labels and no `PAASTA_SOA_CONFIGS_SHA`. */
  readonly workload: { readonly kind: 'Deployment' | 'StatefulSet' };
  /** Maps each secret reference, as it is written, to its signature. */
  readonly signatures: Readonly<Record<string, string | null>>;
  /** Values from `pod_defaults`, which PaaSTA never turns into classes. */
  readonly verbatim: ReadonlySet<unknown>;
  readonly forceBounce: string | undefined;
}

export function paastaSha({ workload, signatures, verbatim, forceBounce = '' }: PaastaHashInput): string {
  const text = writeModel({ paasta_secrets: signatures, ...workload }, `V1${workload.kind}`, verbatim);
  return `config${hash('md5', text + forceBounce).slice(0, 8)}`;
}

function writeModel(value: unknown, model: string, verbatim: ReadonlySet<unknown>): string {
  if (Array.isArray(value)) return `[${value.map((item) => writeModel(item, model, verbatim)).join(', ')}]`;
  if (!isRecord(value) || verbatim.has(value)) return pythonJson(value);
  const { empty, fields } = layoutOf(model);
  const present: Field[] = [];
  for (const wire in value) {
    const field = value[wire] === undefined ? undefined : fields.get(wire);
    if (field) insertInOrder(present, field);
  }
  let text = '';
  let done = 0;
  for (const { wire, type, at } of present) {
    text +=
      empty.slice(done, at) + (type === undefined ? pythonJson(value[wire]) : writeModel(value[wire], type, verbatim));
    done = at + 'null'.length;
  }
  return text + empty.slice(done);
}

/** For a handful of fields, `sort` costs more to set up than to run. */
function insertInOrder(fields: Field[], field: Field): void {
  let index = fields.length;
  for (let last = fields[index - 1]; last && last.at > field.at; last = fields[index - 1]) fields[index--] = last;
  fields[index] = field;
}

function layoutOf(model: string): Layout {
  const known = layouts.get(model);
  if (known) return known;
  const isWorkload = model === 'V1Deployment' || model === 'V1StatefulSet';
  const attributes = { ...MODELS[model], ...(isWorkload && { paasta_secrets: { wire: 'paasta_secrets' } }) };
  const sorted = Object.entries<Attribute>(attributes)
    .filter(([name]) => name !== 'replicas')
    .sort(([left], [right]) => byCodePoint(left, right));
  const empty = `{${sorted.map(([name]) => `"${name}": null`).join(', ')}}`;
  const place = (name: string): number => empty.indexOf(`"${name}": `) + `"${name}": `.length;
  const layout = {
    empty,
    fields: new Map(sorted.map(([name, { wire, type }]) => [wire, { wire, type, at: place(name) }])),
  };
  layouts.set(model, layout);
  return layout;
}
