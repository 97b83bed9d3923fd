import { randomBytes } from 'node:crypto';
import type { Edition2Config } from '../../config/edition2/service.js';
import { keyProblem } from '../../config/key-problem.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import type { KubeObject } from '../../format/bundle.js';
import { NO_NEEDS } from '../../format/bundle.js';
import type { ClusterFacts } from '../../format/facts.js';
import { job, oneOff } from '../../format/frozen/job.js';
import { namespaceOf } from '../../format/frozen/names.js';
import { serviceAccount } from '../../format/frozen/render.js';
import { truncateWithHash } from '../../format/names.js';
import type { PodNeeds } from '../../reconcile/plan/prerequisites.js';
import type { Problem } from '../../results.js';

// Drafts a one-off Job before it is sent, from a config of either edition.

export interface JobObject extends KubeObject<'Job'> {
  readonly spec: { readonly activeDeadlineSeconds?: number | undefined; readonly template: object };
}

export interface JobRequest {
  readonly command: readonly string[];
  readonly jobLabel?: string | undefined;
  readonly deadlineSeconds?: number | undefined;
  readonly ttlSeconds: number;
  readonly keepRoutableIp: boolean;
  readonly includeSidecars: boolean;
  readonly wait?: boolean | undefined;
}

export interface JobDraft {
  readonly job: JobObject;
  readonly around: PodNeeds;
  readonly warnings: readonly Problem[];
}

export const DEFAULT_DEADLINE_SECONDS = 3600;
/** A Job's name becomes a label value, of at most 63 characters. */
const LONGEST_STEM = 56;

export function jobName(stem: string): string {
  return `${truncateWithHash(stem, LONGEST_STEM)}-${randomBytes(3).toString('hex')}`;
}

export function unmountedClaims(config: InstanceConfig | Edition2Config, claims: readonly unknown[]): Problem[] {
  return claims.map((_, index) =>
    keyProblem(
      'warning',
      config,
      ['persistent_volumes', index],
      'not mounted in a Job',
      "Use kubectl exec to work on a pod's data.",
    ),
  );
}

export function draftFrozenJob(config: InstanceConfig, facts: ClusterFacts, request: JobRequest): JobDraft {
  const { jobLabel = 'remote-run', deadlineSeconds = DEFAULT_DEADLINE_SECONDS } = request;
  const namespace = namespaceOf(config);
  const rendered = job(config, (name) => facts.signature(namespace, name), { ...request, jobLabel, deadlineSeconds });
  return {
    job: oneOff(rendered, { ...request, name: jobName(rendered.metadata.name) }),
    around: { namespace, needs: { ...NO_NEEDS, serviceAccount: serviceAccount(config) } },
    warnings: unmountedClaims(config, config.keys.persistent_volumes),
  };
}
