// Which image each container of a target cluster gets.

import { parseImage } from '../../format/image.js';
import type { Deployed } from '../../offline/set-image/survey.js';
import { describeDeployed, extraContainersOf, imageSourceOf } from '../../offline/set-image/survey.js';
import type { ImageTarget } from '../../offline/set-image/targets.js';
import { repositoryOf } from '../../offline/set-image/wanted-image.js';
import type { PromotionRefusal } from '../../results.js';
import type { Proven } from './standing.js';

export interface Promotion {
  readonly targets: readonly ImageTarget[];
  readonly refusals: readonly PromotionRefusal[];
  readonly warnings: readonly string[];
}

/** `instances` are the selected ones of one service in one cluster, and `proven` is by id. */
export function promotionOf(
  instances: readonly Deployed[],
  proven: ReadonlyMap<string, Proven>,
  from: string,
): Promotion {
  const targets: ImageTarget[] = [];
  const refusals: PromotionRefusal[] = [];
  const warnings: string[] = [];
  for (const deployed of instances) {
    const running = proven.get(deployed.config.id);
    const extras = extraContainersOf(deployed).flatMap(({ name, image }) => (image ? name : []));
    for (const container of running ? [undefined, ...extras] : []) {
      const source = imageSourceOf(deployed, container);
      const image = container === undefined ? running?.image : running?.containers.get(container);
      if (!source || image === undefined) continue;
      const other = `${describeDeployed(deployed)} has ${source.image}, and ${from} runs ${image}, which is another image.`;
      if (parseImage(image).name === parseImage(source.image).name)
        targets.push({ ...deployed, source, wanted: inRepositoryOf(source.image, image) });
      else if (container !== undefined) warnings.push(`The container ${container} of ${other}`);
      else refusals.push({ id: deployed.config.id, reason: `${other} Select fewer, or use "aldente set-image".` });
    }
  }

  // What the source doesn't run goes along with the containers whose image it has had until now.
  const leaders = [...targets];
  for (const deployed of instances.filter(({ config }) => !proven.has(config.id))) {
    const extras = extraContainersOf(deployed).flatMap(({ name, image }) => (image ? name : []));
    for (const source of [undefined, ...extras].flatMap((name) => imageSourceOf(deployed, name) ?? [])) {
      const [wanted, another] = new Set(
        leaders.flatMap((each) => (each.source.image === source.image ? each.wanted : [])),
      );
      if (wanted !== undefined && another === undefined) targets.push({ ...deployed, source, wanted });
      else if (!source.isOfExtraContainer)
        warnings.push(`${describeDeployed(deployed)} keeps ${source.image}, since it doesn't run in ${from}.`);
    }
  }
  return { targets, refusals, warnings };
}

/** Each cluster may pull from a registry of its own. */
function inRepositoryOf(current: string, running: string): string {
  return `${repositoryOf(current)}${running.slice(repositoryOf(running).length)}`;
}
