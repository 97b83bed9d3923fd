import type { KubeObject } from '../../format/bundle.js';
import { slug } from '../../format/edition2/types.js';
import { APP_LABEL } from '../../format/label-keys.js';
import { DNS_LABEL, groupBy, textAt } from '../../values.js';
import { scaledBy } from '../fit/members/related.js';
import { isWorkload } from '../objects.js';

/** A label or an annotation with one of these keys names the release, or the application. */
const RELEASE_KEYS = ['meta.helm.sh/release-name', APP_LABEL.instance, 'release', 'app.kubernetes.io/part-of'];

function releasesOf({ metadata }: KubeObject): string[] {
  return RELEASE_KEYS.flatMap((key) => textAt(metadata, 'annotations', key) ?? textAt(metadata, 'labels', key) ?? []);
}

/**
 * Sorts the objects into services. A workload goes with its release if its name starts with that, and otherwise with
 * the rest of its namespace. `fallback` stands in for the namespace `default`.
 */
export function groupIntoServices(objects: readonly KubeObject[], fallback: string): Map<string, KubeObject[]> {
  const workloads = objects.filter(isWorkload);
  const prefixes = new Set(
    workloads.flatMap((workload) =>
      releasesOf(workload).filter(
        (release) => DNS_LABEL.test(release) && `${workload.metadata.name}-`.startsWith(`${release}-`),
      ),
    ),
  );
  const releaseOf = (object: KubeObject): string | undefined =>
    releasesOf(object).find((release) => prefixes.has(release));
  const inNamespace = groupBy(workloads, ({ metadata }) => metadata.namespace);
  const stems = new Map(
    Array.from(inNamespace, ([namespace = 'default', nearby]) => {
      const rest = nearby.filter((workload) => !releaseOf(workload)).map(({ metadata }) => metadata.name);
      return [namespace, commonPrefix(rest, namespace)];
    }),
  );
  const byNamespace = (namespace = 'default'): string =>
    stems.get(namespace) ?? (namespace === 'default' ? fallback : namespace);
  const ofWorkload = (workload: KubeObject): string => releaseOf(workload) ?? byNamespace(workload.metadata.namespace);
  // Every workload is near an object that has no namespace.
  const neighbours = new Map(
    Array.from(new Map(inNamespace).set(undefined, workloads), ([namespace, nearby]) => [
      namespace,
      { services: new Set(nearby.map(ofWorkload)), byName: groupBy(nearby, ({ metadata }) => metadata.name) },
    ]),
  );

  return groupBy(objects, (object) => {
    if (isWorkload(object)) return ofWorkload(object);
    const namespace = object.kind === 'Namespace' ? object.metadata.name : object.metadata.namespace;
    const nearby = neighbours.get(namespace);
    // The renderer leaves the replicas to a scaler only if that is in the workload's service.
    const [scaled] = nearby?.byName.get(scaledBy(object) ?? '') ?? [];
    if (scaled) return ofWorkload(scaled);
    const [only, other] = nearby?.services ?? [];
    if (releaseOf(object) === undefined && only !== undefined && (other === undefined || !namespace)) return only;
    return releaseOf(object) ?? byNamespace(namespace);
  });
}

/**
 * The words that most of the names start with. Of several that are as common, `preferred` wins, or else the longest.
 */
function commonPrefix(names: readonly string[], preferred: string): string | undefined {
  const prefixes = names.flatMap((name) => Array.from(name.matchAll(/-/g), ({ index }) => name.slice(0, index)));
  const [best] = [...groupBy(prefixes, (prefix) => prefix)]
    .filter(([prefix, uses]) => DNS_LABEL.test(prefix) && uses.length >= Math.max(names.length * 0.75, 2))
    .sort(
      ([left, leftUses], [right, rightUses]) =>
        rightUses.length - leftUses.length ||
        Number(right === preferred) - Number(left === preferred) ||
        right.length - left.length,
    );
  return best?.[0];
}

/** A name that is not among `taken`. Where it can be, it is the one from which the workload's name follows. */
export function instanceName(workload: KubeObject, service: string, taken: ReadonlySet<string>): string {
  const { name, namespace } = workload.metadata;
  const component = textAt(workload, 'metadata', 'labels', 'app.kubernetes.io/component');
  const stem = name.startsWith(`${service}-`) ? name.slice(service.length + 1) : name;
  const wishes = [
    name === service ? component : undefined,
    stem,
    `${stem}-${workload.kind === 'CronJob' ? 'cron' : namespace}`,
    `${stem}-${namespace}-${workload.kind}`,
  ];
  return firstFree(wishes.map((wish) => slug(wish ?? '')).filter(Boolean), taken);
}

/** The first of the wishes that is free, or else the last with a number. */
export function firstFree(wishes: readonly string[], taken: ReadonlySet<string>): string {
  const free = wishes.find((wish) => !taken.has(wish));
  for (let number = 2; free === undefined; number++) {
    const numbered = `${wishes.at(-1)?.slice(0, 58)}-${number}`;
    if (!taken.has(numbered)) return numbered;
  }
  return free;
}
