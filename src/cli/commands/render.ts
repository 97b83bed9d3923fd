import { dump } from 'js-yaml';
import { isError } from '../../config/problem.js';
import { renderInstances } from '../../offline/render.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { outputOf, treeOptions } from '../options.js';
import { logInstanceErrors, logProblems, logWarnings } from '../print/log-lines.js';
import { json, print } from '../print/terminal.js';
import { readSignaturesFile } from '../signatures.js';

export const render: Handler = async (invocation) => {
  const { output } = outputOf(invocation);

  const rendered = await renderInstances({
    ...treeOptions(invocation),
    selectors: invocation.args,
    signatures: readSignaturesFile(invocation),
  });
  const { instances, problems } = rendered;

  logWarnings(rendered);
  logProblems(problems.filter(isError));
  logInstanceErrors(instances, problems);
  for (const instance of instances)
    if ('skipped' in instance) log.warn({ instance: instance.id }, `${instance.id} is skipped: ${instance.skipped}`);
  const objects = instances.flatMap((instance) => ('objects' in instance ? instance.objects : []));
  if (output === 'jsonl') print(instances.map(({ problems: _, ...line }) => json(line, 0)));
  else if (output === 'json') print(json({ apiVersion: 'v1', kind: 'List', items: objects }));
  else print(objects.map((object) => `---\n${dump(object, { lineWidth: -1 })}`).join(''));
  return problems.some(isError) || instances.some((instance) => 'error' in instance) ? 1 : 0;
};
