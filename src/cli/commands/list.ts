import { randomInt } from 'node:crypto';
import { listInstancesOfType } from '../../config/paasta/other-types.js';
import { isError } from '../../config/problem.js';
import { instanceOf } from '../../config/selector.js';
import { appName } from '../../format/names.js';
import { listWithResources } from '../../offline/render.js';
import { groupBy } from '../../values.js';
import type { Handler } from '../define.js';
import { outputOf, parseFlags, text, toggle, treeOptions, wholeNumber } from '../options.js';
import { logProblems } from '../print/log-lines.js';
import { json, print, printable } from '../print/terminal.js';

export const list: Handler = async (invocation) => {
  const flags = parseFlags(invocation, {
    instanceType: text,
    sanitise: toggle,
    shuffle: toggle,
    groupLines: wholeNumber(0).optional(),
  });
  const tree = treeOptions(invocation);
  const type = flags.instanceType ?? (tree.eks ? 'eks' : 'kubernetes');
  const { instances, problems } = await (type === 'kubernetes' || type === 'eks'
    ? listWithResources({ ...tree, eks: type === 'eks', selectors: invocation.args })
    : listInstancesOfType(type, tree));
  const errors = problems.filter(isError);
  logProblems(errors);

  const listed = instances.map((instance) =>
    flags.sanitise ? appName({ ...instance, instance: instanceOf(instance.id) }) : instance.id,
  );
  const names = flags.shuffle ? shuffled(listed) : listed;
  print(
    outputOf(invocation).output === 'json'
      ? json(names)
      : roundRobin(names.map(printable), flags.groupLines || Infinity),
  );
  return errors.length > 0 ? 1 : 0;
};

function shuffled(names: readonly string[]): string[] {
  const result: string[] = [];
  for (const name of names) result.splice(randomInt(result.length + 1), 0, name);
  return result;
}

/** Deals the items out in turn, onto at most `lines` lines. */
function roundRobin(names: readonly string[], lines: number): string[] {
  const groups = groupBy(names.entries(), ([index]) => index % lines);
  return Array.from(groups.values(), (group) => group.map(([, name]) => name).join(' '));
}
