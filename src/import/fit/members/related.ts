import stableStringify from 'fast-json-stable-stringify';
import type { KubeObject } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import { selects } from '../../../format/edition2/types.js';
import { APP_LABEL } from '../../../format/label-keys.js';
import { at, groupBy, stringsAt, textAt } from '../../../values.js';
import { isKind, isWorkload } from '../../objects.js';
import { meaningOf } from '../meaning.js';
import { backendOf } from './route.js';

// Finds the objects that may become keys of a workload's instance.

export interface Related {
  readonly services: readonly KubeObject[];
  /** Ingresses and HTTPRoutes. */
  readonly routes: readonly KubeObject[];
  readonly autoscaler: KubeObject | undefined;
  readonly budgets: readonly KubeObject[];
  readonly account: KubeObject | undefined;
  /** Other workloads run as the account too. */
  readonly isAccountShared: boolean;
  /** Something finds pods or objects by their version label, and would lose them if that changed. */
  readonly isSelectedByVersion: boolean;
  /** The workload was read from a cluster, so an HPA has chosen its replicas. */
  readonly isRunning: boolean;
}

/**
 * Sorts the tidy objects of an import once, so that a workload's are found without a search. `isFree` says whether an
 * object is still to be had.
 */
export function indexRelated(
  all: readonly KubeObject[],
  isFree: (object: KubeObject) => boolean,
): (workload: KubeObject, isRunning: boolean) => Related {
  const ofKind = (...kinds: string[]): KubeObject[] => all.filter((object) => isKind(object, ...kinds));
  const selectedBy = indexByPodLabels(ofKind('Deployment.apps', 'StatefulSet.apps', 'DaemonSet.apps'));
  // A Service in front of several workloads must outlive each of them.
  const services = groupBy(ofKind('Service'), (service) => {
    const [only, another] = selectedBy(service);
    return another ? undefined : only;
  });
  const routes = indexBy(ofKind('Ingress.networking.k8s.io', 'HTTPRoute.gateway.networking.k8s.io'), backendOf);
  const scalers = indexBy(all, scaledBy);
  const budgets = indexBy(ofKind('PodDisruptionBudget.policy').map(meaningOf), (pdb) => at(pdb, 'spec', 'selector'));
  const accounts = indexBy(ofKind('ServiceAccount'), ({ metadata }) => metadata.name);
  const accountOf = (workload: KubeObject): unknown => at(templateIn(workload), 'spec', 'serviceAccountName');
  const users = indexBy(all.filter(isWorkload), accountOf);
  const isSelectedByVersion = all.some((object) => selectsByVersion(at(object, 'spec'), ''));

  return (workload, isRunning) => {
    const own = (services.get(workload) ?? []).filter(isFree);
    const [scaler, another] = scalers(workload, workload.metadata.name).filter(isFree);
    const accountName = accountOf(workload);
    return {
      services: own.map(meaningOf),
      routes: own
        .flatMap(({ metadata }) => routes(workload, metadata.name))
        .filter(isFree)
        .map(meaningOf),
      autoscaler: scaler?.kind === 'HorizontalPodAutoscaler' && !another ? meaningOf(scaler) : undefined,
      budgets: budgets(workload, at(workload, 'spec', 'selector')).filter(isFree),
      // Instances may share a ServiceAccount, and nothing else.
      account: accountName === 'default' ? undefined : accounts(workload, accountName).map(meaningOf)[0],
      isAccountShared: users(workload, accountName).length > 1,
      isSelectedByVersion,
      isRunning,
    };
  };
}

function selectsByVersion(value: unknown, field: string): boolean {
  if (/selector$/i.test(field)) return JSON.stringify(value ?? '').includes(`"${APP_LABEL.version}"`);
  return (
    typeof value === 'object' && Object.entries(value ?? {}).some(([inner, each]) => selectsByVersion(each, inner))
  );
}

/** Finds the objects that have a key, in the namespace of another. */
function indexBy(
  objects: readonly KubeObject[],
  keyOf: (object: KubeObject) => unknown,
): (beside: KubeObject, key: unknown) => KubeObject[] {
  const groups = groupBy(objects, (object) => placed(object, keyOf(object)));
  return (beside, key) => groups.get(placed(beside, key)) ?? [];
}

/** Finds the workloads whose pods a Service selects. Only those with its rarest label are looked at. */
function indexByPodLabels(workloads: readonly KubeObject[]): (service: KubeObject) => KubeObject[] {
  const labelled = workloads.flatMap((workload) => {
    const labels = stringsAt(templateIn(workload), 'metadata', 'labels');
    return Object.entries(labels).map((label) => ({ key: placed(workload, label), workload, labels }));
  });
  const byLabel = groupBy(labelled, ({ key }) => key);
  return (service) => {
    const selector = stringsAt(service, 'spec', 'selector');
    const [fewest = []] = Object.entries(selector)
      .map((label) => byLabel.get(placed(service, label)) ?? [])
      .sort((left, right) => left.length - right.length);
    return fewest.filter(({ labels }) => selects(selector, labels)).map(({ workload }) => workload);
  };
}

function placed({ metadata }: KubeObject, key: unknown): string {
  return stableStringify([metadata.namespace, key]);
}

/** The name of the workload that an HPA or a KEDA ScaledObject scales. */
export function scaledBy(object: KubeObject): string | undefined {
  return textAt(object, 'spec', 'scaleTargetRef', 'name');
}
