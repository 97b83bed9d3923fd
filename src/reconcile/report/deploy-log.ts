// The log that `paasta logs` shows. PaaSTA's system config says where it is, in `log_writer`.

import { closeSync, constants, openSync, writeSync } from 'node:fs';
import { keyProblem } from '../../config/key-problem.js';
import { child, textOf } from '../../config/node.js';
import { fillTemplate } from '../../config/paasta/python.js';
import { describeProblem } from '../../config/problem.js';
import { instanceOf, serviceOf } from '../../config/selector.js';
import type { Run } from '../../config/target.js';
import { messageOf } from '../../errors.js';
import { identityOf } from '../../format/identity.js';
import { pythonJson } from '../../hash/python-json.js';
import { describeRef } from '../../kube/resources.js';
import type { Write } from '../../kube/write.js';
import { stringsAt } from '../../values.js';
import { rowOf } from '../../wrappers/kinds.js';
import type { Change } from '../plan/step.js';
import { goesBack } from '../plan/step.js';
import { changedFieldNames } from './report.js';

/** What happened to a workload, for the actions that start pods. */
const HAPPENINGS: Partial<Record<Change['action'], string>> = {
  create: 'was created',
  'new-code': 'is bouncing for new code',
  'config-bounce': 'is bouncing for a config change',
  drift: 'is bouncing to undo an edit of its pod template',
};

/** Without O_NONBLOCK, a named pipe that nobody reads would stop the pass. */
const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK;

/** Appends a line for each create, bounce, rollback and delete of a workload. A failure is one warning, and no more. */
export class DeployLog {
  private readonly logged = new WeakSet<Change>();
  private hasWarned = false;

  constructor(
    private readonly run: Pick<Run, 'cluster' | 'settings'>,
    private readonly onWarning: ((message: string) => void) | undefined,
  ) {}

  /** It goes by the writes, since a workload may be written and its instance then fail on the HPA. */
  onWrite(change: Change, { ref, verb }: Write): void {
    if (change.subject !== 'instance' || !rowOf(ref.type)?.wrap || !this.isWanted) return;
    const happening = HAPPENINGS[change.action];
    if (verb === 'delete') this.append(change.id, `${describeRef(ref)} was deleted`);
    if (verb === 'delete' || !happening || !change.bundle || this.logged.has(change)) return;
    this.logged.add(change);
    if (goesBack(change)) {
      // The cause quotes pods' logs after its first line.
      const [cause = change.reason] = change.standing?.reason?.split('\n') ?? [];
      this.append(
        change.id,
        `${describeRef(ref)} was rolled back from ${identityOf(stringsAt(change.edits[0]?.before, 'metadata', 'labels'))?.configSha}: ${cause}`,
      );
      return;
    }
    const fields = change.action === 'create' ? [] : changedFieldNames(change);
    const detail = fields.length > 0 ? `: ${fields.join(', ')}` : '';
    this.append(change.id, `${describeRef(ref)} ${happening} (${change.bundle.configSha})${detail}`);
  }

  private get isWanted(): boolean {
    const { profile, source } = this.run.settings;
    const driver = child(child(source, 'log_writer'), 'driver');
    return profile.name === 'paasta' && driver !== undefined && textOf(driver) === 'file';
  }

  private append(id: string, message: string): void {
    const { cluster, settings } = this.run;
    const about = { cluster, component: 'deploy', instance: instanceOf(id), level: 'event', service: serviceOf(id) };
    const format = child(child(child(settings.source, 'log_writer'), 'options'), 'path_format');
    const path = format?.kind === 'scalar' && typeof format.value === 'string' && fillTemplate(format.value, about);
    if (!path) {
      const fix = 'Give a path that uses only {service}, {component}, {level}, {cluster} and {instance}.';
      this.warn('path_format is missing, or has an unknown placeholder', fix);
      return;
    }
    // Python writes microseconds, and no zone.
    const timestamp = new Date().toISOString().replace('Z', '000');
    try {
      appendOnce(path, `${pythonJson({ ...about, message, timestamp })}\n`);
    } catch (error) {
      this.warn(messageOf(error), 'Check that its folder exists, and that aldente may write there.');
    }
  }

  private warn(cause: string, fix: string): void {
    const message = `the deploy log was not written: ${cause}`;
    const problem = keyProblem('warning', this.run.settings, ['log_writer', 'options', 'path_format'], message, fix);
    if (!this.hasWarned) this.onWarning?.(describeProblem(problem));
    this.hasWarned = true;
  }
}

/** The line goes out in one write, so that the lines of processes that share the file never mix. */
function appendOnce(path: string, line: string): void {
  const descriptor = openSync(path, APPEND);
  try {
    if (writeSync(descriptor, line) < Buffer.byteLength(line)) throw new Error(`${path} took only part of a line`);
  } finally {
    closeSync(descriptor);
  }
}
