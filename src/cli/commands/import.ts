import { join } from 'node:path';
import * as z from 'zod';
import { MAX_PROBLEMS } from '../../config/parse/limits.js';
import { ConfigError } from '../../config/problem.js';
import { UserError } from '../../errors.js';
import { replaceFiles } from '../../files.js';
import type { Imported, ImportOptions } from '../../import/import.js';
import { planImport } from '../../import/import.js';
import { readFiles } from '../../import/input/files.js';
import { readLive, readLiveSecrets } from '../../import/input/live.js';
import type { Note, Source } from '../../import/objects.js';
import type { ImportedWithSecrets } from '../../import/secrets.js';
import { planImportWithSecrets } from '../../import/secrets.js';
import { existingRun } from '../../import/tree/destination.js';
import { changeFiles } from '../../import/tree/write.js';
import { withClient } from '../../kube/session.js';
import type { Problem } from '../../results.js';
import { count, DNS_LABEL, quoted } from '../../values.js';
import { shortKind } from '../../wrappers/kinds.js';
import type { Handler, Invocation } from '../define.js';
import { log } from '../log.js';
import { encryptOptions, outputOf, parseFlags, sessionOptions, text, toggle, treeOptions } from '../options.js';
import { logProblems } from '../print/log-lines.js';
import { json, print, printable } from '../print/terminal.js';

const objectName = z.string().regex(DNS_LABEL, 'a name of at most 63 lower-case letters, digits and -').optional();

export const importObjects: Handler = async (invocation) => {
  const where = treeOptions(invocation);
  const { live, secrets, ...flags } = parseFlags(invocation, {
    live: toggle,
    secrets: toggle,
    namespace: objectName,
    tree: objectName,
    service: objectName,
    context: text,
  });
  const { namespace, tree, service, context } = flags;
  const options = { namespace, tree, service, context, dir: where.soaDir ?? 'services', cluster: where.cluster };
  if (Boolean(live) === invocation.args.length > 0)
    throw new UserError(
      'Import takes either files or --live',
      'Name files, folders or - for standard input, or give --live --namespace NAME.',
    );

  const encryption = encryptOptions(invocation);
  if (!secrets && (encryption.ageRecipients ?? encryption.provider))
    throw new UserError('--recipient and --provider need --secrets', 'Add it, or leave them out.');

  const problems: Problem[] = [];
  const unread: Note[] = [];
  const sources = live ? await readCluster(invocation, options, unread) : await readFiles(invocation.args, problems);
  let planned: Imported & Partial<ImportedWithSecrets>;
  try {
    planned = secrets
      ? await planImportWithSecrets(sources, { ...options, ...encryption }, problems)
      : planImport(sources, options, problems);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    logProblems(error.problems.slice(0, MAX_PROBLEMS));
    log.error({}, 'Nothing was written.');
    return 1;
  }
  changeFiles(options.dir, planned);
  logProblems(problems);
  const removed = planned.removed.filter((name) => !planned.files.has(name)).map((name) => join(options.dir, name));
  const {
    files,
    extended = new Map<string, string>(),
    ...imported
  } = { ...planned, removed, warnings: [...unread, ...planned.warnings] };
  replaceFiles(new Map(Array.from(extended, ([name, content]) => [join(options.dir, name), content])));
  const written = Array.from([...files.keys(), ...extended.keys()], (name) => join(options.dir, name));
  print(
    outputOf(invocation).output === 'json'
      ? json({ written, ...imported })
      : summary(imported, written, options.dir).map(printable),
  );
  return 0;
};

function readCluster(invocation: Invocation, options: ImportOptions, unread: Note[]): Promise<Source[]> {
  const { namespace, context = existingRun(options)?.context } = options;
  if (namespace === undefined) throw new UserError('--live reads one namespace', 'Name it with --namespace.');
  const { secrets } = parseFlags(invocation, { secrets: toggle });
  return withClient({ ...sessionOptions(invocation), context }, async (client) => [
    ...(await readLive(client, namespace, unread)),
    ...(secrets ? await readLiveSecrets(client, namespace) : []),
  ]);
}

function summary(imported: Omit<Imported, 'files'>, written: readonly string[], dir: string): string[] {
  const { instances, manifests, secrets, leftOut, warnings, cluster } = imported;
  const section = (heading: string, lines: readonly string[]): string[] =>
    lines.length > 0 ? [heading, ...lines.map((line) => `  ${line}`), ''] : [];
  const width = Math.max(...instances.map(({ id }) => id.length));
  const kinds = (objects: readonly string[]): string =>
    objects.map((object) => shortKind(object.replace(/ .*/, ''))).join(', ');
  const notes = (all: readonly Note[]): string[] => all.map(({ object, text }) => `${object}: ${text}`);
  const flags = `-c ${cluster}${dir === 'services' ? '' : ` -d ${quoted(dir)}`}`;
  return [
    ...section(
      'Instances:',
      instances.map(({ id, objects }) => `${id.padEnd(width)}  ${kinds(objects)}`),
    ),
    ...section('In manifests/, as they are:', manifests),
    ...section('These Secrets are encrypted in the tree:', imported.encrypted ?? []),
    ...section(
      'These Secrets stay where they are. The tree refers to them by name, and has none of their values:',
      secrets,
    ),
    ...section('Moved, so that each cluster gets what was imported for it:', imported.removed),
    ...section('Left out:', notes(leftOut)),
    ...section('Warnings:', notes(warnings)),
    ...(written.length === 0
      ? ['Nothing was written.']
      : [
          `Wrote ${count(written.length, 'file')} in ${dir}. They render the objects that were given.`,
          `Next: aldente diff --adopt ${flags}, then aldente reconcile --adopt ${flags}`,
        ]),
  ];
}
