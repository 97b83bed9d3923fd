import type { KubeObject } from '../../format/bundle.js';
import { NO_ROLLOUT, templateIn } from '../../format/bundle.js';
import { keyOf } from '../../kube/resources.js';
import { asPlanned } from '../../reconcile/apply/outcome.js';
import { configMapsIn, filesIn } from '../../reconcile/plan/config-files.js';
import { asOnePart } from '../../reconcile/plan/parts.js';
import { reportOutcome } from '../../reconcile/report/report.js';
import type { Content } from '../../reconcile/revisions/content.js';
import { bundleFrom, isSameImage } from '../../reconcile/revisions/content.js';
import type { Revision, Version } from '../../reconcile/revisions/history.js';
import type { ServiceRecord } from '../../reconcile/revisions/record.js';
import type { ChangeAction, InstanceReport } from '../../results.js';
import { refOf } from '../../wrappers/kinds.js';
import type { Edit } from '../../wrappers/update.js';

/** How each instance differs between two revisions, as `diff` would report it. */
export function diffRevisions(record: ServiceRecord, from: Revision | undefined, to: Revision): InstanceReport[] {
  const { service } = record.history;
  const [earlier, later] = [new Map(Object.entries(from?.instances ?? {})), new Map(Object.entries(to.instances))];
  return [...new Set([...earlier.keys(), ...later.keys()])].sort().flatMap((instance) => {
    const [was, is] = [earlier.get(instance), later.get(instance)];
    if (was?.content === is?.content) return [];
    const id = `${service}.${instance}`;
    const [before, after] = [record.content(was), record.content(is)];
    const isLost = (was && !before) || (is && !after);
    const primary = (after ?? before)?.primary;
    return reportOutcome(
      asPlanned({
        type: 'change',
        subject: 'instance',
        id,
        action: actionBetween(was, is),
        target: primary && refOf(primary),
        bundle: after && bundleFrom(id, after, NO_ROLLOUT),
        reason: isLost ? 'Its objects were too large to keep, or are damaged.' : undefined,
        ...asOnePart('template', { writes: [], edits: isLost ? [] : editsBetween(before, after) }),
        prerequisites: [],
        restarts: 0,
      }),
    );
  });
}

function actionBetween(was: Version | undefined, is: Version | undefined): ChangeAction {
  if (!was || !is) return is ? 'create' : 'delete';
  if (!isSameImage(was.image, is.image)) return 'new-code';
  return is.image !== undefined && was.sha !== is.sha ? 'config-bounce' : 'related';
}

function editsBetween(earlier: Content | undefined, later: Content | undefined): Edit[] {
  const [was, is] = [objectsOf(earlier), objectsOf(later)];
  return Array.from(new Map([...was, ...is]), ([key, object]) => {
    const [before, after] = [was.get(key), is.get(key)];
    return before && after && key.startsWith('volume ')
      ? { ref: refOf(object), before: { files: filesIn(before) }, after: { files: filesIn(after) } }
      : { ref: refOf(object), before, after };
  });
}

/** A config file's ConfigMap is named after its content, so it goes by the volume that mounts it. */
function objectsOf(content: Content | undefined): Map<string, KubeObject> {
  const volumes = new Map(Array.from(configMapsIn(templateIn(content?.primary)), ([volume, name]) => [name, volume]));
  return new Map(
    [...(content?.primary ? [content.primary] : []), ...(content?.members ?? [])].map((object) => {
      const volume = object.kind === 'ConfigMap' ? volumes.get(object.metadata.name) : undefined;
      return [volume === undefined ? keyOf(refOf(object)) : `volume ${volume}`, object];
    }),
  );
}
