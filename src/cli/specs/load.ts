// Commands are loaded in a few sets. The bundler makes a file for each set of commands that share some code, and with
// one set for each command, opening those files would be a tenth of a short run.

type Offline = typeof import('../commands/offline.js');
type Online = typeof import('../commands/online.js');

export async function offline<Name extends keyof Offline>(name: Name): Promise<Offline[Name]> {
  return (await import('../commands/offline.js'))[name];
}

export async function online<Name extends keyof Online>(name: Name): Promise<Online[Name]> {
  return (await import('../commands/online.js'))[name];
}
