import type { InstanceConfig } from '../../config/paasta/instance.js';
import { pythonJson } from '../../hash/python-json.js';
import type { Labels } from '../bundle.js';
import { ANNOTATION, APP_LABEL, PAASTA_LABEL, REGISTRATION_PREFIX, YELP_LABEL, YELP_OWNER } from '../label-keys.js';
import { appName, labelValue, truncateWithHash } from '../names.js';
import { codeVersion } from './code-version.js';
import { legacyPodAnnotations } from './legacy-autoscaling.js';
import { isAutoscaled, listsProvider, usesProvider } from './scaling.js';

/** Kubernetes' recommended labels, on every object of a `standalone` instance. */
export function appLabels(config: InstanceConfig): Labels | undefined {
  if (!config.settings.profile.plainCluster) return undefined;
  return {
    [APP_LABEL.name]: config.service,
    [APP_LABEL.instance]: labelValue(appName(config)),
    [APP_LABEL.managedBy]: 'aldente',
  };
}

export function poolOf({ keys }: InstanceConfig): string {
  return keys.pool === null ? '' : (keys.pool ?? 'default');
}

/** On the workload and on its pods, before the config sha is known. */
export function workloadLabels(config: InstanceConfig): Labels {
  const { service, instance, keys, release, settings } = config;
  const version = codeVersion(config);
  const labels: Labels = {
    [PAASTA_LABEL.service]: service,
    [PAASTA_LABEL.instance]: instance,
    [PAASTA_LABEL.gitSha]: version,
    [PAASTA_LABEL.cluster]: config.cluster,
    [PAASTA_LABEL.pool]: poolOf(config),
    [PAASTA_LABEL.autoscaled]: String(isAutoscaled(config)),
    [PAASTA_LABEL.managed]: 'true',
  };
  if (settings.profile.yelp) {
    labels[YELP_LABEL.service] = service;
    labels[YELP_LABEL.instance] = instance;
    labels[YELP_LABEL.gitSha] = version;
    labels[YELP_LABEL.owner] = YELP_OWNER;
  }
  if (keys.prometheus_shard) labels[PAASTA_LABEL.prometheusShard] = keys.prometheus_shard;
  if (release.imageVersion !== undefined) labels[PAASTA_LABEL.imageVersion] = release.imageVersion;
  return Object.assign(labels, appLabels(config));
}

export function configShaLabels({ settings }: InstanceConfig, sha: string): Labels {
  return settings.profile.yelp
    ? { [PAASTA_LABEL.configSha]: sha, [YELP_LABEL.configSha]: sha }
    : { [PAASTA_LABEL.configSha]: sha };
}

export function podLabels(config: InstanceConfig): Labels {
  const { keys, mesh, release, settings } = config;
  const labels = workloadLabels(config);
  labels[PAASTA_LABEL.deployGroup] = settings.profile.defects ? release.deployGroup : labelValue(release.deployGroup);
  if (mesh.joined) labels[PAASTA_LABEL.weight] = keys.weight;
  if (settings.keys.kubernetes_add_registration_labels) {
    for (const registration of mesh.registrations)
      labels[REGISTRATION_PREFIX + truncateWithHash(registration, 63)] = 'true';
  }
  if (keys.is_istio_sidecar_injection_enabled) labels[PAASTA_LABEL.istio] = 'true';
  if (keys.enable_aws_lb_readiness_gate) labels[PAASTA_LABEL.readinessGate] = 'enabled';
  if (settings.keys.enable_cost_owner_label && keys.cost_owner) labels[YELP_LABEL.costOwner] = keys.cost_owner;
  if (usesProvider(config, 'piscina')) labels[PAASTA_LABEL.scrapePiscina] = 'true';
  if (usesProvider(config, 'gunicorn', 'worker-load')) labels[PAASTA_LABEL.scrapeGunicorn] = 'true';
  return labels;
}

export function podAnnotations(config: InstanceConfig): Labels {
  const { keys, mesh } = config;
  const routable =
    Boolean(keys.routable_ip) ||
    mesh.joined ||
    typeof keys.prometheus_port === 'number' ||
    usesProvider(config, 'uwsgi', 'gunicorn', 'worker-load');
  const annotations: Labels = {
    [ANNOTATION.routableIp]: String(routable),
    [ANNOTATION.iamRole]: keys.iam_role_provider === 'aws' ? '' : (keys.iam_role ?? ''),
  };
  if (listsProvider(config, 'uwsgi')) annotations[ANNOTATION.autoscaling] = 'uwsgi';
  if (keys.prometheus_path) annotations[ANNOTATION.prometheusPath] = keys.prometheus_path;
  if (keys.prometheus_port) annotations[ANNOTATION.prometheusPort] = String(keys.prometheus_port);
  if (mesh.joined) annotations[ANNOTATION.registrations] = pythonJson(mesh.registrations);
  return Object.assign(annotations, legacyPodAnnotations(config));
}
