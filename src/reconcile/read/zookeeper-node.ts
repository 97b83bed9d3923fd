// Reads one node of ZooKeeper, in a session of its own. This file is loaded only where the settings name a ZooKeeper.
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import zookeeper from 'node-zookeeper-client';

export interface Server {
  readonly host: string;
  readonly port: number;
}

// Left to itself, the client reconnects for ever, even after `close`, and throws from the socket's handler if the peer
// is not a ZooKeeper. These parts of its pinned version let us prevent both.
declare module 'node-zookeeper-client' {
  interface Client {
    readonly connectionManager: {
      readonly socket: Socket;
      findNextServer(connectTo: (server: Server) => void): void;
      onSocketData(data: Buffer): void;
    };
  }
}

/** A server that has not answered in this time is joined by the next. */
const HEAD_START_MS = 250;
const GOODBYE_MS = 1000;

/** The first answer counts. It gives `undefined` if there is no such node, and rejects with the first server's failure. */
export async function readNode(
  servers: readonly Server[],
  path: string,
  signal: AbortSignal,
): Promise<Buffer | undefined> {
  const answered = new AbortController();
  const end = AbortSignal.any([signal, answered.signal]);
  const attempts = servers.map(async (server, index) => {
    await sleep(index * HEAD_START_MS, undefined, { signal: end });
    return ask(server, path, end);
  });
  try {
    return await Promise.any(attempts);
  } catch (error) {
    throw error instanceof AggregateError ? error.errors[0] : error;
  } finally {
    answered.abort();
  }
}

function ask(server: Server, path: string, signal: AbortSignal): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    const { client, socket } = connectOnce(server);
    const drop = (): void => void socket.destroy(new Error('it did not answer'));
    signal.addEventListener('abort', drop);
    socket.on('error', reject).on('close', () => reject(new Error('it closed the connection')));

    client.getData(path, (error, data) => {
      if (socket.destroyed) return;
      // The server closes the connection once it has ended the session. Nothing waits for that.
      signal.removeEventListener('abort', drop);
      client.close();
      socket.unref();
      setTimeout(drop, GOODBYE_MS).unref();
      if (!error) resolve(data);
      else if (error.name === 'NO_NODE') resolve(undefined);
      else reject(new Error(`it answered ${error.name}`));
    });
  });
}

function connectOnce(server: Server): { client: zookeeper.Client; socket: Socket } {
  const client = zookeeper.createClient(`${server.host}:${server.port}`);
  const manager = client.connectionManager;
  manager.findNextServer = (connectTo) => {
    manager.findNextServer = () => {};
    connectTo(server);
  };
  const onData = manager.onSocketData.bind(manager);
  manager.onSocketData = (data) => {
    try {
      onData(data);
    } catch {
      manager.socket.destroy(new Error("its answer is not in ZooKeeper's protocol"));
    }
  };
  client.connect();
  return { client, socket: manager.socket };
}
