import type { ServerResponse } from 'node:http';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';

const WORTH_PACKING_BYTES = 1024;

/** The body of an answer, which is compressed at most once however many get it. */
export class Body {
  private packed: Promise<Buffer> | undefined;

  constructor(
    private readonly type: string,
    private readonly content: Buffer,
  ) {}

  static json(value: object, replacer?: (key: string, value: unknown) => unknown): Body {
    return new Body('application/json; charset=utf-8', Buffer.from(JSON.stringify(value, replacer)));
  }

  static text(line: string): Body {
    return new Body('text/plain; charset=utf-8', Buffer.from(`${line}\n`));
  }

  async send(response: ServerResponse, status = 200): Promise<void> {
    const packs =
      this.content.length > WORTH_PACKING_BYTES && /\bgzip\b/.test(String(response.req.headers['accept-encoding']));
    if (packs) this.packed ??= promisify(gzip)(this.content);
    const content = (packs && (await this.packed)) || this.content;
    const headers = { 'content-type': this.type, 'content-length': content.length, vary: 'accept-encoding' };
    response.writeHead(status, { ...headers, ...(packs && { 'content-encoding': 'gzip' }) }).end(content);
  }
}
