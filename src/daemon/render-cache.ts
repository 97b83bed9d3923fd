import type { Service } from '../config/service.js';
import type { ClusterFacts } from '../format/facts.js';
import type { RenderedService } from '../format/render.js';
import { renderService } from '../format/render.js';
import type { ObjectRef } from '../kube/resources.js';
import { aboutServices } from '../reconcile/input.js';
import { Questions } from '../reconcile/questions.js';
import { signatureRefs } from '../reconcile/read/controls.js';
import type { Sources } from '../reconcile/read/sources.js';

interface Rendering {
  readonly from: Service;
  readonly rendered: RenderedService;
  readonly questions: Questions<ClusterFacts>;
}

type AboutServices = ReturnType<typeof aboutServices>;

/** Renders a service again only when its files have changed, or a fact of the cluster that it asked for. */
export class RenderCache {
  private renderings = new Map<string, Rendering>();
  private latest: { readonly sources: Sources; readonly about: AboutServices } | undefined;

  signaturesOf(service: string): ObjectRef[] {
    return signatureRefs(this.renderings.get(service)?.rendered);
  }

  /** Whether these facts give the answers that the service was rendered with. */
  agreesWith(service: string, facts: ClusterFacts): boolean {
    return this.renderings.get(service)?.questions.giveSameAnswers(facts) ?? true;
  }

  /** `areSameFacts` says that nothing behind the facts has changed since the last call, so they are not asked again. */
  render(sources: Sources, facts: ClusterFacts, areSameFacts: boolean): AboutServices {
    if (areSameFacts && this.latest?.sources === sources) return this.latest.about;
    const renderings = new Map<string, Rendering>();
    let hasChanged = this.renderings.size !== sources.services.length;
    for (const service of sources.services) {
      const known = this.renderings.get(service.name);
      const isCurrent = known?.from === service && (areSameFacts || known.questions.giveSameAnswers(facts));
      renderings.set(service.name, isCurrent ? known : renderAndRecordQuestions(service, facts));
      hasChanged ||= !isCurrent;
    }
    const services = Array.from(renderings.values(), ({ rendered }) => rendered);
    const about = hasChanged || !this.latest ? aboutServices(sources, services) : this.latest.about;
    this.renderings = renderings;
    this.latest = { sources, about };
    return about;
  }
}

function renderAndRecordQuestions(service: Service, facts: ClusterFacts): Rendering {
  const questions = new Questions(facts);
  const rendered = renderService(service, {
    signature: (namespace, name) => questions.ask((from) => from.signature(namespace, name)),
    override: (id) => questions.ask((from) => from.override(id)),
    isAutoscalingPaused: () => questions.ask((from) => from.isAutoscalingPaused()),
  });
  return { from: service, rendered, questions };
}
