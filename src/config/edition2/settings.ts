import type { Problem } from '../../results.js';
import { httpUrl, LABEL_NAME } from '../../values.js';
import { freezeKeys, mistakeInStart, neverEnds } from '../freeze-schedule.js';
import { keyProblem } from '../key-problem.js';
import type { MappingNode, Path } from '../node.js';
import { nearest } from '../node.js';
import { resourceKeys } from '../paasta/keys/resource.js';
import { ConfigError, isError } from '../problem.js';
import { clusterKeys, clusters, dnsLabel } from '../schema/cluster-keys.js';
import { isUnknownKey } from '../schema/explain.js';
import type { Kit, Parsed } from '../schema/kit.js';
import { defineKeys } from '../schema/kit.js';
import { secretKeys } from '../schema/secret-keys.js';
import { settingKeys } from '../schema/setting-keys.js';
import { parseStrictly } from '../schema/strict.js';
import * as t from '../schema/types.js';
import { isTimeZone } from '../time-zone.js';
import { swallowedKeys } from './indentation.js';
import { ineffectiveNulls } from './ineffective-nulls.js';
import { notifyKeys, withoutWebhookUrl } from './notify.js';
import { sharingProblems } from './sharing-problems.js';

export const ingressKeys = (kit: Kit) => ({
  class: t.string.optional().describe('The IngressClass. Without it, the cluster uses its default class.'),
  annotations: t.pairs(t.string).optional().describe('Annotations for the Ingress or the HTTPRoute.'),
  gateway: kit
    .struct({
      name: t.string.describe("The Gateway's name."),
      namespace: t.string.optional().describe("The Gateway's namespace, if it is not the instance's."),
      section: t.string.optional().describe("One of the Gateway's listeners."),
    })
    .optional()
    .describe('With a Gateway, a `host` makes an HTTPRoute and not an Ingress.'),
});

const treeWideKeys = (kit: Kit) => ({
  namespace: t.string
    .optional()
    .describe(
      'The namespace of instances that name none. It may use `{service}` and `{cluster}`. Default: `{service}`.',
    ),
  defaults: t.pairs(t.anything).optional().describe('Any instance keys. Every instance starts from these.'),
  vars: t.pairs(t.string).optional().describe('Values by name, for `{NAME}` in a `host` or a `format`.'),
  ingress: kit.struct(ingressKeys(kit)).optional().describe('How the `host` of an `expose` is served.'),
  prometheus: kit
    .struct({
      url: t.string.describe('Its address, such as `http://prometheus.monitoring:9090`.'),
      token_env: t.string.optional().describe('The environment variable that has a bearer token for it.'),
    })
    .optional()
    .describe('The Prometheus that answers `checks`.'),
  freeze: t.list(kit.struct(freezeKeys())).optional().describe('The times in which nothing new is deployed.'),
  notify: notifyKeys(kit).optional().describe('The webhooks that are told of deploys.'),
});

const group = t.string
  .optional()
  .describe('The files and the folder of manifests that are named after this group serve the cluster, before its own.');

export const edition2SettingKeys = defineKeys((kit) => ({
  edition: t.whole(2, 2).describe('The config format. This is always 2.'),
  tree: dnsLabel.describe(
    'The name of this tree. It labels all that the tree makes, so that other trees leave that alone.',
  ),
  clusters: clusters(kit.struct({ ...clusterKeys(), group, ...treeWideKeys(kit) }))
    .refine((all) => all.size > 0, 'a mapping with at least one cluster')
    .describe(
      'Each cluster by name. Its `namespace`, `defaults`, `vars`, `ingress`, `prometheus`, `freeze` and `notify` go over those of the tree.',
    ),
  cluster: t.string.optional().describe('The cluster to use if the command line names none, and there are several.'),
  ...treeWideKeys(kit),
  presets: t
    .pairs(t.pairs(t.anything))
    .optional()
    .describe('Sets of instance keys, by name. An instance takes them with `use`.'),
  state_namespace: dnsLabel
    .optional()
    .describe(
      "Where holds, overrides and the inventory are kept. Default: the first of the cluster's `namespaces`, else `aldente`.",
    ),
  history: t.whole(1, 100).optional().describe('How many revisions of each service are kept. Default: 10.'),
  docker_registry: t.string.optional().describe('This is put before the images of `deployments.json`.'),
  kubernetes_custom_resources: resourceKeys(kit).kubernetes_custom_resources,
  ...secretKeys(),
}));

export type Edition2Settings = Parsed<typeof edition2SettingKeys>;

const REPLACED: Readonly<Record<string, string>> = {
  pod_defaults: 'defaults: {pod: …}',
  volumes: 'defaults: {pod: {volumes: …}, mounts: …}',
  default_bounce_overprovision_factor: 'defaults: {bounce_overprovision_factor: …}',
  pdb_max_unavailable: 'defaults: {disruption_budget: {max_unavailable: …}}',
  unhealthy_pod_eviction_policy: 'defaults: {unhealthy_pod_eviction_policy: …}',
  topology_spread_constraints: 'defaults: {topology_spread_constraints: …}',
};

