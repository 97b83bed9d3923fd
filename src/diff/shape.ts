/** What comparison knows about a field. A field with no shape is compared as it is. */
export interface Shape {
  /** The shapes of a record's fields. For a list, these are the fields of each item. */
  readonly fields?: Readonly<Record<string, Shape>>;
  /** The shape of every value, for a map whose keys the user chooses. */
  readonly values?: Shape;
  /** The values that mean the same as leaving the field out. A function gets the record that has the field. */
  readonly defaults?: readonly unknown[] | ((parent: Readonly<Record<string, unknown>>) => unknown);
  /** For a list, this is the path of the field that identifies an item. */
  readonly key?: readonly string[];
  /** A list of one item is compared with another of one item, even if their keys differ. */
  readonly pairsLoneItems?: boolean;
  /** The field is a quantity, which the server rounds to this many decimal places. */
  readonly quantity?: 3 | 9;
  /** An empty string or an empty record is a value here, and not the same as no value. */
  readonly keepsEmpty?: boolean;
  /** The field is never compared. */
  readonly ignored?: boolean;
}

/** The shape of everything in a kind that we know nothing about. */
export const OPAQUE: Shape = {
  keepsEmpty: true,
  get values(): Shape {
    return OPAQUE;
  },
};

const PLAIN: Shape = {};

export function shapeOfField(shape: Shape, field: string): Shape {
  return (shape.fields && Object.hasOwn(shape.fields, field) ? shape.fields[field] : shape.values) ?? PLAIN;
}

export function shapeAt(shape: Shape, ...path: string[]): Shape {
  return path.reduce(shapeOfField, shape);
}

export function record(fields: Readonly<Record<string, Shape>>): Shape {
  return { fields };
}

export function listBy(key: string, fields: Readonly<Record<string, Shape>> = {}): Shape {
  return { key: key.split('.'), fields };
}

export function defaultsTo(...defaults: unknown[]): Shape {
  return { defaults };
}

export const TEXT_MAP: Shape = { values: { keepsEmpty: true } };
export const METADATA: Shape = record({
  labels: TEXT_MAP,
  annotations: TEXT_MAP,
  creationTimestamp: { ignored: true },
});
/** An empty selector matches everything, and a missing one matches nothing. */
export const LABEL_SELECTOR: Shape = { keepsEmpty: true, fields: { matchLabels: TEXT_MAP } };
