import type { InstanceConfig } from '../../config/paasta/instance.js';
import { without } from '../../values.js';
import type { KubeObject } from '../bundle.js';
import { ANNOTATION, APP_LABEL, JOB_TYPE_LABEL, PAASTA_LABEL } from '../label-keys.js';
import { appName } from '../names.js';
import { workloadLabels } from './labels.js';
import { namespaceOf } from './names.js';
import type { PodTemplate } from './objects.js';
import { environment } from './pod/env.js';
import { podTemplate } from './pod/template.js';
import { type SignatureOf, syncedCredentials } from './workload.js';

export interface JobArguments {
  readonly jobLabel: string;
  readonly deadlineSeconds: number;
  readonly keepRoutableIp: boolean;
  readonly includeSidecars: boolean;
}

export interface Job extends KubeObject<'Job'> {
  readonly spec: {
    readonly activeDeadlineSeconds: number;
    readonly ttlSecondsAfterFinished: number;
    readonly backoffLimit?: number;
    readonly template: PodTemplate;
  };
}

export function job(config: InstanceConfig, signatureOf: SignatureOf, args: JobArguments): Job {
  const { metadata, spec } = podTemplate(config, environment(config).env, syncedCredentials(config, signatureOf), {
    probes: false,
  });
  const jobLabel = { [JOB_TYPE_LABEL]: args.jobLabel };
  return {
    apiVersion: 'batch/v1',
    kind: 'Job',
    metadata: {
      name: appName(config),
      namespace: namespaceOf(config),
      labels: { ...without(workloadLabels(config), PAASTA_LABEL.prometheusShard), ...jobLabel },
    },
    spec: {
      activeDeadlineSeconds: args.deadlineSeconds,
      ttlSecondsAfterFinished: 0,
      template: {
        metadata: {
          // The instance's Service selects on this label.
          labels: { ...without(metadata.labels, APP_LABEL.instance), ...jobLabel },
          annotations: { ...metadata.annotations, ...(!args.keepRoutableIp && { [ANNOTATION.routableIp]: 'false' }) },
        },
        spec: {
          ...spec,
          restartPolicy: 'Never',
          containers: spec.containers.slice(0, args.includeSidecars ? undefined : 1),
        },
      },
    },
  };
}

/** The pod of a one-off Job names its instance with this label, in place of the usual one. */
export const JOB_INSTANCE_LABEL = 'aldente.dev/job-instance';

export interface OneOff {
  readonly name: string;
  /** Replaces the instance's own command, unless it is empty. */
  readonly command: readonly string[];
  readonly ttlSeconds: number;
}

/**
 * That Job as we run it. It has a name of its own, runs once and not up to seven times, and is kept long enough to read
 * its exit status. It mounts no volume claims, which only a StatefulSet's pods have. Its pod lacks the instance label,
 * since a PDB that selects a Job's pod can't count its replicas, and then allows no eviction.
 */
export function oneOff({ metadata, spec, ...head }: Job, { name, command, ttlSeconds }: OneOff): Job {
  const pod = spec.template.spec;
  const containers = pod.containers.map((container, index) => ({
    ...container,
    ...(index === 0 && command.length > 0 && { command: [...command], args: undefined }),
    volumeMounts: container.volumeMounts.filter((mount) => pod.volumes.some((volume) => volume.name === mount.name)),
  }));
  const { [PAASTA_LABEL.instance]: instance = '', ...others } = spec.template.metadata.labels;
  const labels = { ...others, [JOB_INSTANCE_LABEL]: instance };
  const template = { metadata: { ...spec.template.metadata, labels }, spec: { ...pod, containers } };
  return {
    ...head,
    metadata: { ...metadata, name },
    spec: { ...spec, backoffLimit: 0, ttlSecondsAfterFinished: ttlSeconds, template },
  };
}
