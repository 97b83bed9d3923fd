import { changeImages } from '../../offline/set-image/set-image.js';
import type { Handler } from '../define.js';
import { log } from '../log.js';
import { outputOf, parseFlags, text, toggle, treeOptions, wantsAllClusters } from '../options.js';
import { imagesAsText } from '../print/images.js';
import { json, print } from '../print/terminal.js';

export const setImage: Handler = async (invocation) => {
  const [selector = '', image] = invocation.args;
  const report = changeImages({
    ...treeOptions(invocation),
    ...parseFlags(invocation, { tag: text, container: text, dryRun: toggle }),
    allClusters: wantsAllClusters(invocation),
    selector,
    image,
  });
  for (const warning of report.warnings) log.warn({}, warning);
  print(outputOf(invocation).output === 'json' ? json(report) : imagesAsText(report));
  return 0;
};
