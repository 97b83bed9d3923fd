import type { KubeObject } from '../../format/bundle.js';
import { templateIn } from '../../format/bundle.js';
import { parseImage } from '../../format/image.js';
import { APP_LABEL, DEFAULT_CONTAINER } from '../../format/label-keys.js';
import { at, listAt, textAt } from '../../values.js';

/** These stand in front of an application and take its traffic, so a Service's port says nothing for them. */
const HELPER = /proxy|envoy|nginx|exporter|sidecar|metrics/;

/** Names the container that is the application. The strongest sign that tells the containers apart decides. */
export function mainContainerName(workload: KubeObject, services: readonly KubeObject[]): string | undefined {
  // A CronJob's `sidecars` are Kubernetes' native ones, so no other container can come before its main one.
  if (workload.kind === 'CronJob') return undefined;
  const template = templateIn(workload);
  const containers = listAt(template, 'spec', 'containers');
  const { name } = workload.metadata;
  const nameOf = (container: unknown): string => textAt(container, 'name') ?? '';
  const isHelper = (container: unknown): boolean =>
    HELPER.test(`${nameOf(container)} ${parseImage(textAt(container, 'image') ?? '').name}`);
  const targets = services
    .flatMap((service) => listAt(service, 'spec', 'ports'))
    .map((port) => at(port, 'targetPort') ?? at(port, 'port'));
  const appNames = [APP_LABEL.name, 'app'].map((key) => at(template, 'metadata', 'labels', key));
  const signs: ((container: unknown) => boolean)[] = [
    (container) => nameOf(container) === at(template, 'metadata', 'annotations', DEFAULT_CONTAINER),
    (container) => nameOf(container) === name,
    (container) => name.endsWith(`-${nameOf(container)}`) || appNames.includes(nameOf(container)),
    (container) =>
      (container === containers[0] || !isHelper(container) || isHelper(containers[0])) &&
      listAt(container, 'ports').some(
        (port) => targets.includes(at(port, 'name')) || targets.includes(at(port, 'containerPort')),
      ),
  ];
  return textAt(signs.flatMap((sign) => containers.filter(sign))[0], 'name');
}
