import { explainInstance } from '../../offline/explain/explain.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { outputOf, treeOptions } from '../options.js';
import { explanationLines } from '../print/explanation.js';
import { logProblems } from '../print/log-lines.js';
import { json, print } from '../print/terminal.js';

export const explain: Handler = async (invocation) => {
  const { output } = outputOf(invocation);
  const [instance = '', key] = invocation.args;
  const explanation = await explainInstance({ ...treeOptions(invocation), instance, key });
  const { ok, id, skipped, problems } = explanation;
  logProblems(problems, id);
  if (skipped !== undefined) log.warn({ instance: id }, `${id} is skipped: ${skipped}`);
  print(output === 'json' ? json(explanation) : explanationLines(explanation, key !== undefined));
  return ok ? 0 : 1;
};
