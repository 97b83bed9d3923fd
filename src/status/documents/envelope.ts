import { freezeOn } from '../../reconcile/plan/freeze.js';
import type { Hold, Scale } from '../../reconcile/read/controls.js';
import type { Freeze } from '../../results.js';
import { findingsOf, type StatusFindings } from '../findings.js';
import type { Observation } from '../observation.js';
import { shortSha, versionName } from '../versions.js';
import { type BounceDocument, bounceDocument } from './bounce.js';
import { type StatusDocument, statusDocument } from './status.js';
import { type SummaryDocument, summaryDocument } from './summary.js';

export type DocumentName = 'status' | 'summary' | 'bounce';

export interface Envelope extends StatusFindings {
  readonly service: string;
  readonly instance: string;
  readonly git_sha: string;
  readonly version: string;
  readonly hold?: Hold | undefined;
  readonly freeze?: Freeze | undefined;
  readonly scale?: Scale | undefined;

  readonly kubernetes_v2?: StatusDocument;
  readonly kubernetes?: SummaryDocument;
}

/** As in PaaSTA's API, the bounce document comes bare. */
export function documentOf(seen: Observation, name: DocumentName): Envelope | (BounceDocument & StatusFindings) {
  if (name === 'bounce') return { ...bounceDocument(seen), ...findingsOf(seen) };
  const { config, code } = seen.wanted;
  return {
    service: config.service,
    instance: config.instance,
    git_sha: shortSha(code.gitSha ?? 'unknown'),
    version: versionName(code),
    hold: seen.controls.hold(config.id),
    freeze: freezeOn({ subject: 'instance', id: config.id }, seen.controls),
    scale: seen.controls.scale(config.id),

    ...findingsOf(seen),
    ...(name === 'status' ? { kubernetes_v2: statusDocument(seen) } : { kubernetes: summaryDocument(seen) }),
  };
}
