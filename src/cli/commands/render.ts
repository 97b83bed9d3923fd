import { dump } from 'js-yaml';
import { parseMapping, readText } from '../../config/folder.js';
import { isError } from '../../config/problem.js';
import { parseValue } from '../../config/schema/parse.js';
import * as t from '../../config/schema/types.js';
import { renderInstances } from '../../reconcile/offline.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { outputOf, parseFlags, text, treeOptions } from '../options.js';
import { logProblems, logWarnings } from '../print/problems.js';
import { json, print } from '../print/terminal.js';

export const render: Handler = async (invocation) => {
  const { output } = outputOf(invocation);
  const { signatures } = parseFlags(invocation, { signatures: text });
  const rendered = await renderInstances({
    ...treeOptions(invocation),
    selectors: invocation.args,
    signatures: signatures === undefined ? undefined : readSignatures(signatures),
  });
  const { instances, problems } = rendered;

  logWarnings(rendered);
  logProblems(problems.filter(isError));
  for (const instance of instances) {
    logProblems(
      instance.problems.filter((problem) => isError(problem) && !problems.includes(problem)),
      instance.id,
    );
    if ('skipped' in instance) log.warn({ instance: instance.id }, `${instance.id} is skipped: ${instance.skipped}`);
  }
  const objects = instances.flatMap((instance) => ('objects' in instance ? instance.objects : []));
  if (output === 'jsonl') print(instances.map(({ problems: _, ...line }) => json(line, 0)));
  else if (output === 'json') print(json({ apiVersion: 'v1', kind: 'List', items: objects }));
  else print(objects.map((object) => `---\n${dump(object, { lineWidth: -1 })}`).join(''));
  return problems.some(isError) || instances.some((instance) => 'error' in instance) ? 1 : 0;
};

function readSignatures(path: string): Record<string, string> {
  const file = parseMapping({ path, text: readText(path), dialect: 'python' }, []);
  return Object.fromEntries(Array.from(file.entries.keys(), (name) => [name, parseValue(t.string, file, name)]));
}
