import * as z from 'zod';
import { UserError } from '../errors.js';
import { at } from '../values.js';

/** The API server could not be reached, or didn't answer in time. */
export class ConnectionError extends UserError {}

const Status = z.object({
  kind: z.literal('Status'),
  message: z.string().optional(),
  reason: z.string().optional(),
  details: z.object({ causes: z.array(z.unknown()).nullish() }).nullish(),
});
type Status = z.infer<typeof Status>;

export interface FailedRequest {
  /** What was asked, such as "create Deployment web/api". */
  readonly action: string;
  readonly server: string;
  readonly status: number;
  readonly body: string;
}

const LONGEST_MESSAGE = 1200;
const RBAC_DENIAL =
  /User "(.*?)" cannot (\w+) resource "(.*?)" in API group "(.*?)" (?:in the namespace "(.*?)"|at the cluster scope)/;
const ESCALATION = 'is attempting to grant RBAC permissions not currently held';

/** The API server answered, and said no. */
export class ApiError extends UserError {
  readonly status: number;
  /** The server's word for it, such as `AlreadyExists`. */
  readonly reason: string | undefined;
  /** An admission webhook refused, or could not be called. It chooses its own status code. */
  readonly fromWebhook: boolean;
  /** RBAC refused the request. The message is then in our own words, and quotes nothing of the object. */
  readonly isForbiddenByRbac: boolean;
  readonly invalidFields: readonly unknown[];
  /** Some try got no answer, or a server error, so the request may have been carried out. */
  mayHaveTakenEffect = false;
  private readonly causeless: boolean;

  constructor(refusal: FailedRequest) {
    const answer = parseStatus(refusal.body);
    const { cause, fix } = explain(refusal, answer?.message);
    super(`Could not ${refusal.action}: ${cause}`, fix);
    this.status = refusal.status;
    this.reason = answer?.reason;
    this.fromWebhook = /admission webhook "|failed calling webhook "/.test(answer?.message ?? '');
    this.isForbiddenByRbac = refusal.status === 403 && !this.fromWebhook && RBAC_DENIAL.test(answer?.message ?? '');
    this.invalidFields = answer?.details?.causes?.map((each) => at(each, 'field')) ?? [];
    this.causeless = answer !== undefined && !answer.details?.causes?.length;
  }

  /**
   * The object isn't as the caller last saw it: read it again. The server gives the same 422 for a failed `test`
   * as for a patch path that isn't there, while validation, decoding and policy refusals all list causes.
   */
  get isConflict(): boolean {
    return !this.fromWebhook && (this.status === 409 || (this.status === 422 && this.causeless));
  }
}

// Anything else came from a gateway, whose pages may echo our headers, so it is never quoted.
function parseStatus(body: string): Status | undefined {
  try {
    return Status.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}

function explain({ server, status }: FailedRequest, message: string | undefined): { cause: string; fix?: string } {
  if (status === 401) {
    return { cause: `${server} rejected the credentials (401)`, fix: "Log in again, or check the kubeconfig's user." };
  }
  if (message === undefined) {
    const fix = "Check the kubeconfig's server URL, any proxy on the way, and that the cluster serves this resource.";
    return { cause: `${server} answered ${status}`, fix };
  }
  if (status === 429 || status >= 500) return { cause: `${server} answered ${status}: ${shorten(message)}` };

  const denial = status === 403 ? RBAC_DENIAL.exec(message) : null;
  if (denial !== null) {
    const [, user, verb, resource, group, namespace] = denial;
    const where = namespace === undefined ? 'in a ClusterRole' : `in the namespace ${namespace}`;
    const apiGroup = group ? `API group ${group}` : 'core API group';
    return { cause: `${user} is not allowed to`, fix: `Grant it "${verb}" on "${resource}" (${apiGroup}) ${where}.` };
  }
  if (status === 403 && message.includes(ESCALATION)) {
    const verb = /^(cluster)?rolebindings/.test(message)
      ? '"bind" on the role that it refers to'
      : '"escalate" on roles';
    return {
      cause: "it gives rights that aldente's own account lacks",
      fix: `Grant that account ${verb}, or apply the output of "aldente install" again.`,
    };
  }
  return { cause: shorten(message) };
}

function shorten(message: string): string {
  // A patch that doesn't decode is answered with the whole object, which may be a Secret.
  const brief = message.replace(/^.*? is invalid: patch: Invalid value: ".*\}": /s, 'a value is not valid: ');
  if (brief.length <= LONGEST_MESSAGE) return brief;
  return `${brief.slice(0, LONGEST_MESSAGE / 2)} … ${brief.slice(-LONGEST_MESSAGE / 2)}`;
}

export function ignoreForbidden(error: unknown): undefined {
  if (!(error instanceof ApiError && error.isForbiddenByRbac)) throw error;
}
