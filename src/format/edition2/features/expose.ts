import * as z from 'zod';
import type { Kit } from '../../../config/schema/kit.js';
import * as t from '../../../config/schema/types.js';
import { at, listAt, stringsAt } from '../../../values.js';
import type { Labels } from '../../bundle.js';
import type { KeySource } from '../checks/check-object.js';
import { checkObject } from '../checks/check-object.js';
import type { Draft, KeysOf } from '../draft.js';
import { addMember, recordOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';
import { strategicMerge } from '../strategic-merge.js';
import { checkMetadata, checkObjectLabels, checkServiceName, selects } from '../types.js';
import { kubernetesFields } from './kubernetes-fields.js';
import { renderRoute, routeKeys } from './route.js';
import { portsIn, servicePortKeys, servicePorts, shortPort, withSidecarPortsByNumber } from './service-ports.js';

const exposure = (kit: Kit) =>
  kit.struct({
    name: t.string.optional().describe("The Service's name. Default: the workload's."),
    ...servicePortKeys(kit),
    type: t
      .oneOf('ClusterIP', 'NodePort', 'LoadBalancer')
      .optional()
      .describe("The Service's type. Default: `ClusterIP`."),
    headless: t.boolean
      .optional()
      .describe(
        'With `true`, the name resolves to the pods themselves. A StatefulSet takes its pod names from such a Service.',
      ),
    annotations: t.pairs(t.string).optional().describe("The Service's annotations."),
    labels: t.pairs(t.string).optional().describe("The Service's labels."),
    selector: t.pairs(t.string).optional().describe("The pods that it leads to. Default: the workload's selector."),
    spec: t.pairs(t.anything).optional().describe("More fields of the Service's `spec`, in Kubernetes' own spelling."),
    ...routeKeys(kit),
  });

export const exposeKeys = (kit: Kit) => ({
  expose: z
    .union(
      [t.boolean, shortPort, exposure(kit), t.list(exposure(kit))],
      'a mapping such as {port: 80}, or a list of them',
    )
    .optional()
    .describe('A Service, or a list of them. `true` stands for `{}`, and a port such as `80` for its `port`.'),
});

type Keys = KeysOf<typeof exposeKeys>;
export type Exposure = z.output<ReturnType<typeof exposure>>;

export function exposuresOf({ expose }: Keys): readonly Exposure[] {
  if (!expose) return [];
  if (typeof expose !== 'object') return [expose === true ? {} : { port: expose }];
  return Array.isArray(expose) ? expose : [expose];
}

/** `template` is the finished pod template, since ports may have been added in Kubernetes' own spelling. */
export function renderExposures(
  keys: Keys,
  draft: Draft,
  template: unknown,
  selectsOthers: (selector: Labels) => boolean,
): void {
  const exposures = exposuresOf(keys);
  if (draft.kind === 'CronJob') {
    if (exposures.length > 0) draft.scope.noEffect(['expose'], 'the pods of a CronJob get no traffic');
    return;
  }
  const containerPorts = portsIn(template);
  for (const [index, entry] of exposures.entries()) {
    const scope = draft.scope.within('expose', index);
    const { name = draft.name, type, headless } = entry;
    checkServiceName(scope, ['name'], name);
    if (exposures.slice(0, index).some((other) => (other.name ?? draft.name) === name))
      scope.error([], `two Services would be named ${name}`, 'Give each a name.');
    if (headless && (type ?? 'ClusterIP') !== 'ClusterIP')
      scope.error(['headless'], `a ${type} Service cannot be headless`, 'Remove one of the two keys.');
    checkObjectLabels(scope, ['labels'], entry.labels);
    checkMetadata(scope, ['selector'], entry.selector, true);
    checkMetadata(scope, ['annotations'], entry.annotations, false);

    const ports = servicePorts(entry, containerPorts, scope);
    const rendered = {
      type,
      clusterIP: headless ? 'None' : undefined,
      selector: selectorFor(entry, draft, scope),
      ports: ports.length > 0 ? ports : undefined,
    };
    const spec = strategicMerge(rendered, kubernetesFields(scope, ['spec'], 'V1ServiceSpec'));
    const selector = stringsAt(spec, 'selector');
    if (!selects(selector, stringsAt(template, 'metadata', 'labels'))) reportMiss(selectsOthers(selector), scope);
    const metadata = { name, labels: recordOf(entry.labels), annotations: recordOf(entry.annotations) };
    const service = addMember(
      draft,
      'v1',
      'Service',
      metadata,
      { spec },
      { spec: withSidecarPortsByNumber(spec, template) },
    );
    const portKeys = Array.isArray(entry.ports) ? [...entry.ports.keys()] : [...(entry.ports?.keys() ?? [])];
    checkObject(service, scope, () => [
      [['spec'], scope.within('spec')],
      [['spec', 'ports'], scope.within('port')],
      ...portKeys.map((key, place): KeySource => [['spec', 'ports', place], scope.within('ports', key)]),
    ]);
    renderRoute(entry, service, draft, scope);
  }
}

export function adviseOnReadiness(keys: Keys, { kind, scope }: Draft, template: unknown): void {
  const isProbed = listAt(template, 'spec', 'containers').some((container) => at(container, 'readinessProbe'));
  if (kind === 'CronJob' || exposuresOf(keys).length === 0 || isProbed) return;
  scope.warn(
    ['expose'],
    'the instance has no readiness, so new pods get traffic before they can answer',
    'Add one, such as "readiness: /healthz" or "readiness: tcp".',
  );
}

export function headlessServiceOf(keys: Keys, workloadName: string): string | undefined {
  const headless = exposuresOf(keys).find((entry) => entry.headless);
  return headless && (headless.name ?? workloadName);
}

function selectorFor({ selector: written }: Exposure, { selector }: Draft, scope: KeyScope): Labels | undefined {
  const labels = recordOf(written) ?? selector.matchLabels;
  return labels ?? scope.error([], "a Service can't select by expressions", 'Give it a selector of its own.');
}

/** A Service may be meant for other pods of the service, as in a switch from blue to green. */
function reportMiss(selectsOthers: boolean, scope: KeyScope): void {
  const path = scope.node('spec', 'selector') ? ['spec', 'selector'] : ['selector'];
  const fix = 'Correct it, or add these labels to the instance.';
  if (selectsOthers) scope.warn(path, "this doesn't match the instance's pods, so they get no traffic from it", fix);
  else
    scope.error(
      path,
      'this matches no pod of the service, so its traffic would be lost',
      `${fix} A Service for other pods belongs in manifests/.`,
    );
}
