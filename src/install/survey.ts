import { dedupe, isError } from '../config/problem.js';
import { chooseProfile } from '../config/settings.js';
import type { Run } from '../config/target.js';
import { UserError } from '../errors.js';
import type { KubeObject } from '../format/bundle.js';
import { objectsOf } from '../format/bundle.js';
import { renderInstance } from '../format/render.js';
import type { ResourceType } from '../kube/resources.js';
import { factsOf, listWithResources } from '../offline/render.js';
import type { TreeOptions } from '../options.js';
import type { Problem } from '../results.js';
import type { ProviderName } from '../secrets/providers/provider.js';
import { providerOf } from '../secrets/providers/provider.js';

/** What a tree asks of the program that deploys it to one cluster. */
export interface Survey {
  readonly run: Run;
  readonly folder: string;
  /** All that its instances and manifests render to. */
  readonly objects: readonly KubeObject[];
  /** The kinds of `kubernetes_custom_resources`. */
  readonly resourceTypes: readonly ResourceType[];
  /** Those that its secrets are encrypted with. */
  readonly providers: ReadonlySet<ProviderName>;
  /** With any of these, some objects may be missing. */
  readonly errors: readonly Problem[];
}

export async function surveyTree(options: TreeOptions): Promise<Survey> {
  if (chooseProfile(options).profile.name === 'paasta') {
    throw new UserError(
      "The paasta profile needs PaaSTA's system config, which a pod that clones the tree would lack",
      "Run aldente where PaaSTA's cron lines ran. If this tree isn't PaaSTA's, give --profile standalone.",
    );
  }
  const everything = { ...options, syncSecrets: true, syncResources: true, isLenient: true };
  const { tree, instances, problems } = await listWithResources(everything);
  const facts = factsOf([tree], {});
  const rendered = instances.map((loaded) =>
    loaded.status === 'ok' && 'config' in loaded ? renderInstance(loaded, facts) : loaded,
  );
  const values = tree.secrets?.secrets.flatMap((secret) => Object.values(secret.values)) ?? [];
  // Edition 1 may leave its secrets to another program.
  const lostSecrets = tree.run.edition === 2 ? (tree.secrets?.failures ?? []) : [];
  const found = [...problems, ...[...rendered, ...lostSecrets].flatMap((each) => each.problems)];
  return {
    run: tree.run,
    folder: tree.root.realPath,
    objects: rendered.flatMap((instance) => (instance.status === 'ok' ? objectsOf(instance.bundle) : [])),
    resourceTypes: tree.resources?.map(({ kind }) => kind.type) ?? [],
    providers: new Set(values.flatMap(({ ciphertext }) => providerOf(ciphertext) ?? [])),
    errors: dedupe(found.filter(isError)),
  };
}
