import path from 'node:path';
import { UserError } from '../../src/errors.js';
import { type CondaPackages, findOrInstall } from './conda.js';
import { findOnPath, isExecutable, run } from './programs.js';

/** Where a control plane comes from on this machine. */
export type Provider =
  { readonly type: 'binaries'; readonly folder: string } | { readonly type: 'kind'; readonly kubectl: string };

const DEFAULT_VERSION = '1.34';
const PROGRAMS = ['etcd', 'kube-apiserver', 'kube-controller-manager', 'kubectl'];

/**
 * Takes `KUBEBUILDER_ASSETS`, or else conda-forge's packages, which it installs if need be, or else kind.
 * `ALDENTE_TEST_KUBERNETES` means conda-forge.
 */
export async function findProvider(env = process.env): Promise<Provider> {
  if (env.ALDENTE_TEST_KUBERNETES) return pinnedProvider(env.ALDENTE_TEST_KUBERNETES, env);
  if (env.ALDENTE_TEST_CLUSTER) return forcedProvider(env.ALDENTE_TEST_CLUSTER, env);
  if (env.KUBEBUILDER_ASSETS) return assetsProvider(path.resolve(env.KUBEBUILDER_ASSETS));

  let failure: unknown = new UserError(
    'Found no way to start a Kubernetes control plane',
    'Install micromamba (https://mamba.readthedocs.io), mamba or conda; or install kind and kubectl and start Docker; ' +
      `or set KUBEBUILDER_ASSETS to a folder with ${PROGRAMS.join(', ')}.`,
  );
  try {
    const folder = await findOrInstall(packagesOf(DEFAULT_VERSION), env);
    if (folder !== undefined) return { type: 'binaries', folder };
  } catch (error) {
    // conda-forge lacks the servers on some platforms, where kind may still work.
    failure = error;
  }
  const kind = await kindProvider(env);
  if (kind === undefined) throw failure;
  return kind;
}

function packagesOf(version: string): CondaPackages {
  const packages = [`kubernetes-server=${version}`, `kubernetes-client=${version}`, 'etcd'];
  return { name: 'kubernetes', packages, programs: PROGRAMS };
}

/** No other provider can be held to a version, so none is tried. */
async function pinnedProvider(version: string, env: NodeJS.ProcessEnv): Promise<Provider> {
  if (!/^\d+\.\d+(\.\d+)?$/.test(version)) {
    throw new UserError(
      `ALDENTE_TEST_KUBERNETES is "${version}"`,
      `Set it to a version such as ${DEFAULT_VERSION}, or unset it.`,
    );
  }
  const folder = await findOrInstall(packagesOf(version), env);
  if (folder !== undefined) return { type: 'binaries', folder };
  throw new UserError('ALDENTE_TEST_KUBERNETES needs micromamba, mamba or conda', 'Install one of them, or unset it.');
}

async function forcedProvider(name: string, env: NodeJS.ProcessEnv): Promise<Provider> {
  if (name !== 'kind') throw new UserError(`ALDENTE_TEST_CLUSTER is "${name}"`, 'Set it to "kind", or unset it.');
  const kind = await kindProvider(env);
  if (kind !== undefined) return kind;
  throw new UserError(
    'ALDENTE_TEST_CLUSTER=kind needs kind, kubectl and a running Docker',
    'Install and start them, or unset it.',
  );
}

function assetsProvider(folder: string): Provider {
  const missing = PROGRAMS.filter((program) => !isExecutable(path.join(folder, program)));
  if (missing.length === 0) return { type: 'binaries', folder };
  const envtest = missing.includes('kube-controller-manager')
    ? "envtest doesn't ship kube-controller-manager, which rollouts and deep deletes need. "
    : '';
  throw new UserError(
    `KUBEBUILDER_ASSETS (${folder}) has no ${missing.join(', ')}`,
    `${envtest}Add what is missing, or unset KUBEBUILDER_ASSETS to install everything from conda-forge.`,
  );
}

async function kindProvider(env: NodeJS.ProcessEnv): Promise<Provider | undefined> {
  const kubectl = findOnPath('kubectl', env);
  if (kubectl === undefined || findOnPath('kind', env) === undefined) return undefined;
  return run('docker', ['info'], env).then(
    () => ({ type: 'kind', kubectl }),
    () => undefined,
  );
}
