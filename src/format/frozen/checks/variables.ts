import { child, isNull, textOf } from '../../../config/node.js';
import { DOWNWARD_ENV, OVERWRITTEN_VARIABLES } from '../pod/env.js';
import type { Check } from './paasta-defects.js';

const nulls: Check = ({ config: { source } }, warn) => {
  const env = child(source, 'env');
  for (const { key, value } of env?.kind === 'mapping' ? env.entries.values() : []) {
    if (!isNull(value) || OVERWRITTEN_VARIABLES.includes(textOf(key))) continue;
    warn(
      ['env', textOf(key)],
      `a null doesn't unset a variable, and reaches the pod as the text "${textOf(value)}"`,
      'Write "" for an empty value, or remove the variable from every file that gives it to this instance.',
    );
  }
};

const overwritten: Check = ({ config: { keys } }, warn) => {
  for (const name of OVERWRITTEN_VARIABLES.filter((variable) => keys.env?.has(variable))) {
    const fix = name === 'PAASTA_PORT' ? 'Remove it, and set container_port.' : 'Remove it, or use another name.';
    warn(['env', name], 'is dropped, because aldente sets this variable itself', fix);
  }
};

/** Of two variables with one name, a container gets the later. The order is `env`, `ssm_secrets`, and then ours. */
const repeated: Check = ({ config: { keys } }, warn) => {
  const fromSsm = (keys.ssm_secrets ?? []).map(({ secret_name }) => secret_name);
  const isOurs = (name: string): boolean => DOWNWARD_ENV.some((variable) => variable.name === name);
  const ours = 'is repeated, because aldente sets this variable too, and the pod gets its value';
  for (const name of keys.env?.keys() ?? []) {
    if (OVERWRITTEN_VARIABLES.includes(name)) continue;
    if (isOurs(name)) warn(['env', name], ours, 'Remove it, or use another name.');
    else if (fromSsm.includes(name))
      warn(['env', name], "is repeated in ssm_secrets, and the pod gets the secret's value", 'Remove one of the two.');
  }
  for (const [index, name] of fromSsm.entries()) {
    const path = ['ssm_secrets', index, 'secret_name'];
    if (isOurs(name)) warn(path, `${name} ${ours}`, 'Use another name.');
    else if (fromSsm.indexOf(name) < index) warn(path, `${name} is listed twice`, 'Remove one of the two.');
  }
};

/** Kubernetes expands `$(NAME)` only for the variables that come before it. Secrets and some of ours come last. */
const references: Check = ({ config: { keys }, workload }, warn) => {
  const env = workload.spec.template.spec.containers[0]?.env ?? [];
  for (const [index, { name, value = '' }] of env.entries()) {
    if (!keys.env?.has(name)) continue;
    for (const [, used] of value.matchAll(/\$\$|\$\(([^)]+)\)/g)) {
      const position = used === undefined ? -1 : env.findIndex((variable) => variable.name === used);
      const later = position > index ? env[position] : undefined;
      if (!later) continue;
      const explain = (cause: string, fix: string): void =>
        warn(['env', name], `$(${later.name}) is not expanded, because ${cause}`, fix);
      if (later.valueFrom?.secretKeyRef) {
        const fix = 'Build the value in the command, or make all of it a secret.';
        explain('secrets are put after the other variables', fix);
      } else if (later.valueFrom || !keys.env.has(later.name))
        explain('aldente sets that variable after yours', 'Build the value in the command.');
      else explain('that variable comes later', `Put ${later.name} before ${name}.`);
    }
  }
};

export const VARIABLE_CHECKS: readonly Check[] = [nulls, overwritten, repeated, references];
