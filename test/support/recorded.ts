import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import type { Json } from './api.js';
import { jsonLines, ROOT } from './cli.js';

const FLEETS = path.join(ROOT, 'test/cases/fleets');

export const fleetNames = readdirSync(FLEETS);

export function recordedFleet(name: string) {
  const at = (file: string) => path.join(FLEETS, name, file);
  const read = (file: string) => readFileSync(at(file), 'utf8');
  const { cluster, eks } = JSON.parse(read('case.json'));
  return {
    options: { cluster, eks, soaDir: at('soa'), systemConfig: at('system') },
    flags: ['-c', cluster, '-d', at('soa'), '--system-config', at('system'), ...(eks ? ['--eks'] : [])],
    signaturesFile: at('signatures.json'),
    signatures: JSON.parse(read('signatures.json')) as Record<string, string>,
    lines: (file: string): Json[] => jsonLines(read(file)),
  };
}
