import { hash } from 'node:crypto';
import { posix } from 'node:path';
import type { Run } from '../config/target.js';
import type { Metadata } from '../format/bundle.js';
import { APP_LABEL } from '../format/label-keys.js';
import { ciAccount, deployerAccount, HOME, HOME_NAMESPACE } from './accounts.js';
import type { Secrets } from './credentials.js';
import { mount, secretsFor, variablesNamedBy } from './credentials.js';
import type { Document } from './documents.js';
import type { TreeKind } from './kinds.js';
import { kindsIn } from './kinds.js';
import type { Transport } from './repository.js';
import { pathInRepository, transportOf } from './repository.js';
import type { Rights } from './rights.js';
import { rightsFor } from './rights.js';
import type { Role } from './roles.js';
import { bindingDocument, LEASE_ROLE, roleDocument } from './roles.js';
import type { Survey } from './survey.js';
import { isForAldente, isForGitSync, parseVariables } from './variables.js';
import type { Deployer } from './workloads.js';
import {
  cronJob,
  daemonBudget,
  daemonDeployment,
  GIT_LINK,
  GIT_ROOT,
  GIT_SYNC_IMAGE,
  pageService,
} from './workloads.js';

export interface InstallOptions {
  readonly repo: string;
  readonly ref: string;
  readonly path?: string | undefined;
  readonly image: string;
  readonly gitSyncImage?: string | undefined;
  readonly pullSecret?: string | undefined;
  readonly cronjob?: boolean | undefined;
  /** Each is `NAME=VALUE`, or a `NAME` in the Secret. */
  readonly env?: readonly string[] | undefined;
}

export interface Installation {
  readonly name: string;
  readonly namespace: string;
  readonly documents: readonly Document[];
  readonly transport: Transport;
  readonly secrets: Secrets;
  readonly guessedKinds: readonly TreeKind[];
}

/** A CronJob's name may be no longer. */
const LONGEST_NAME = 52;

export async function planInstallation(survey: Survey, options: InstallOptions): Promise<Installation> {
  const { run } = survey;
  const name = nameFor(run);
  const namespace = run.namespaces ? run.stateNamespace : HOME;
  const metadata = { name, namespace, labels: { [APP_LABEL.instance]: name } };
  const transport = transportOf(options.repo);
  const kinds = kindsIn(survey);
  const variables = parseVariables(options.env ?? [], variablesNamedBy(run));
  const secrets = secretsFor(name, survey, { transport, variables, servesPage: !options.cronjob });
  const settings = { ...(await settingsFor(`${name}.${namespace}`, survey, options)), ...variables.values };
  const deployer = deployerFor(metadata, settings, secrets, options);
  const documents = [
    ...homeFor(survey),
    ...access(metadata, rightsFor(survey, kinds), run.namespaces),
    ...(options.cronjob
      ? [cronJob(deployer)]
      : [
          ...bound(metadata, LEASE_ROLE, namespace, [metadata]),
          pageService(deployer),
          daemonBudget(deployer),
          daemonDeployment(deployer),
        ]),
  ];
  return { name, namespace, documents, transport, secrets, guessedKinds: kinds.filter(({ isGuess }) => isGuess) };
}

/** Trees and clusters may share an API server, and one's installation must not replace another's. */
function nameFor({ tree, cluster, type }: Run): string {
  const wanted = ['aldente', tree, cluster, type === 'eks' ? type : undefined].filter(Boolean).join('-');
  const name = wanted.toLowerCase().replace(/[^a-z0-9]/g, '-');
  if (name === wanted && name.length <= LONGEST_NAME) return name;
  return `${name.slice(0, LONGEST_NAME - 7)}-${hash('sha256', wanted).slice(0, 6)}`;
}

function homeFor({ run, objects }: Survey): Document[] {
  if (run.namespaces) return [];
  // The restricted level might refuse the tree's own pods.
  const isShared = objects.some(({ metadata }) => metadata.namespace === HOME);
  return [isShared ? { object: { ...HOME_NAMESPACE.object, metadata: { name: HOME } } } : HOME_NAMESPACE];
}

/** Without `namespaces`, a pass lists the whole cluster and makes namespaces as it needs them. */
function access(deployer: Metadata, { read, others }: Rights, namespaces: readonly string[] | undefined): Document[] {
  const ci = { ...deployer, name: `${deployer.name}-ci` };
  const roles = (namespaces ?? [undefined]).flatMap((namespace) => [
    ...bound(deployer, read, namespace, [deployer, ci]),
    ...others.flatMap((role) => bound(deployer, role, namespace, [deployer])),
  ]);
  return [deployerAccount(deployer), ciAccount(ci), ...roles];
}

function bound(owner: Metadata, role: Role, namespace: string | undefined, accounts: readonly Metadata[]): Document[] {
  const kind = namespace === undefined ? 'ClusterRole' : 'Role';
  const metadata = { ...owner, name: `${owner.name}-${role.suffix}`, namespace };
  return [roleDocument(kind, metadata, role), bindingDocument(kind, metadata, accounts)];
}

async function settingsFor(
  service: string,
  { run, folder, providers, resourceTypes }: Survey,
  { repo, ref, path, cronjob }: InstallOptions,
): Promise<Record<string, string>> {
  return {
    ALDENTE_CLUSTER: run.cluster,
    ALDENTE_DIR: posix.join(GIT_ROOT, GIT_LINK, await pathInRepository(folder, path)),
    ALDENTE_MAX_BOUNCING: '10%',
    ...(!cronjob && { ALDENTE_ALLOW_HOST: `${service},${service}.svc,${service}.svc.cluster.local` }),
    ...(run.type === 'eks' && { ALDENTE_EKS: 'true' }),
    ...(run.edition === 1 && providers.size > 0 && { ALDENTE_SYNC_SECRETS: 'true' }),
    ...(run.edition === 1 && resourceTypes.length > 0 && { ALDENTE_SYNC_RESOURCES: 'true' }),
    GITSYNC_REPO: repo,
    GITSYNC_REF: ref,
    GITSYNC_ROOT: GIT_ROOT,
    GITSYNC_LINK: GIT_LINK,
  };
}

function deployerFor(
  metadata: Metadata,
  settings: Readonly<Record<string, string>>,
  secrets: Secrets,
  { image, gitSyncImage = GIT_SYNC_IMAGE, pullSecret, cronjob }: InstallOptions,
): Deployer {
  // Kubernetes would expand a `$(NAME)`.
  const env = Object.entries(settings).map(([name, value]) => ({ name, value: value.split('$').join('$$') }));
  const own = mount(secrets.own, 'keys');
  const git = mount(secrets.git, 'git-keys');
  return {
    metadata,
    aldente: {
      image,
      env: [...env.filter(({ name }) => isForAldente(name)), ...own.env],
      volumeMounts: own.volumeMounts,
    },
    gitSync: {
      image: gitSyncImage,
      env: [...env.filter(({ name }) => isForGitSync(name)), ...git.env],
      volumeMounts: git.volumeMounts,
    },
    volumes: [...own.volumes, ...git.volumes],
    pullSecret,
    servesPage: !cronjob,
  };
}
