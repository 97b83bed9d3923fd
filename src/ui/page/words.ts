export function plural(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** `rolled-back` gives `Rolled back`. */
export function asLabel(name: string): string {
  return name.charAt(0).toUpperCase() + name.slice(1).replaceAll('-', ' ');
}

export function figure(value: number): string {
  return value.toLocaleString('en', { maximumSignificantDigits: 3 });
}

/** Of a changed field that is another tag of the same image. */
export function tagsIn(field: string): { readonly before: string; readonly after: string } | undefined {
  const [, , before, after] = /^image: (\S+):([^\s/:]+) → \1:([^\s/:]+)$/.exec(field) ?? [];
  return before && after ? { before, after } : undefined;
}

/** `image: shop:1.4 → shop:1.5` gives `1.4 → 1.5`. Other fields stay as they are. */
export function shortField(field: string): string {
  const tags = tagsIn(field);
  return tags ? `${tags.before} → ${tags.after}` : field;
}
