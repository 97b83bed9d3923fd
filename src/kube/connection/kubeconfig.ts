import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { homedir } from 'node:os';
import path from 'node:path';
import { UserError } from '../../errors.js';
import { serverOf } from './endpoint.js';
import { type ClusterEntry, type Kubeconfig, readKubeconfig, type UserEntry } from './kubeconfig-file.js';

export interface KubeconfigTarget {
  readonly cluster: ClusterEntry;
  readonly user: UserEntry;
  /** Reads the same user's entry again, since kubectl writes renewed tokens there. */
  readonly rereadUser: () => UserEntry;
  /** The files and the context that it comes from. A pod's service account has none. */
  readonly origin?: { readonly files: readonly string[]; readonly context: string } | undefined;
  /** Says that kubectl would talk to another server. */
  readonly warning?: string | undefined;
}

export interface TargetOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
  /** The settings file that named `context`. It is undefined for a context that was typed. */
  readonly contextSource?: string | undefined;
  readonly env?: NodeJS.ProcessEnv | undefined;
}

interface WantedContext {
  readonly name: string;
  /** The settings file or the variable that named it. */
  readonly source: string | undefined;
}

const SERVICE_ACCOUNT = 'var/run/secrets/kubernetes.io/serviceaccount';
const ADMIN_CONF = 'etc/kubernetes/admin.conf';
const IN_CLUSTER_NAME = /^https:\/\/kubernetes(\.default(\.svc(\.cluster\.local)?)?)?$/;

/** The flag, else $KUBECONFIG, the pod's service account, ~/.kube/config or admin.conf, with `root` as "/". */
export function findTarget(options: TargetOptions, root = '/'): KubeconfigTarget {
  const { kubeconfig, context, contextSource, env = process.env } = options;
  const wanted = wantedContext(options, env);
  if (kubeconfig) return selectContext([kubeconfig], wanted);
  if (env.KUBECONFIG) {
    const listed = env.KUBECONFIG.split(path.delimiter).filter((file) => existsSync(file));
    if (listed.length > 0) return selectContext(listed, wanted);
    // Going on down the list could deploy to another cluster.
    throw new UserError('$KUBECONFIG names no file that exists', 'Correct it, or pass --kubeconfig.');
  }

  const pod = serviceAccount(env, path.join(root, SERVICE_ACCOUNT));
  const inHome = path.join(env.HOME || homedir(), '.kube', 'config');
  // A service account has no contexts, so whoever names one means a kubeconfig.
  if (pod && !wanted) return { ...pod, warning: otherServerWarning(pod, inHome) };

  const usual = [inHome, path.join(root, ADMIN_CONF)];
  const found = usual.find((file) => existsSync(file));
  if (found !== undefined) return selectContext([found], wanted);
  // The same settings are read on laptops and in the cluster, where there is no kubeconfig to hold their context.
  if (pod && context && contextSource !== undefined) return pod;
  throw new UserError(
    `Found no kubeconfig at ${usual.join(' or ')}${wanted ? `, for the ${describeContext(wanted)}` : ''}`,
    'Pass --kubeconfig, set $KUBECONFIG, or run in a pod with a service account.',
  );
}

function wantedContext({ context, contextSource }: TargetOptions, env: NodeJS.ProcessEnv): WantedContext | undefined {
  if (context) return { name: context, source: contextSource };
  return env.KUBECONTEXT ? { name: env.KUBECONTEXT, source: '$KUBECONTEXT' } : undefined;
}

function describeContext({ name, source }: WantedContext): string {
  return `context "${name}"${source === undefined ? '' : `, which ${source} names`}`;
}

function serviceAccount(env: NodeJS.ProcessEnv, folder: string): KubeconfigTarget | undefined {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port = '443' } = env;
  const tokenFile = path.join(folder, 'token');
  if (!host || !existsSync(tokenFile)) return undefined;
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const user = { tokenFile };
  return { cluster: { server, 'certificate-authority': path.join(folder, 'ca.crt') }, user, rereadUser: () => user };
}

/** In a pod, kubectl prefers ~/.kube/config to the service account. */
function otherServerWarning(pod: KubeconfigTarget, file: string): string | undefined {
  try {
    const [ours, kubectls] = [serverOf(pod.cluster), serverOf(selectContext([file], undefined).cluster)];
    if (ours === kubectls || IN_CLUSTER_NAME.test(kubectls)) return undefined;
    return `Using the pod's service account at ${ours}, where kubectl would use ${file} and ${kubectls}. To use that file, pass --kubeconfig or --context.`;
  } catch {
    // A file that is missing or unusable leads kubectl to no other server.
    return undefined;
  }
}

// Files are merged as kubectl merges them: the first to set a name or the current context wins.
function selectContext(files: readonly string[], wanted: WantedContext | undefined): KubeconfigTarget {
  const configs = files.map(readKubeconfig);
  const source = `The kubeconfig ${files.join(path.delimiter)}`;
  const name = wanted?.name ?? configs.map((config) => config['current-context']).find(Boolean);
  if (name === undefined) throw new UserError(`${source} has no current context`, 'Name one with --context.');

  const context = configs.flatMap(({ contexts }) => contexts).find((entry) => entry.name === name)?.context;
  if (!context) {
    const fix = `${listsThem('context')} Add it, or choose another with --context.`;
    throw new UserError(`${source} has no ${describeContext({ name, source: wanted?.source })}`, fix);
  }
  const lacks = (what: 'cluster' | 'user'): UserError =>
    new UserError(`${source} has no ${what} "${context[what] ?? ''}", for the context "${name}"`, listsThem(what));

  const cluster = configs.flatMap(({ clusters }) => clusters).find((entry) => entry.name === context.cluster)?.cluster;
  if (!cluster) throw lacks('cluster');
  if (cluster.server === undefined) {
    const fix = 'Set one with `kubectl config set-cluster NAME --server=URL`.';
    throw new UserError(`${source} has no server for the cluster "${context.cluster}"`, fix);
  }
  const userIn = (read: readonly Kubeconfig[]): UserEntry => {
    const user = read.flatMap(({ users }) => users).find((entry) => entry.name === context.user)?.user;
    // Plain HTTP, as to `kubectl proxy`, carries no credentials.
    if (user || context.user === undefined || cluster.server?.startsWith('http://')) return user ?? {};
    throw lacks('user');
  };
  const origin = { files, context: name };
  return { cluster, user: userIn(configs), rereadUser: () => userIn(files.map(readKubeconfig)), origin };
}

function listsThem(what: string): string {
  return `\`kubectl config get-${what}s\` lists those it has.`;
}
