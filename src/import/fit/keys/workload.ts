import type { KubeObject } from '../../../format/bundle.js';
import { templateIn } from '../../../format/bundle.js';
import { defaultSelector, workloadName } from '../../../format/edition2/features/identity.js';
import type { Fields } from '../../../values.js';
import { at, listAt, recordAt, unlessEmpty, without } from '../../../values.js';
import { defined } from '../../objects.js';
import { isSame } from '../meaning.js';
import type { Proposal } from './proposal.js';
import { each, only } from './proposal.js';

/** The keys without which the renderer would make another object. `pod` and `workload` can't put those right. */
export function identityOfWorkload(workload: KubeObject, named: { service: string; instance: string }): Fields {
  const { kind, metadata } = workload;
  const { selector, replicas, schedule } = recordAt(workload, 'spec');
  const labels = at(selector, 'matchExpressions') ? selector : recordAt(selector, 'matchLabels');
  return defined({
    name: metadata.name === workloadName({}, named) ? undefined : metadata.name,
    kind: kind === 'StatefulSet' ? kind : undefined,
    schedule,
    instances: replicas === 1 ? undefined : replicas,
    selector: isSame(selector, defaultSelector(named)) ? undefined : labels,
    disruption_budget: null,
  });
}

export function proposeWorkloadKeys(workload: KubeObject): Proposal[] {
  const spec = recordAt(workload, 'spec');
  const template = templateIn(workload);
  const pod = recordAt(template, 'spec');
  const { maxSurge, maxUnavailable } = recordAt(spec, 'strategy', 'rollingUpdate');
  const job = recordAt(spec, 'jobTemplate', 'spec');
  const runs = defined({
    retries: job.backoffLimit,
    timeout: job.activeDeadlineSeconds,
    start_within: spec.startingDeadlineSeconds,
    keep_successful: spec.successfulJobsHistoryLimit,
    keep_failed: spec.failedJobsHistoryLimit,
    keep_for: job.ttlSecondsAfterFinished,
  });
  const logins = listAt(pod, 'imagePullSecrets').map((login) => at(login, 'name'));
  const selected = Object.keys(recordAt(spec, 'selector', 'matchLabels'));
  return [
    ...(spec.schedule ? each({ overlap: spec.concurrencyPolicy ?? 'Allow', restart_policy: pod.restartPolicy }) : []),
    only({ time_zone: spec.timeZone }),
    only({ desired_state: spec.suspend ? 'stop' : undefined }),
    only({ labels: unlessEmpty(without(recordAt(template, 'metadata', 'labels'), ...selected)) }),
    only({ annotations: at(template, 'metadata', 'annotations') }),
    only({ service_account_name: at(template, 'spec', 'serviceAccountName') }),
    only({ bounce_method: at(spec, 'strategy', 'type') === 'Recreate' ? 'downthenup' : undefined }),
    only({ bounce_max_surge: maxSurge, bounce_max_unavailable: maxUnavailable }),
    ...each({
      bounce_health_params: spec.minReadySeconds && { min_task_uptime: spec.minReadySeconds },
      pod_management_policy: spec.podManagementPolicy,
      update_strategy: at(spec, 'updateStrategy', 'type'),
      progress_deadline: spec.progressDeadlineSeconds,
      revision_history: spec.revisionHistoryLimit,
      grace_period: pod.terminationGracePeriodSeconds,
      pull_secret: logins.length > 1 ? logins : logins[0],
      share_processes: pod.shareProcessNamespace,
      runs: unlessEmpty(runs),
      mount_token: pod.automountServiceAccountToken,
      service_links: pod.enableServiceLinks,
    }),
  ];
}

/** What is left to say of the workload itself, once its members have their keys. */
export function proposeLastKeys(workload: KubeObject, keys: Fields): Proposal[] {
  const { labels = {}, annotations } = workload.metadata;
  return each({
    governing_service: at(workload, 'spec', 'serviceName'),
    workload_labels: unlessEmpty(without(labels, ...Object.keys(recordAt(keys, 'object_labels')))),
    workload_annotations: annotations,
  });
}
