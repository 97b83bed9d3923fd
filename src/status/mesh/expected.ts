// How many backends a registration should have, in all locations together.

import type { Folder } from '../../config/folder.js';
import type { InstanceConfig } from '../../config/paasta/instance.js';
import { collectProblems, describeProblem, isError } from '../../config/problem.js';
import { configsOfBothTypes } from '../../config/service.js';
import { runOf } from '../../config/target.js';
import { isAutoscaled } from '../../format/frozen/scaling.js';
import type { KubeClient } from '../../kube/client.js';
import type { Problem } from '../../results.js';
import type { WorkloadWrapper } from '../../wrappers/workload.js';
import { getWorkload, workloadTypes } from '../../wrappers/wrap.js';
import { readControls } from '../read/objects.js';
import { Parts } from '../read/parts.js';
import { WantedByKeys } from '../wanted.js';
import type { MeshReading } from './backends.js';

export async function readExpected(
  client: KubeClient,
  root: Folder,
  config: InstanceConfig,
  registration: string,
): Promise<Pick<MeshReading, 'expected' | 'warnings'>> {
  const problems: Problem[] = [];
  const run = runOf(config);
  const members = configsOfBothTypes(root, config.service, run, problems).filter(({ mesh }) =>
    mesh.registrations.includes(registration),
  );
  const parts = new Parts();
  const autoscaling = members.some((member) => collectProblems(problems, () => isAutoscaled(member)));
  const request = { target: run, now: Date.now(), holds: false, autoscaling };
  const controls = await readControls(client, parts, request);

  const countOf = async (member: InstanceConfig): Promise<number> => {
    const what = `the workload of ${member.id}`;
    const wanted = new WantedByKeys(member);
    const workload = isAutoscaled(member) ? await parts.timed(what, findWorkload(client, wanted)) : undefined;
    return wanted.expectedCount(workload, controls);
  };
  const counts = await Promise.all(members.map((member) => parts.attempt(member.id, countOf(member))));
  const { warning } = controls.zooKeeper;
  const unread = [...problems.filter(isError), ...(warning ? [warning] : [])];
  const causes = new Set([...unread.map(describeProblem), ...parts.errors]);
  return {
    expected: counts.reduce((sum: number, count = 0) => sum + count, 0),
    warnings: Array.from(causes, (cause) => `The expected count may be wrong: ${cause}`),
  };
}

/** The members may be of both `kubernetes-` and `eks-` files, which no one plan has. */
async function findWorkload(
  client: KubeClient,
  { config, workload: ref }: WantedByKeys,
): Promise<WorkloadWrapper | null> {
  for (const type of workloadTypes(config)) {
    const workload = await getWorkload(client, { ...ref, type });
    if (workload) return workload;
  }
  return null;
}
