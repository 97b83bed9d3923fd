import { UserError } from '../errors.js';
import { DNS_SUBDOMAIN, LABEL_NAME, listAt, stringsAt, textAt } from '../values.js';

const NAME_RULE = 'Use at most 63 letters, digits, "-", "_" and ".", starting and ending with a letter or digit';

/** Label selectors have no escapes, so text that could change one's meaning is refused. */
export function labelSelector(labels: Record<string, string>): string {
  return Object.entries(labels)
    .map(([key, value]) => {
      if (!isLabelKey(key)) {
        throw new UserError(`${JSON.stringify(key)} is not a valid label key`, `${NAME_RULE}, after any "domain/".`);
      }
      if (value !== '' && !LABEL_NAME.test(value)) {
        throw new UserError(`${JSON.stringify(value)} is not a valid value for the label ${key}`, `${NAME_RULE}.`);
      }
      return `${key}=${value}`;
    })
    .join(',');
}

export function fieldSelector(fields: Record<string, string>): string {
  return Object.entries(fields)
    .map(([field, value]) => `${field}=${value.replace(/[\\,=]/g, '\\$&')}`)
    .join(',');
}

function isLabelKey(key: string): boolean {
  const slash = key.indexOf('/');
  return LABEL_NAME.test(key.slice(slash + 1)) && (slash < 0 || DNS_SUBDOMAIN.test(key.slice(0, slash)));
}

/** A workload's `spec.selector`, as the text of a label selector. */
export function selectorText(selector: unknown): string {
  const expressions = listAt(selector, 'matchExpressions').map((expression) => {
    const [key, operator] = [textAt(expression, 'key'), textAt(expression, 'operator')];
    if (operator === 'Exists' || operator === 'DoesNotExist') return `${operator === 'Exists' ? '' : '!'}${key}`;
    return `${key} ${operator?.toLowerCase()} (${listAt(expression, 'values').join(',')})`;
  });
  return [labelSelector(stringsAt(selector, 'matchLabels')), ...expressions].filter(Boolean).join(',');
}
