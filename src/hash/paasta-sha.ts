// PaaSTA hashes its workload as the Python client's classes see it: attribute names in snake_case, and a null for
// every attribute that version 29.0.0 knows and the object lacks. model-fields.json lists those classes.
import { hash } from 'node:crypto';
import { byCodePoint } from '../config/python.js';
import { isRecord } from '../values.js';
import modelFields from './model-fields.json' with { type: 'json' };
import { pythonJson } from './python-json.js';

interface Attribute {
  readonly wire: string;
  /** The class of its value, or of its items. Without one, the value is written as it is. */
  readonly type?: string;
}

interface Field extends Attribute {
  /** The text before the value, and that text with a null: most attributes are absent. */
  readonly lead: string;
  readonly absent: string;
}

const MODELS: Record<string, Record<string, Attribute>> = modelFields;
const layouts = new Map<string, Field[]>();

/** `pod_defaults` names a pod's fields by attribute. */
export const POD_SPEC_FIELDS: ReadonlyMap<string, string> = new Map(
  Object.entries(modelFields.V1PodSpec).map(([attribute, { wire }]) => [attribute, wire]),
);

export interface PaastaHashInput {
  /** With no namespace, no config sha labels and no `PAASTA_SOA_CONFIGS_SHA`. */
  readonly workload: { readonly kind: 'Deployment' | 'StatefulSet' };
  /** Secret reference, as written → its signature. */
  readonly signatures: Readonly<Record<string, string | null>>;
  /** Values from `pod_defaults`, which PaaSTA never turns into classes. */
  readonly verbatim: ReadonlySet<unknown>;
  readonly forceBounce: string | undefined;
}

export function paastaSha({ workload, signatures, verbatim, forceBounce = '' }: PaastaHashInput): string {
  const text = writeModel({ ...workload, paasta_secrets: signatures }, `V1${workload.kind}`, verbatim);
  return `config${hash('md5', text + forceBounce).slice(0, 8)}`;
}

function writeModel(value: unknown, model: string, verbatim: ReadonlySet<unknown>): string {
  if (Array.isArray(value)) return `[${value.map((item) => writeModel(item, model, verbatim)).join(', ')}]`;
  if (!isRecord(value) || verbatim.has(value)) return pythonJson(value);
  let text = '';
  for (const { wire, type, lead, absent } of layoutOf(model)) {
    const inner = value[wire];
    if (inner === undefined) text += absent;
    else text += lead + (type === undefined ? pythonJson(inner) : writeModel(inner, type, verbatim));
  }
  return `${text}}`;
}

function layoutOf(model: string): Field[] {
  const known = layouts.get(model);
  if (known) return known;
  const isWorkload = model === 'V1Deployment' || model === 'V1StatefulSet';
  const attributes = { ...MODELS[model], ...(isWorkload && { paasta_secrets: { wire: 'paasta_secrets' } }) };
  const layout = Object.entries<Attribute>(attributes)
    .filter(([name]) => name !== 'replicas')
    .sort(([left], [right]) => byCodePoint(left, right))
    .map(([name, { wire, type }], index): Field => {
      const lead = `${index === 0 ? '{' : ', '}"${name}": `;
      return { wire, type, lead, absent: `${lead}null` };
    });
  layouts.set(model, layout);
  return layout;
}
