import { readFileSync } from 'node:fs';
import path from 'node:path';
import { binaryTag, boolYaml11Tag, CORE_SCHEMA, loadAll, mergeTag, YAMLException } from 'js-yaml';
import * as z from 'zod';
import { codeOf, UserError } from '../../errors.js';

// client-node's own loader drops tokenFile and as-groups, refuses to merge files that share a name, and quotes the
// file in its errors. A kubeconfig holds secrets, so errors here give only a line or a key.

const CHECK_IT = 'Check it with `kubectl config view`.';

/** kubectl reads `yes` as true, but a date as text. */
const KUBECTL_YAML = CORE_SCHEMA.withTags(boolYaml11Tag, mergeTag, binaryTag);

/** kubectl reads null and "" as unset. */
const text = z
  .string()
  .nullish()
  .transform((value) => value || undefined);
const base64 = text.transform((value) => value && Buffer.from(value, 'base64').toString());

// Go reads null as a type's empty value. kubectl checks only the entries that it uses, so none is required here.
const word = z
  .string()
  .nullish()
  .transform((value) => value ?? '');

function struct<Shape extends z.ZodRawShape>(shape: Shape): z.ZodType<z.output<z.ZodObject<Shape>>> {
  return z.preprocess((value) => value ?? {}, z.object(shape));
}

function listOf<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z
    .array(item)
    .nullish()
    .transform((items) => items ?? []);
}

const Exec = z.object({
  apiVersion: text.transform((value) => value ?? 'client.authentication.k8s.io/v1beta1'),
  command: word,
  args: listOf(word),
  env: listOf(struct({ name: word, value: word })),
  installHint: text,
  interactiveMode: text,
  provideClusterInfo: z.boolean().nullish(),
});

const Cluster = struct({
  server: text,
  'certificate-authority': text,
  'certificate-authority-data': base64,
  'insecure-skip-tls-verify': z.boolean().nullish(),
  'tls-server-name': text,
  'proxy-url': text,
  extensions: listOf(struct({ name: word, extension: z.unknown().optional() })),
});

const User = struct({
  token: text,
  tokenFile: text,
  username: text,
  password: text,
  'client-certificate': text,
  'client-certificate-data': base64,
  'client-key': text,
  'client-key-data': base64,
  as: text,
  'as-uid': text,
  'as-groups': listOf(word),
  'as-user-extra': z.record(z.string(), listOf(word)).nullish(),
  exec: Exec.nullish(),
  'auth-provider': z.object({ name: word, config: z.record(z.string(), z.unknown()).nullish() }).nullish(),
});

const Kubeconfig = z.object({
  'current-context': text,
  clusters: listOf(struct({ name: word, cluster: Cluster })),
  users: listOf(struct({ name: word, user: User })),
  contexts: listOf(struct({ name: word, context: struct({ cluster: text, user: text }) })),
});

export type Kubeconfig = z.infer<typeof Kubeconfig>;
export type ClusterEntry = Partial<z.infer<typeof Cluster>>;
export type UserEntry = Partial<z.infer<typeof User>>;
export type ExecConfig = z.infer<typeof Exec>;

/** Reads one file, with its paths made absolute and its `-data` keys decoded. */
export function readKubeconfig(file: string): Kubeconfig {
  const parsed = Kubeconfig.safeParse(parseYaml(file, readNamedFile(file, 'kubeconfig')) ?? {});
  if (!parsed.success) {
    const key = parsed.error.issues[0]?.path.join('.');
    throw new UserError(`The kubeconfig ${file} has the wrong kind of value at ${key || 'its top level'}`, CHECK_IT);
  }
  resolvePaths(parsed.data, path.dirname(file));
  return parsed.data;
}

function resolvePaths({ clusters, users }: Kubeconfig, folder: string): void {
  for (const { cluster } of clusters) {
    cluster['certificate-authority'] &&= path.resolve(folder, cluster['certificate-authority']);
  }
  for (const { user } of users) {
    for (const key of ['tokenFile', 'client-certificate', 'client-key'] as const) {
      user[key] &&= path.resolve(folder, user[key]);
    }
    if (user.exec?.command.includes(path.sep)) user.exec.command = path.resolve(folder, user.exec.command);
  }
}

export function readNamedFile(file: string, what: string): string {
  try {
    return readFileSync(file, 'utf8');
  } catch (error) {
    // A key or a whole kubeconfig, put where its path belongs, must not be printed.
    const name = file.length > 255 || file.includes('\n') ? '(which is not a path)' : file;
    throw new UserError(`Could not read the ${what} ${name} (${codeOf(error)})`, 'Check its path and permissions.');
  }
}

function parseYaml(file: string, source: string): unknown {
  try {
    return loadAll(source, { schema: KUBECTL_YAML, json: true })[0];
  } catch (error) {
    const line = error instanceof YAMLException && error.mark ? ` at line ${error.mark.line + 1}` : '';
    throw new UserError(`The kubeconfig ${file} is not valid YAML${line}`, CHECK_IT);
  }
}
