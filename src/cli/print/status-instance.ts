import { statusWord } from '../../kube/pod-status.js';
import { allContainers, type Pod } from '../../kube/pods.js';
import { describeFreeze, freezeOn } from '../../reconcile/plan/freeze.js';
import { adviceFor } from '../../status/advice.js';
import { addressOf, restartedRecently } from '../../status/containers.js';
import { autoscalingStatus, metricsOf } from '../../status/documents/autoscaling.js';
import { findingsOf } from '../../status/findings.js';
import { glanceAt, isScheduled } from '../../status/glance.js';
import { podsOfJob } from '../../status/jobs.js';
import { errorMessageOf, isMissed, type Missed, type Observation } from '../../status/observation.js';
import { describeRevision, remarksOn } from '../../status/pending.js';
import { type Replica, recentEvents, replicaOf } from '../../status/replicas.js';
import type { ScheduledRun } from '../../status/schedule.js';
import { describeSchedule, runsOf } from '../../status/schedule.js';
import { ageOf } from '../../status/time.js';
import { type Version, versionNameOf } from '../../status/versions.js';
import { describeSpan, groupBy, textAt } from '../../values.js';
import { meshLines } from './mesh.js';
import { aligned, errorLines, indented, unknownPlanLines } from './table.js';
import { type Colors, colorsFor, printable, printableLines } from './terminal.js';

interface View {
  readonly seen: Observation;
  readonly verbose: number;
  readonly colors: Colors;
}

export function instanceAsText(seen: Observation, verbose: number): string[] {
  const colors = colorsFor(process.stdout);
  const view = { seen, verbose, colors };
  const { state, headline, ready, desired, versions, troubles, notes } = glanceAt(seen);
  const remarks = remarksOn(seen.view);
  const revision = seen.view?.revision;
  const isWell =
    (state === 'Running' || state === 'Stopped' || state === 'Scheduled') && troubles.length + remarks.length === 0;
  const paint = isWell ? colors.green : colors.yellow;
  const { id, cluster } = seen.wanted.config;
  const freeze = freezeOn({ subject: 'instance', id }, seen.controls);
  const subject = colors.bold(printable(`${id} in ${cluster}`));
  const { schedule, before_deploy } = findingsOf(seen);
  const readiness = isScheduled(seen) ? '' : `, ${ready} of ${desired} ready`;
  const timing = schedule ? printable(`, ${describeSchedule(schedule, seen.now)}`) : '';
  return [
    ...errorLines(errorMessageOf(seen.errors), colors),
    `${subject}: ${paint(printable(headline))}${readiness}${timing}`,
    ...indented([
      ...troubles.map((line) => colors.red(printable(line))),
      ...indented((before_deploy?.details ?? []).map(printable)),
      ...notes.map((line) => colors.yellow(printable(line))),
      ...(freeze && seen.view?.next.cause !== 'freeze'
        ? [colors.yellow(printable(`frozen ${describeFreeze(freeze, seen.now)}`))]
        : []),
      ...remarks.flatMap(({ attention, text }) =>
        printableLines(text).map(attention === 'problem' ? colors.red : colors.yellow),
      ),
      ...unknownPlanLines(seen.planError, colors),
      ...autoscalerLines(seen),
    ]),
    ...versions.flatMap((version) => ['', ...versionLines(view, version, versions)]),
    ...(schedule?.runs.length ? ['', ...runLines(view, schedule.runs)] : []),
    ...(revision ? ['', printable(describeRevision(revision, seen.now))] : []),
    ...(seen.mesh ? ['', ...meshLines(seen.mesh, verbose >= 1, colors)] : []),
  ];
}

function versionLines(view: View, version: Version, all: readonly Version[]): string[] {
  const { seen, verbose, colors } = view;
  const ifItDiffers = (read: (version: Version) => string | undefined): string | undefined =>
    all.some((other) => read(other) !== read(version)) ? read(version) : undefined;
  const title = [
    `${versionNameOf(version)}${all.length === 1 ? '' : version === all[0] ? ' (new)' : ' (old)'}`,
    ifItDiffers(({ code }) => code.configSha),
    ifItDiffers(({ live }) => `in ${live.namespace}`),
    `created ${ageOf(version.live.creationTimestamp, seen.now)} ago`,
  ];

  const replicas = version.pods.map((pod) => replicaOf(seen, pod));
  const byState = groupBy(replicas, ({ state }) => state);
  const counts = Array.from(byState, ([state, alike]) => paintFor(alike, colors)(`${alike.length} ${state}`));
  const shown = replicas
    .filter(({ unhealthy }) => unhealthy || verbose >= 1)
    .sort((left, right) => Number(right.unhealthy) - Number(left.unhealthy));
  const rows = aligned(shown.map((replica) => cellsOf(seen, replica)));
  const listed = shown.flatMap((replica, index) => [
    paintFor([replica], colors)(rows[index] ?? ''),
    ...indented(explanation(view, replica)),
  ]);
  return [
    colors.bold(printable(title.filter(Boolean).join(', '))),
    ...indented([counts.join(', ') || 'no replicas', ...listed]),
  ];
}

