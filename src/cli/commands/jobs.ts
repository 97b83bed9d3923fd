import { dump } from 'js-yaml';
import * as z from 'zod';
import type { KubeClient } from '../../kube/client.js';
import { withClient } from '../../kube/session.js';
import type { JobObject } from '../../ops/jobs/draft.js';
import { JobFollower } from '../../ops/jobs/follow.js';
import { deleteJobs, listJobs } from '../../ops/jobs/manage.js';
import { type JobOptions, startJob } from '../../ops/jobs/start.js';
import { stopJob } from '../../ops/jobs/stop.js';
import { describeSpan } from '../../values.js';
import type { Handler, Invocation } from '../define.js';
import { log } from '../log.js';
import { duration, outputOf, parseFlags, sessionOptions, text, toggle, treeOptions } from '../options.js';
import { logWarnings } from '../print/log-lines.js';
import { aligned } from '../print/table.js';
import { json, print, printable } from '../print/terminal.js';
import { printWrites } from '../print/writes.js';
import { stopSignal } from '../signals.js';
import { COULD_NOT_RUN } from '../start.js';

const seconds = duration.refine((ms) => ms >= 1000, 'a duration of 1s or more').transform((ms) => Math.ceil(ms / 1000));

function jobOptions(invocation: Invocation): JobOptions {
  const { label, deadline, ttl, ...flags } = parseFlags(invocation, {
    label: text,
    deadline: seconds.optional(),
    ttl: seconds,
    keepRoutableIp: z.boolean().default(false),
    includeSidecars: z.boolean().default(false),
    sharedCluster: toggle,
    dryRun: toggle,
    wait: toggle,
  });
  return {
    ...treeOptions(invocation),
    ...flags,
    jobLabel: label,
    deadlineSeconds: deadline,
    ttlSeconds: ttl,
    command: invocation.args.slice(1),
  };
}

export const run: Handler = (invocation) => {
  const [options, [id = '']] = [jobOptions(invocation), invocation.args];
  const asJson = outputOf(invocation).output === 'json';
  const session = sessionOptions(invocation);
  const deadline = Date.now() + (session.timeoutMs || Infinity);
  return withClient(session, async (client) => {
    const { job, report, isInDoubt } = await startJob(client, id, options);
    const { name, namespace } = job.metadata;
    if (!report.ok) {
      const status = printWrites(invocation, report);
      if (!isInDoubt) return status;
      const { isOver, account } = await stopJob(job, session);
      log.error(
        { instance: id, job: name },
        `The Job ${namespace}/${name} may have been created all the same.\n${account}`,
      );
      return isOver ? status : COULD_NOT_RUN;
    }
    logWarnings(report);
    if (options.dryRun) print(asJson ? json(job) : dump(JSON.parse(JSON.stringify(job)), { lineWidth: -1 }));
    else if (options.wait) return waitFor(invocation, client, job, deadline);
    else print(asJson ? json({ id, namespace, name }) : `Started the Job ${namespace}/${name}.`);
    return 0;
  });
};

/** The exit status. That is 2, and not 1, after `--timeout`, and if the wait gave up and the Job may still run. */
async function waitFor(invocation: Invocation, client: KubeClient, job: JobObject, deadline: number): Promise<number> {
  const [id] = invocation.args;
  const { name, namespace } = job.metadata;
  const asJson = outputOf(invocation).output === 'json';
  const signal = stopSignal();
  log.info({ instance: id, namespace, job: name }, `Started the Job ${namespace}/${name}`);
  // Into a pipe the log goes as it is; a terminal would act on its escapes.
  const onLine = (line: string): void =>
    asJson
      ? log.info({ job: name }, line)
      : void process.stdout.write(`${process.stdout.isTTY ? line.split('\t').map(printable).join('\t') : line}\n`);
  const warn = (message: string): void => log.warn({ job: name }, message);

  const end = await new JobFollower(client, job, { signal, onLine, onWarning: warn }).follow(deadline);
  const isLate = Date.now() >= deadline;
  const stop = end.isGivenUp ? await stopJob(job, { ...sessionOptions(invocation), signal, onWait: warn }) : undefined;
  const { exitCode } = end;
  const cause = [...end.cause, ...(stop ? [stop.account] : [])];
  if (exitCode === undefined)
    log.error(
      { instance: id, job: name },
      [`The Job ${namespace}/${name} came to no exit status.`, ...cause].join('\n'),
    );
  if (asJson) print(json({ id, namespace, name, exitCode: exitCode ?? null, cause, deleted: stop?.isDeleted }));
  return exitCode ?? (stop && (isLate || !stop.isOver) ? COULD_NOT_RUN : 1);
}

export const list: Handler = async (invocation) => {
  const options = { ...treeOptions(invocation), selectors: invocation.args };
  const { jobs } = await withClient(sessionOptions(invocation), (client) => listJobs(client, options));
  const rows = jobs.map(({ id, ref: { namespace, name }, label, state, failure, live }) => ({
    id,
    namespace,
    name,
    label,
    state,
    failure,
    created: live.creationTimestamp,
  }));
  const lines = rows.map(({ id, name, label = '', state, created }) => [
    name,
    id,
    label,
    state,
    describeSpan(Date.now() - Date.parse(created ?? '')),
  ]);
  if (outputOf(invocation).output === 'json') print(json(rows));
  else print(lines.length > 0 ? aligned([['JOB', 'INSTANCE', 'LABEL', 'STATE', 'AGE'], ...lines]) : 'No Jobs.');
  return 0;
};

export const remove: Handler = async (invocation) => {
  const options = { ...treeOptions(invocation), ...parseFlags(invocation, { dryRun: toggle }) };
  const report = await withClient(sessionOptions(invocation), (client) => deleteJobs(client, invocation.args, options));
  // Under the id of its instance, a Job's delete would look like the delete of that instance.
  return printWrites(invocation, report, (job) =>
    job.object
      ? { ...job, id: `Job ${job.object.name} of ${job.id}`, reason: job.action === 'delete' ? undefined : job.reason }
      : job,
  );
};
