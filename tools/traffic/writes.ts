import * as z from 'zod';
import { jsonOf } from '../../src/values.js';
import type { ToolName } from './tools.js';

export interface Write {
  readonly atMs: number;
  readonly namespace: string;
  readonly text: string;
}

const AuditedWrite = z.object({
  stage: z.literal('ResponseComplete'),
  verb: z.enum(['create', 'update', 'patch', 'delete']),
  requestURI: z.string().refine((uri) => !uri.includes('dryRun')),
  userAgent: z.string(),
  stageTimestamp: z.string(),
  objectRef: z.object({ resource: z.string(), namespace: z.string(), name: z.string() }),
  responseStatus: z.object({ code: z.number() }),
});

/** What a tool wrote, by the API server's account. Beside the failed requests, it shows which write came too soon. */
export function writesOf(tool: ToolName, auditLog: Buffer): Write[] {
  return auditLog
    .toString()
    .split('\n')
    .flatMap((line) => AuditedWrite.safeParse(jsonOf(line)).data ?? [])
    .filter(({ userAgent, objectRef }) => userAgent.toLowerCase().startsWith(tool) && objectRef.resource !== 'events')
    .map(({ verb, stageTimestamp, objectRef: { resource, namespace, name }, responseStatus: { code } }) => ({
      atMs: Date.parse(stageTimestamp),
      namespace,
      text: `${verb} ${resource} ${namespace}/${name}${code < 300 ? '' : ` (${code})`}`,
    }));
}
