// Decides whether an error mends by itself. Kubernetes gives one reason for many causes, so only the message can tell.

export type Nature = 'passing' | 'lasting' | 'unknown';

/** How long an error may go on. The kubelet tries again after about 10, 30, 70 and 150 seconds. */
export const PATIENCE_MS: Readonly<Record<Nature, number>> = { lasting: 0, unknown: 20_000, passing: 5 * 60_000 };

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map(({ source }) => source).join('|'), 'i');
}

/** A server is busy, slow or out of reach. */
const OVERLOAD = anyOf(
  /QPS exceeded|too ?many ?requests|rate.?limit|rate exceeded|throttl|ResourceExhausted/,
  /\btimeout\b|timed out|deadline ?exceeded|context cancell?ed/,
  /(status|code|HTTP):? (408|429|5\d\d)\b|internal (server )?error|bad gateway|gateway time-?out|unavailable|try again/,
  /no such host|server misbehaving|name resolution/,
  /connection (refused|reset)|no route to host|network is unreachable|broken pipe|\bEOF\b|stream error|GOAWAY/,
);

const NODE_IS_BUSY = anyOf(
  /failed to sync \w+ cache|not registered|services have not yet been read/,
  /is reserved|name .*is already in use|resource busy|transport is closing|ttrpc: closed/,
  // The kubelet frees space by removing unused images, and a layer that went missing is fetched again.
  /no space left on device|failed to (extract layer|prepare extraction snapshot)/,
);

const BAD_IMAGE = anyOf(
  /not ?found|(manifest|name) unknown|does not exist|no match for platform|no matching manifest/,
  /denied|unauthorized|forbidden|authentication required|authorization failed|no basic auth credentials/,
  /invalid reference format|signed by unknown authority/,
);

const BAD_POD_SPEC = anyOf(
  /\b(secret|configmap)s? +not found|couldn't find key|non-existent (secret|config) key|hostPath type check failed/,
  /runAsNonRoot|non-root policy|no command specified|executable file .*not found|exec format error/,
  /exec: .*(no such file or directory|permission denied)/,
);

const ADMISSION_IS_BUSY = anyOf(
  /failed calling webhook|status unknown for quota|operation cannot be fulfilled|already exists|is being deleted/,
  // A new namespace gets its default ServiceAccount a moment after it is made.
  /error looking up service account \S+\/default:/,
);

const ADMISSION_SAYS_NO = anyOf(
  /violates PodSecurity|denied (the )?request|is invalid:|unable to validate against any/,
  /(maximum|minimum) \S+ usage per|limit to request ratio per|failed quota:|insufficient quota to/,
  /no PriorityClass with name|RuntimeClass \S+ not found|because it is being terminated/,
);

const NATURE_BY_REASON = new Map<string, Nature>([
  ['InvalidImageName', 'lasting'],
  ['ErrImageNeverPull', 'lasting'],
  ['SignatureValidationFailed', 'lasting'],
  ['RegistryUnavailable', 'passing'],
]);

export function isPullError(reason: string): boolean {
  return /Image|Registry|Signature/.test(reason);
}

/** Judges the reason and the message of a container that is waiting, or of a kubelet's event. */
export function natureOfKubeletError(reason: string, message: string): Nature {
  const settled = NATURE_BY_REASON.get(reason);
  if (settled) return settled;
  const words = withoutNames(message);
  // A registry's outage can be wrapped in words about authorization, so the passing causes are tried first.
  if (OVERLOAD.test(words) || NODE_IS_BUSY.test(words)) return 'passing';
  return (isPullError(reason) ? BAD_IMAGE : BAD_POD_SPEC).test(words) ? 'lasting' : 'unknown';
}

/** Judges what the API server answered when a controller tried to create a pod or a claim. */
export function natureOfRefusal(message: string): Nature {
  // A policy's own text may say anything, so the lasting causes are tried first.
  if (ADMISSION_SAYS_NO.test(message)) return 'lasting';
  return ADMISSION_IS_BUSY.test(message) || OVERLOAD.test(withoutNames(message)) ? 'passing' : 'unknown';
}

/** An image may be called `rate-limiter`, and a Secret `timeout`. */
function withoutNames(message: string): string {
  return message
    .replace(/\\*"[^"\s]*"/g, '')
    .replace(/\b(denied for|manifest for|reading manifest|find key|key:|Pod|StatefulSet) \S+/g, '$1')
    .split(' ')
    .filter((word) => !word.includes('/'))
    .join(' ');
}
