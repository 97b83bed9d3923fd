import { isIP } from 'node:net';
import { CsvError, parse } from 'csv-parse/sync';
import * as z from 'zod';
import { UserError } from '../../errors.js';
import type { Answer, HaproxyBackend } from './backends.js';

const HEADER = '# pxname,';

const wholeOrBlank = z
  .string()
  .default('')
  .transform((text) => (/^\d+$/.test(text) ? Number(text) : undefined));

const Row = z.object({
  svname: z.string(),
  status: z.string(),
  check_status: z.string().default(''),
  check_code: z.string().default(''),
  check_duration: wholeOrBlank,
  lastchg: wholeOrBlank,
});

/** Synapse's names for a server: today's first, and then the older. */
const SERVER_NAMES = [
  /^(?<host>.*)_(?<ip>[\da-f.:]{2,45}):(?<port>\d+)$/i,
  /^(?<ip>[\da-f.:]{2,45}):(?<port>\d+)_(?<host>.*)$/i,
];

export function parseHaproxy(body: string, registration: string): Answer {
  const rows = z.array(Row).safeParse(rowsOf(body, registration));
  if (!rows.success) throw new UserError("did not answer with HAProxy's statistics as CSV");
  return { backends: rows.data.filter(({ svname }) => svname !== 'FRONTEND' && svname !== 'BACKEND').map(backendOf) };
}

function rowsOf(body: string, registration: string): unknown {
  if (!body.startsWith(HEADER)) return undefined;
  try {
    return parse<Record<string, string>>(body.slice('# '.length), {
      columns: true,
      skip_empty_lines: true,
      // The request's `scope` also matches longer names.
      on_record: (row) => (row.pxname === registration ? row : null),
    });
  } catch (error) {
    if (error instanceof CsvError) return undefined;
    throw error;
  }
}

function backendOf(row: z.infer<typeof Row>): HaproxyBackend {
  const named = SERVER_NAMES.map((form) => form.exec(row.svname)?.groups).find((parts) => isIP(parts?.ip ?? ''));
  return {
    proxy: 'haproxy',
    host: named?.host ?? row.svname,
    ip: named?.ip,
    port: named && Number(named.port),
    health: row.status,
    running: row.status.startsWith('UP'),
    checkStatus: row.check_status,
    checkCode: row.check_code,
    checkMs: row.check_duration,
    secondsSinceChange: row.lastchg,
  };
}
