import { UserError } from '../../src/errors.js';
import { PODS, type Pods, ROUTES, type Route } from './cases.js';
import { EDITS, type Edit } from './edits.js';
import { TOOL_NAMES, type ToolName } from './tools.js';

export interface Choice {
  readonly edits: readonly Edit[];
  /** Only aldente plays them. */
  readonly hasCanaries: boolean;
  readonly routes: readonly Route[];
  readonly pods: readonly Pods[];
  readonly tools: readonly ToolName[];
}

/** Each variable is a list with commas. One that is unset means all. */
export function chosen(env: NodeJS.ProcessEnv): Choice {
  const pick = <Name extends string>(variable: string, known: readonly Name[]): readonly Name[] => {
    if (!env[variable]) return known;
    const names = env[variable].split(',');
    const unknown = names.find((name) => !known.some((each) => each === name));
    if (unknown !== undefined) throw new UserError(`${variable} has "${unknown}"`, `Choose from ${known.join(', ')}.`);
    return known.filter((name) => names.includes(name));
  };
  const names = pick('ONLY', [...EDITS.map(({ name }) => name), 'canary']);
  const tools = pick('TOOL', TOOL_NAMES);
  const edits = EDITS.filter(({ name }) => names.includes(name));
  const hasCanaries = names.includes('canary') && tools.includes('aldente');
  if (edits.length === 0 && !hasCanaries) throw new UserError('Only aldente plays canaries', 'Leave out TOOL.');
  return {
    edits,
    hasCanaries,
    routes: pick('ROUTE', ROUTES),
    pods: pick('PODS', PODS),
    tools: edits.length > 0 ? tools : [],
  };
}
