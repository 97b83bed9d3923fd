import type { Path } from '../../../config/node.js';
import type { Check } from './paasta-defects.js';

/** What Kubernetes gives a pod that names no grace period. */
const DEFAULT_GRACE_SECONDS = 30;
const GRACE = 'termination_grace_period_seconds';

/** The grace period runs while the pre-stop hook does, and the process is told to stop only after the hook. */
export const preStopHook: Check = ({ config: { keys }, workload }, warn) => {
  const { pre_stop_command: own, pre_stop_drain_seconds: drain } = keys.lifecycle;
  if (typeof own === 'string' && /\s/.test(own)) {
    const message = 'no shell is used, so the whole text is taken for the name of a program';
    warn(['lifecycle', 'pre_stop_command'], message, 'Write a list: [sh, -c, "the command"].');
    return;
  }
  const pod = workload.spec.template.spec;
  const hook = pod.containers[0]?.lifecycle?.preStop?.exec?.command?.join(' ') ?? '';
  const sleep = Number(/\bsleep (\d+(?:\.\d+)?)s?(?![\w.])/.exec(hook)?.[1] ?? 0);
  const grace = Number(pod.terminationGracePeriodSeconds ?? DEFAULT_GRACE_SECONDS);
  if (!(sleep > 0 && sleep >= grace)) return;
  const path: Path = ['lifecycle', own ? 'pre_stop_command' : drain === undefined ? GRACE : 'pre_stop_drain_seconds'];
  warn(
    path,
    `the pod is killed after ${grace} seconds, and its pre-stop hook sleeps for ${sleep}`,
    `Set lifecycle.${GRACE} to ${Math.ceil(sleep) + DEFAULT_GRACE_SECONDS}, which leaves it time to stop.`,
  );
};
