import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { ControlPlane } from '../../tools/cluster/control-plane.js';
import { callApi } from './api.js';
import { eventually } from './eventually.js';

export interface AuditEntry {
  readonly verb: string;
  readonly resource: string | undefined;
  readonly subresource: string | undefined;
  readonly namespace: string | undefined;
  readonly name: string | undefined;
  readonly code: number | undefined;
  readonly dryRun: boolean;
  readonly uri: string;
}

export interface Audited<T> {
  readonly result: T;
  readonly requests: AuditEntry[];
  /** Refused ones too: see `code`. Those to the records of revisions are apart. */
  readonly writes: AuditEntry[];
  readonly recordWrites: AuditEntry[];
}

const WRITE_VERBS = ['create', 'update', 'patch', 'delete', 'deletecollection'];

const AuditEvent = z.object({
  auditID: z.string(),
  stage: z.string(),
  verb: z.string(),
  requestURI: z.string(),
  userAgent: z.string().default(''),
  objectRef: z.record(z.string(), z.string()).default({}),
  responseStatus: z.object({ code: z.number().optional() }).optional(),
});
type AuditEvent = z.infer<typeof AuditEvent>;

/** What aldente asked of the API server, by the server's own account. */
export class AuditLog {
  private offset = 0;
  /** The latest event of each request, in order of arrival. */
  private readonly events = new Map<string, AuditEvent>();

  constructor(private readonly plane: ControlPlane) {}

  async during<T>(action: () => T | Promise<T>): Promise<Audited<T>> {
    const start = await this.mark();
    const result = await action();
    const end = await this.mark();
    const requests = await eventually(async () => {
      await this.readMore();
      const ours = [...this.events.values()].slice(start, end).filter((event) => event.userAgent.startsWith('aldente'));
      // A request is logged on arrival, but its outcome only after the client has had the answer.
      const open = ours.find((event) => event.stage === 'RequestReceived');
      if (open) throw new Error(`The audit log has no outcome for ${open.verb} ${open.requestURI}`);
      return ours.map(toEntry);
    });
    const all = requests.filter(({ verb, dryRun }) => WRITE_VERBS.includes(verb) && !dryRun);
    const recordWrites = all.filter(
      ({ name, resource, code }) => name?.startsWith('aldente-revision') ?? (resource === 'configmaps' && code === 404),
    );
    return { result, requests, recordWrites, writes: all.filter((write) => !recordWrites.includes(write)) };
  }

  /** Sends a request of its own, and returns its place in the order of arrival. */
  private async mark(): Promise<number> {
    const uri = `/version?marker=${randomUUID()}`;
    await callApi(this.plane, 'GET', uri);
    return eventually(async () => {
      await this.readMore();
      const place = [...this.events.values()].findLastIndex((event) => event.requestURI === uri);
      if (place < 0) throw new Error('The marker request is not in the audit log');
      return place;
    });
  }

  private async readMore(): Promise<void> {
    const { offset } = this;
    const bytes = await this.plane.readAuditLog(offset);
    if (offset !== this.offset) return;
    const wholeLines = bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
    this.offset += wholeLines.length;
    for (const line of wholeLines.toString().split('\n').filter(Boolean)) {
      const event = AuditEvent.parse(JSON.parse(line));
      this.events.set(event.auditID, event);
    }
  }
}

function toEntry({ verb, objectRef, responseStatus, requestURI: uri }: AuditEvent): AuditEntry {
  const { resource, subresource, namespace, name } = objectRef;
  const dryRun = /[?&]dryRun=/.test(uri);
  return { verb, resource, subresource, namespace, name, code: responseStatus?.code, dryRun, uri };
}
