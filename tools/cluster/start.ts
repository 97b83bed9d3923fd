import { randomBytes } from 'node:crypto';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { onExit } from 'signal-exit';
import type { ControlPlane } from './control-plane.js';
import { deleteKind, startKind } from './kind.js';
import { CONTROLLERS, startLocal } from './local.js';
import { Processes } from './processes.js';
import { findProvider, type Provider } from './provider.js';

/** What another process needs in order to stop a cluster. */
export interface ClusterHandle {
  readonly pids: readonly number[];
  readonly kind?: string | undefined;
}

export interface Cluster extends ControlPlane {
  /** Holds its files and logs, and goes when it stops. */
  readonly dir: string;
  stop(): Promise<void>;
  /** Leaves it running after this process exits. */
  detach(): ClusterHandle;
}

export interface StartOptions {
  /** A folder that doesn't exist yet. By default, a temporary one. */
  readonly dir?: string;
  /** Keeps the terminal's signals from it, for a caller that will `detach`. */
  readonly background?: boolean;
  /** `false` leaves out the controller manager, so that workloads make no pods. */
  readonly controllers?: boolean;
  /** Controllers to run beside the usual ones, such as `endpointslice`. */
  readonly moreControllers?: readonly string[];
}

interface Launcher {
  start(): Promise<ControlPlane>;
  /** All that matters is done by the time it returns; the promise only waits for the end. */
  kill(): Promise<void>;
  release(): ClusterHandle;
}

/** Starts a real control plane on loopback. It is stopped when this process exits or is signalled. */
export async function startCluster(options: StartOptions = {}): Promise<Cluster> {
  const provider = await findProvider();
  if (options.dir !== undefined) mkdirSync(options.dir, { mode: 0o700 });
  const dir = path.resolve(options.dir ?? mkdtempSync(path.join(tmpdir(), 'aldente-cluster-')));
  const launcher = launcherFor(provider, dir, options);

  const removeFiles = (): void => rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  const forget = onExit(() => {
    void launcher.kill();
    removeFiles();
  });
  const stop = async (): Promise<void> => {
    await launcher.kill();
    removeFiles();
    forget();
  };
  const detach = (): ClusterHandle => {
    forget();
    return launcher.release();
  };

  try {
    return { ...(await launcher.start()), dir, stop, detach };
  } catch (error) {
    await stop();
    throw error;
  }
}

function launcherFor(
  provider: Provider,
  dir: string,
  { background = false, controllers = true, moreControllers = [] }: StartOptions,
): Launcher {
  if (provider.type === 'kind') {
    const name = `aldente-${randomBytes(4).toString('hex')}`;
    return {
      start: () => startKind(name, provider.kubectl, dir),
      kill: async () => deleteKind(name, dir),
      release: () => ({ pids: [], kind: name }),
    };
  }
  const processes = new Processes(provider.folder, dir, background);
  return {
    start: () => startLocal(processes, provider.folder, dir, controllers ? [...CONTROLLERS, ...moreControllers] : []),
    kill: () => processes.kill(),
    release() {
      processes.release();
      return { pids: processes.pids };
    },
  };
}
