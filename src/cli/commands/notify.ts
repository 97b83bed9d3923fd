import { SETTINGS_FILE } from '../../config/settings.js';
import { openRoot, readRun } from '../../config/tree.js';
import { UserError } from '../../errors.js';
import { notifySettingsOf } from '../../reconcile/notify/notifier.js';
import { send } from '../../reconcile/notify/webhook.js';
import type { Handler } from '../handler.js';
import { outputOf, treeOptions } from '../options.js';
import { colorsFor, json, print } from '../print/terminal.js';

export const test: Handler = async (invocation) => {
  const options = treeOptions(invocation);
  const { run } = readRun(openRoot(options), options);
  const { cluster, tree } = run;
  const distinct = new Map(notifySettingsOf(run).map((each) => [`${each.url_env} ${each.format}`, each]));
  if (distinct.size === 0)
    throw new UserError(
      `The cluster ${cluster} has no notify in ${SETTINGS_FILE}`,
      `${run.edition === 2 ? 'Add' : 'It is a setting of edition 2, such as'} notify: [{url_env: SLACK_URL, format: slack}].`,
    );
  const webhooks = await Promise.all(
    Array.from(distinct.values(), async (webhook) => {
      const error = await send(webhook, { cluster, tree, test: true, events: [] }, process.env);
      return { urlEnv: webhook.url_env, format: webhook.format, ok: error === undefined, error };
    }),
  );
  const ok = webhooks.every((webhook) => webhook.ok);
  const { green, red } = colorsFor(process.stdout);
  const lines = webhooks.map(({ urlEnv, format, error }) =>
    error ? red(`✗ ${error}`) : green(`✓ The webhook in $${urlEnv} took a message in the format ${format}.`),
  );
  print(outputOf(invocation).output === 'json' ? json({ cluster, ok, webhooks }) : lines);
  return ok ? 0 : 1;
};
