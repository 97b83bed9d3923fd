import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as z from 'zod';
import { openRoot, readRun } from '../../config/tree.js';
import type { Onlooker } from '../../daemon/fleet.js';
import { UserError } from '../../errors.js';
import { connect, targetFor } from '../../kube/connect.js';
import type { SessionOptions } from '../../kube/session.js';
import type { TreeOptions } from '../../options.js';
import { locateClusters } from '../../status/clusters/each-cluster.js';
import { Board } from '../../ui/board/board.js';
import type { Access } from '../../ui/http/guard.js';
import { hostIn } from '../../ui/http/guard.js';
import { serveUi } from '../../ui/http/server.js';
import { Watcher } from '../../ui/watch/watcher.js';
import type { Handler, Invocation } from '../define.js';
import { log } from '../log.js';
import { outputOf, parseFlags, sessionOptions, text, toggle, treeOptions, wantsAllClusters } from '../options.js';
import { json, print } from '../print/terminal.js';
import { endOfWatch } from '../signals.js';

const onBug = (message: string): void => log.warn({}, message);

export const ui: Handler = async (invocation) => {
  const { listen, open, syncSecrets } = parseFlags(invocation, {
    listen: z.string(),
    open: toggle,
    syncSecrets: toggle,
  });
  const access = accessOf(invocation);
  const options = { ...treeOptions(invocation), ...sessionOptions(invocation), syncSecrets };
  const signal = endOfWatch(options.timeoutMs);
  const only = wantsAllClusters(invocation) ? undefined : clusterNamedBy(options);
  const places =
    only === undefined
      ? locateClusters(options)
      : [{ column: { cluster: only, context: targetFor(options).origin?.context }, scope: options.scope }];

  const clusters = await Promise.all(
    places.map(async ({ column, scope }) => {
      const board = new Board(column, { signal, onBug });
      try {
        if ('error' in column && column.error !== undefined) throw new UserError(column.error);
        return { board, client: await connect({ ...options, scope, signal, checkKubeconfig: true }) };
      } catch (error) {
        if (only !== undefined) throw error;
        board.onFailure(error);
        return { board };
      }
    }),
  );
  const boards = clusters.map(({ board }) => board);
  const server = await serveUi({ listen, flag: '--listen', access, boards, onBug });
  const link = linkTo(server.address, access);
  print(outputOf(invocation).output === 'json' ? json({ url: link }) : link);
  if (open) openInBrowser(link);
  for (const { board, client } of clusters) {
    if (!client) continue;
    void board.run(client);
    void new Watcher(client, { ...options, cluster: board.cluster, signal }, board).run();
  }
  if (!signal.aborted) await once(signal, 'abort');
  await server.close();
  return 0;
};

/** The page has a connection of its own, so that none of its requests or failures bears on a deploy's. */
export async function startForDaemon(
  invocation: Invocation,
  listen: string,
  options: TreeOptions & SessionOptions & { readonly signal: AbortSignal },
): Promise<{ onlooker: Onlooker; close(): Promise<void> }> {
  const access = accessOf(invocation);
  const { cluster } = readRun(openRoot(options), options).run;
  const board = new Board({ cluster }, { signal: options.signal, onBug });
  const client = await connect({ ...options, onRequest: undefined });
  const server = await serveUi({ listen, flag: '--ui', access, boards: [board], onBug });
  void board.run(client);
  log.info({ ui: server.address }, `The page is on http://${server.address}`);
  if (access.token !== undefined && !process.env.ALDENTE_UI_TOKEN) {
    // Anywhere but on a terminal, the output is as good as a log.
    if (process.stdout.isTTY) print(linkTo(server.address, access));
    else log.warn({}, "Nobody knows the page's random token, since it is never logged. Set ALDENTE_UI_TOKEN.");
  }
  return { onlooker: board, close: server.close };
}

function accessOf(invocation: Invocation): Access {
  const { auth, allowHost = '' } = parseFlags(invocation, { auth: toggle, allowHost: text });
  const hosts = allowHost.split(/[,\s]+/).filter(Boolean);
  if (hosts.some((host) => hostIn(host) === ''))
    throw new UserError(
      '--allow-host has something that is not a host name',
      'Write each like aldente.example.com, with no scheme, path or wildcard.',
    );
  // A token that was read from a file often ends with a newline.
  const token = process.env.ALDENTE_UI_TOKEN?.trim() || randomBytes(24).toString('base64url');
  return { token: auth === false ? undefined : token, hosts };
}

/** The flag's, or the only one that the settings know. */
function clusterNamedBy(options: TreeOptions): string | undefined {
  try {
    return readRun(openRoot(options), { ...options, isLenient: true }).run.cluster;
  } catch (error) {
    if (options.cluster !== undefined || !(error instanceof UserError)) throw error;
    return undefined;
  }
}

function linkTo(address: string, { token }: Access): string {
  const reachable = address.replace(/^(0\.0\.0\.0|\[::\]):/, 'localhost:');
  return `http://${reachable}/${token === undefined ? '' : `?token=${encodeURIComponent(token)}`}`;
}

function openInBrowser(link: string): void {
  const openers: Partial<Record<NodeJS.Platform, string>> = { darwin: 'open', win32: 'explorer' };
  spawn(openers[process.platform] ?? 'xdg-open', [link], { stdio: 'ignore', detached: true })
    .on('error', () => log.info({}, 'No browser could be started. Open the link yourself.'))
    .unref();
}
