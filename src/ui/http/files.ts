import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { extname } from 'node:path';
import { Body } from './body.js';

const TYPES: Readonly<Record<string, string>> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.svg': 'image/svg+xml',
};

/** The page's files by their paths. They are read once, so no request names a file on the disk. */
export function readPageFiles(): Map<string, Body> {
  // The build puts this code in dist/chunks.
  const folder = new URL('../ui/', import.meta.url);
  return new Map(
    (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
      const type = TYPES[extname(name)];
      return type ? [[`/${name}`, new Body(type, readFileSync(new URL(name, folder)))] as const] : [];
    }),
  );
}
