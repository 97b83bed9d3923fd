// Rules that the API server holds a pod spec to, and that no schema of a single key can state. Every renderer calls
// this.
import { at, listAt, recordAt, textAt } from '../values.js';
import { parseQuantity } from './quantity.js';

export type FieldPath = readonly (string | number)[];

/** Something in a pod spec that the API server refuses. */
export interface PodFinding {
  readonly rule: 'repeated-spread' | 'no-values' | 'short-token' | 'request-above-limit';
  /** The path starts at the pod spec, as in `['containers', 0, 'resources', 'limits', 'cpu']`. */
  readonly path: FieldPath;
  readonly cause: string;
  readonly fix: string;
  /** What it is about: the topology key, the label, the volume's name or the resource. */
  readonly subject: string;
}

const SHORTEST_TOKEN_SECONDS = 600;

/** Takes any value, since parts of a pod spec are copied from the config unchecked. */
export function checkPodSpec(spec: unknown): PodFinding[] {
  return [
    ...repeatedSpreads(spec),
    ...requirementsWithoutValues(at(spec, 'affinity'), ['affinity']),
    ...requirementsWithoutValues(at(spec, 'topologySpreadConstraints'), ['topologySpreadConstraints']),
    ...shortTokens(spec),
    ...requestsAboveLimits(spec, []),
    ...['initContainers', 'containers'].flatMap((list) =>
      listAt(spec, list).flatMap((container, index) => requestsAboveLimits(container, [list, index])),
    ),
  ];
}

/** The finding is at the later of the two. */
function repeatedSpreads(spec: unknown): PodFinding[] {
  const seen = new Set<string>();
  return listAt(spec, 'topologySpreadConstraints').flatMap((constraint, index): PodFinding[] => {
    const [key, action] = [textAt(constraint, 'topologyKey'), textAt(constraint, 'whenUnsatisfiable')];
    if (key === undefined || action === undefined) return [];
    const isRepeat = seen.has(`${action} ${key}`);
    seen.add(`${action} ${key}`);
    if (!isRepeat) return [];
    const cause = `the pod already has a spread constraint over ${key} with ${action}`;
    const path = ['topologySpreadConstraints', index];
    return [{ rule: 'repeated-spread', path, subject: key, cause, fix: 'Keep one of the two.' }];
  });
}

/** Node selectors and label selectors have the same form, at many depths. */
function requirementsWithoutValues(value: unknown, path: FieldPath): PodFinding[] {
  if (typeof value !== 'object' || value === null) return [];
  if (Array.isArray(value)) return value.flatMap((item, index) => requirementsWithoutValues(item, [...path, index]));
  if (path.at(-2) !== 'matchExpressions' && path.at(-2) !== 'matchFields')
    return Object.entries(value).flatMap(([key, inner]) => requirementsWithoutValues(inner, [...path, key]));

  const operator = at(value, 'operator');
  if ((operator !== 'In' && operator !== 'NotIn') || listAt(value, 'values').length > 0) return [];
  const subject = textAt(value, 'key') ?? '';
  const cause = `the requirement ${subject} ${operator} has no values`;
  return [{ rule: 'no-values', path: [...path, 'values'], subject, cause, fix: 'List a value, or remove it.' }];
}

function shortTokens(spec: unknown): PodFinding[] {
  return listAt(spec, 'volumes').flatMap((volume, index) =>
    listAt(volume, 'projected', 'sources').flatMap((source, place): PodFinding[] => {
      const seconds = at(source, 'serviceAccountToken', 'expirationSeconds');
      if (typeof seconds !== 'number' || seconds >= SHORTEST_TOKEN_SECONDS) return [];
      return [
        {
          rule: 'short-token',
          path: ['volumes', index, 'projected', 'sources', place, 'serviceAccountToken', 'expirationSeconds'],
          subject: textAt(volume, 'name') ?? '',
          cause: `a token must last ten minutes or more, and this one lasts ${seconds} seconds`,
          fix: `Use ${SHORTEST_TOKEN_SECONDS} or more.`,
        },
      ];
    }),
  );
}

/** `owner` is a container, or the pod itself. The API server reads a null amount as 0. */
function requestsAboveLimits(owner: unknown, path: FieldPath): PodFinding[] {
  return Object.entries(recordAt(owner, 'resources', 'limits')).flatMap(([name, limit]): PodFinding[] => {
    const request = at(owner, 'resources', 'requests', name);
    if (request === undefined || limit === undefined || request === limit) return [];
    const [wanted, allowed] = [parseQuantity(request ?? 0, 3), parseQuantity(limit ?? 0, 3)];
    if (wanted === undefined || allowed === undefined || wanted <= allowed) return [];
    return [
      {
        rule: 'request-above-limit',
        path: [...path, 'resources', 'limits', name],
        subject: name,
        cause: `the ${name} limit of ${limit ?? 0} is below the request of ${request ?? 0}`,
        fix: 'Raise the limit, or lower the request.',
      },
    ];
  });
}
