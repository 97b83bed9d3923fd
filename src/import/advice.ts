import { instanceFileOf } from '../config/edition2/service-files.js';
import type { KubeObject } from '../format/bundle.js';
import { recordAt } from '../values.js';
import { isToolLabel } from './input/tidy.js';
import type { Note } from './objects.js';
import { isKind, noteOn } from './objects.js';
import { HOOKS } from './tree/layout.js';
import type { ImportedService } from './tree/service.js';
import { absentFrom } from './tree/service.js';

// What someone should know before adopting the objects of an import.

/** `given` has the objects as they came, with their tools' marks. */
export function adviceOn(given: readonly KubeObject[], plans: readonly ImportedService[]): Note[] {
  const manifests = plans.flatMap((plan) => plan.manifests);
  const hooks = plans.flatMap(({ hooks, context }) =>
    hooks.map((hook) =>
      noteOn(
        hook,
        `It is kept in ${context.service}/${HOOKS}/, which is never applied.${hook.kind === 'Job' ? ' For a migration, use before_deploy.' : ''}`,
      ),
    ),
  );
  const controlled = CONTROLLERS.flatMap(({ name, mark }) => {
    const marked = given.find(({ metadata }) =>
      Object.keys({ ...metadata.labels, ...metadata.annotations }).some((key) => mark.test(key)),
    );
    return marked
      ? noteOn(
          marked,
          `${name} manages it. Make ${name} let go before you adopt, or each will undo the other's changes.`,
        )
      : [];
  });
  const absent = plans.flatMap((plan) =>
    absentFrom(plan).map((name) => ({
      object: `${plan.context.service}.${name}`,
      text: `It is not in the input, so ${instanceFileOf(plan.context.run.cluster)} leaves it out. Import it, or remove that line, if it should run there.`,
    })),
  );
  return [...absent, ...hooks, ...controlled, ...manifests.flatMap(adviseOnManifest)];
}

const CONTROLLERS = [
  { name: 'Argo CD', mark: /^argocd\.argoproj\.io\/(instance|tracking-id)$/ },
  { name: 'Flux', mark: /^(helm|kustomize)\.toolkit\.fluxcd\.io\/name$/ },
];

function adviseOnManifest(object: KubeObject): Note[] {
  if (isKind(object, 'Job.batch'))
    return [
      noteOn(
        object,
        'A Job in manifests/ runs whenever the cluster lacks it, unless it removes itself. Remove the file if it must not run again.',
      ),
    ];
  const selector = object.kind === 'ServiceMonitor' ? recordAt(object, 'spec', 'selector', 'matchLabels') : {};
  return Object.keys(selector)
    .filter((key) => isToolLabel(key, selector))
    .map((key) =>
      noteOn(
        object,
        `It selects Services by ${key}, which the tree does not keep. Take that label out of its selector.`,
      ),
    );
}
