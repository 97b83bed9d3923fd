import { isUtf8 } from 'node:buffer';
import { ConfigError } from '../problem.js';

/** The text of a file as editors save it: UTF-8, or UTF-16 with its byte-order mark; any line ends. */
export function decode(bytes: Buffer, path: string): string {
  const utf16 = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  const text = (utf16 ? new TextDecoder(utf16).decode(bytes) : bytes.toString('utf8')).replace(/^\uFEFF/, '');
  const nul = text.indexOf('\0');
  if (nul >= 0 || (utf16 ? bytes.length % 2 === 1 : !isUtf8(bytes))) {
    const offset = Math.max(nul >= 0 ? nul : text.indexOf('\uFFFD'), 0);
    const cause = nul >= 0 ? 'it has NUL bytes, as UTF-16 and damaged files do' : 'it is in some other encoding';
    const place = { file: { path, text, dialect: 'python' as const }, offset };
    throw ConfigError.at(place, `the file is not UTF-8 text: ${cause}`, 'Save it as UTF-8.');
  }
  return text.replace(/\r\n?/g, '\n');
}