/** Each run that has failed or hasn't ended is followed by what its latest pod says. */
function runLines(view: View, runs: readonly ScheduledRun[]): string[] {
  const { seen, colors } = view;
  const cellsOfRun = ({ job, state, failure, manual, start_time, end_time }: ScheduledRun): string[] => [
    job,
    failure ? `${state} (${failure})` : state,
    `${ageOf(start_time, seen.now)} ago`,
    start_time && end_time ? describeSpan(Date.parse(end_time) - Date.parse(start_time)) : '-',
    manual ? 'started by hand' : '',
  ];
  const [head = '', ...rows] = aligned([['RUN', 'STATE', 'STARTED', 'TOOK'], ...runs.map(cellsOfRun)]);
  const lines = runsOf(seen).flatMap(({ live, state }, index) => {
    const createdAt = ({ metadata }: Pod): number => Date.parse(metadata.creationTimestamp ?? '');
    const [pod] = podsOfJob(live, seen.pods ?? []).sort((left, right) => createdAt(right) - createdAt(left));
    const row = rows[index] ?? '';
    const why = pod && state !== 'Complete' ? explanation(view, replicaOf(seen, pod)) : [];
    return [state === 'Failed' ? colors.red(row) : row, ...indented(why)];
  });
  return [colors.dim(head), ...lines];
}

function paintFor(replicas: readonly Replica[], colors: Colors): (text: string) => string {
  if (replicas.some(({ unhealthy }) => unhealthy)) return colors.red;
  return replicas.every(({ state }) => state === 'Healthy') ? colors.green : colors.yellow;
}

function cellsOf({ wanted: { port }, now }: Observation, { pod, state }: Replica): string[] {
  const { metadata, spec, status } = pod;
  const word = statusWord(pod);
  return [
    metadata.name,
    status.podIP && port !== undefined ? addressOf(status.podIP, port) : (status.podIP ?? '-'),
    spec.nodeName ?? status.hostIP ?? '-',
    ageOf(metadata.creationTimestamp, now),
    word === 'Running' || word === state ? state : `${state} (${word})`,
  ];
}

function explanation({ seen, verbose, colors }: View, replica: Replica): string[] {
  const { pod, state, unhealthy } = replica;
  const suspect =
    unhealthy || state === 'Warning' || allContainers(pod).some((container) => restartedRecently(container, seen.now));
  const advice = suspect || state === 'Unscheduled' ? adviceFor(seen, replica).map(printable) : [];
  if (verbose < 2 || !suspect) return advice;
  const sections = [['Events', eventLines(seen, pod)] as const, ...logSections(seen, pod)];
  const filled = sections.filter(([, lines]) => lines.length > 0);
  return [...advice, ...filled.flatMap(([title, lines]) => [colors.dim(printable(`${title}:`)), ...indented(lines)])];
}

function eventLines(seen: Observation, pod: Pod): string[] {
  return aligned(
    recentEvents(seen, pod).map(({ time, reason, message }) => [
      time === undefined ? '' : `${describeSpan(seen.now - time)} ago`,
      reason,
      message,
    ]),
  );
}

function logSections({ details }: Observation, pod: Pod): (readonly [title: string, lines: string[]])[] {
  const linesOf = (log: readonly string[] | Missed = []): string[] =>
    (isMissed(log) ? [`(${log.error})`] : log).map((line) => printable(line.replaceAll('\t', '    ')));
  return [...(details?.get(pod)?.logs ?? [])].flatMap(([name, { current, previous }]) => [
    [`Log of ${name}, before its restart`, linesOf(previous)] as const,
    [`Log of ${name}`, linesOf(current)] as const,
  ]);
}

function autoscalerLines(seen: Observation): string[] {
  const status = autoscalingStatus(seen);
  const { hpa, controls, now } = seen;
  if (status === undefined) return [];
  if (!hpa) return [`Autoscaler: ${controls.isAutoscalingPaused() ? 'paused' : 'there is no HPA'}`];
  const scaled = textAt(hpa.status, 'lastScaleTime');
  const metrics = metricsOf(hpa).map(({ name, current_value, target_value, isPercent }) => {
    const shown = (value = 'N/A'): string => (isPercent && value !== 'N/A' ? `${value}%` : value);
    return printable(`${name}: ${shown(current_value)}, target ${shown(target_value)}`);
  });
  return [
    `Autoscaler: wants ${status.desired_replicas}, within ${status.min_instances} to ${status.max_instances}; ` +
      (scaled ? `last scaled ${ageOf(scaled, now)} ago` : 'has never scaled'),
    ...indented(metrics),
  ];
}
