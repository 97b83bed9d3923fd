import * as z from 'zod';
import { IMAGE_NAME, parseImage } from '../../format/image.js';
import { createCommand } from '../../install/credentials.js';
import { documentsAsYaml } from '../../install/documents.js';
import type { Installation } from '../../install/install.js';
import { planInstallation } from '../../install/install.js';
import { lacksRef } from '../../install/repository.js';
import { surveyTree } from '../../install/survey.js';
import { PAGE_PORT } from '../../install/workloads.js';
import { groupKind } from '../../kube/resources.js';
import { DNS_SUBDOMAIN } from '../../values.js';
import type { Handler } from '../define.js';
import { log, startLog } from '../log.js';
import { outputOf, parseFlags, text, toggle, treeOptions } from '../options.js';
import { logProblems } from '../print/log-lines.js';
import { json, print } from '../print/terminal.js';

const image = z.string().regex(IMAGE_NAME, 'an image such as ghcr.io/example/aldente:0.2.0');
const variable = z.string().regex(/^[A-Za-z_]\w*(=|$)/, 'NAME=VALUE, or NAME alone for a value in the Secret');

export const install: Handler = async (invocation) => {
  // The steps that follow are in the log, since the results go to kubectl.
  await startLog(invocation, true);
  const options = parseFlags(invocation, {
    repo: z.string(),
    ref: z.string().regex(/^[^\s-]\S*$/, 'a branch or a tag'),
    path: text,
    image,
    gitSyncImage: image.optional(),
    pullSecret: z.string().regex(DNS_SUBDOMAIN, "a Secret's name").optional(),
    cronjob: toggle,
    env: z.array(variable).optional(),
  });
  const survey = await surveyTree(treeOptions(invocation));
  if (survey.errors.length > 0) {
    logProblems(survey.errors);
    log.error({}, 'Nothing is printed, since the roles would lack the kinds of what has errors.');
    return 1;
  }
  const installation = await planInstallation(survey, options);
  const { documents, guessedKinds } = installation;
  const asList = { apiVersion: 'v1', kind: 'List', items: documents.map(({ object }) => object) };
  print(outputOf(invocation).output === 'json' ? json(asList) : documentsAsYaml(documents));
  for (const type of guessedKinds)
    log.warn({}, `The roles take ${groupKind(type)} to be "${type.plural}". "kubectl api-resources" tells if it is.`);
  if (await lacksRef(survey.folder, options.ref))
    log.warn({}, `The pods follow ${options.ref}, and this clone has no such branch or tag. Name yours with --ref.`);
  const { tag = 'latest', digest } = parseImage(options.image);
  if (tag === 'latest' && !digest)
    log.warn({}, '--image names no version, so any pod that restarts may run another aldente. Give it a fixed tag.');
  for (const step of nextSteps(installation, !options.cronjob)) log.info({}, step);
  return 0;
};

function nextSteps({ name, namespace, transport, secrets: { own, git } }: Installation, isDaemon: boolean): string[] {
  const kubectl = `kubectl -n ${namespace}`;
  const steps = [
    own.credentials.length > 0 && `Once this is applied, give it its credentials:\n  ${createCommand(own, namespace)}`,
    git.credentials.length > 0 &&
      `${transport === 'ssh' ? 'It needs a key to the repository' : 'If the repository is private'}:\n  ${createCommand(git, namespace)}`,
    isDaemon && `Its pods read variables only at their start:\n  ${kubectl} rollout restart deployment/${name}`,
    isDaemon &&
      `The page is then on http://localhost:${PAGE_PORT}:\n  ${kubectl} port-forward service/${name} ${PAGE_PORT}`,
    isDaemon &&
      `It asks for its token:\n  ${kubectl} get secret ${own.name} -o go-template='{{.data.ALDENTE_UI_TOKEN | base64decode}}'`,
  ];
  return steps.filter((step) => step !== false);
}
