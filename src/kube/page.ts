import type { IncomingMessage } from 'node:http';
import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { codeOf } from '../errors.js';
import { BadBody, parseBody } from './connection/body.js';
import { FIELD_MANAGER } from './managed-fields.js';

const inflate = promisify(gunzip);
const CHUNK_BYTES = 256 * 1024;

/** `managedFields` is most of an object's metadata, and holds no list of its own, so it ends at the first bare `]`. */
const MANAGED_FIELDS = /,"managedFields":\[[^"\]]*(?:"[^"\\]*(?:\\.[^"\\]*)*"[^"\]]*)*\]/g;

const OUR_APPLY = `"manager":"${FIELD_MANAGER}","operation":"Apply"`;

export const TOO_LARGE = Symbol('too large');

export interface PageOptions {
  /** Reading stops if the page, once it is decompressed, has more bytes than this. */
  readonly maxBytes: number;
  readonly metadataOnly: boolean | undefined;
}

/**
 * The parsed page, or `TOO_LARGE`. A page of metadata has `managedFields` only for the objects that we have applied,
 * where they tell of hand edits.
 */
export async function readPage(response: IncomingMessage, { maxBytes, metadataOnly }: PageOptions): Promise<unknown> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of response) {
    size += chunk.length;
    if (size > maxBytes) return TOO_LARGE;
    chunks.push(chunk);
  }
  const sent = Buffer.concat(chunks);
  const bytes = response.headers['content-encoding'] === 'gzip' ? await decompress(sent, maxBytes) : sent;
  if (!bytes) return TOO_LARGE;
  const text = bytes.toString();
  const isMetadata = metadataOnly && text.startsWith('{"kind":"PartialObjectMetadataList"');
  const ifOurs = (entries: string): string => (entries.includes(OUR_APPLY) ? entries : '');
  return parseBody(response, isMetadata ? text.replace(MANAGED_FIELDS, ifOurs) : text);
}

async function decompress(bytes: Buffer, maxOutputLength: number): Promise<Buffer | undefined> {
  try {
    return await inflate(bytes, { maxOutputLength, chunkSize: CHUNK_BYTES });
  } catch (error) {
    if (codeOf(error) === 'ERR_BUFFER_TOO_LARGE') return undefined;
    throw new BadBody(true);
  }
}