export function parseEdition2Settings(source: MappingNode, warnings: Problem[]): Edition2Settings {
  const { keys, problems } = parseStrictly(edition2SettingKeys, source);
  const found = problems.map(withoutWebhookUrl).map((problem): Problem => {
    const { key = '' } = problem;
    if (!isUnknownKey(problem) || !Object.hasOwn(settingKeys('strict').shape, key)) return problem;
    const fix = Object.hasOwn(REPLACED, key) ? `Write ${REPLACED[key]}.` : 'Remove it.';
    return { ...problem, message: `${key} is not a setting of edition 2`, fix };
  });
  if (keys) found.push(...problemsOf(keys, source), ...sharingProblems(keys, source));
  if (!keys || found.some(isError)) throw new ConfigError(found);
  warnings.push(...found);
  return keys;
}

function problemsOf(keys: Edition2Settings, source: MappingNode): Problem[] {
  const report = (severity: Problem['severity'], path: Path, message: string, fix: string): Problem[] => [
    keyProblem(severity, { source }, path, message, fix),
  ];
  const badNames = [...keys.clusters.keys()].filter((name) => !LABEL_NAME.test(name));
  const levels = [
    [[], keys] as const,
    ...Array.from(keys.clusters, ([name, own]) => [['clusters', name], own] as const),
  ];
  return [
    ...badNames.flatMap((name) =>
      report(
        'error',
        ['clusters', name],
        'this cannot name a cluster',
        'Use at most 63 letters, digits, -, _ and ., and put the name of its context in "context".',
      ),
    ),
    ...['defaults', 'ingress', 'prometheus', 'freeze', 'notify']
      .filter((name) => keys.clusters.has(name))
      .flatMap((name) =>
        report('error', ['clusters', name], 'this is a setting, and not a cluster', 'Mend its indentation.'),
      ),
    ...levels.flatMap(([path, { defaults }]) => {
      const layer = defaults && nearest(source, [...path, 'defaults']);
      if (layer?.kind !== 'mapping') return [];
      return [...swallowedKeys(layer), ...ineffectiveNulls(layer, [nearest(source, ['defaults'])]).filter(isError)];
    }),
    ...levels.flatMap(([path, { freeze = [] }]) =>
      freeze.flatMap((schedule, index) => {
        const { from, time_zone: zone } = schedule;
        const mistake = mistakeInStart(from);
        return [
          ...(mistake
            ? report(
                'error',
                [...path, 'freeze', index, 'from'],
                mistake,
                'Write it like "0 15 * * 5", and put the zone in time_zone.',
              )
            : []),
          ...(!mistake && neverEnds(schedule)
            ? report(
                'error',
                [...path, 'freeze', index, 'for'],
                'it begins again before it has ended, so it would never end',
                'Shorten it, or name a day in from.',
              )
            : []),
          ...(zone === undefined || isTimeZone(zone)
            ? []
            : report(
                'error',
                [...path, 'freeze', index, 'time_zone'],
                `there is no time zone ${zone}`,
                'Write it like Europe/Paris or UTC.',
              )),
        ];
      }),
    ),
    ...levels.flatMap(([path, { namespace, defaults, ingress, prometheus, notify = [] }]) => [
      ...(prometheus && !isPlainUrl(prometheus.url)
        ? report(
            'error',
            [...path, 'prometheus', 'url'],
            'this is not a plain http or https URL',
            'Write it like http://prometheus:9090, with no login or query. A token goes in the variable that token_env names.',
          )
        : []),
      ...notVariableName(source, [...path, 'prometheus', 'token_env'], prometheus?.token_env),
      ...notify.flatMap(({ url_env }, index) =>
        notVariableName(source, [...path, 'notify', index, 'url_env'], url_env),
      ),
      ...(defaults?.has('depends_on')
        ? report(
            'error',
            [...path, 'defaults', 'depends_on'],
            'every instance would wait, even those that these need',
            "Move it to an instance, or to a service's service.yaml.",
          )
        : []),
      ...(namespace !== undefined && (defaults?.get('namespace') ?? keys.defaults?.get('namespace'))
        ? report(
            'warning',
            [...path, 'namespace'],
            'this has no effect, since defaults has a namespace',
            'Remove that one.',
          )
        : []),
      ...(ingress?.gateway && ingress.class !== undefined
        ? report(
            'warning',
            [...path, 'ingress', 'class'],
            'this has no effect, since there is a gateway',
            'Remove one of the two.',
          )
        : []),
    ]),
  ];
}

function isPlainUrl(text: string): boolean {
  const url = httpUrl(text);
  return url !== undefined && `${url.username}${url.password}${url.search}${url.hash}` === '';
}

/** What is written may be the secret itself, so the message doesn't repeat it. */
function notVariableName(source: MappingNode, path: Path, name: string | undefined): Problem[] {
  if (name === undefined || /^[A-Za-z_]\w*$/.test(name)) return [];
  const fix = 'Write only its name, with no $, and keep the value out of the tree.';
  return [keyProblem('error', { source }, path, 'this is not the name of an environment variable', fix)];
}
