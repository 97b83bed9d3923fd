import type { Fields } from '../../values.js';
import { at, isRecord, listAt, recordAt, textAt } from '../../values.js';

/** As in Kubernetes, an empty selector matches everything, and a missing one nothing. */
export function matchesSelector(selector: unknown, labels: Fields): boolean {
  const holds = (requirement: unknown): boolean => {
    const [value, operator] = [at(labels, textAt(requirement, 'key') ?? ''), String(at(requirement, 'operator'))];
    const isFound = operator.endsWith('In') ? listAt(requirement, 'values').includes(value) : value !== undefined;
    return isFound !== operator.includes('Not');
  };
  const hasLabels = Object.entries(recordAt(selector, 'matchLabels')).every(
    ([key, value]) => (labels[key] ?? null) === value,
  );
  return isRecord(selector) && hasLabels && listAt(selector, 'matchExpressions').every(holds);
}
