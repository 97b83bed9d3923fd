import { define } from '../define.js';
import { reconcile } from '../specs/deploy.js';
import { start } from '../start.js';

await start('reconcile', (program) => {
  const spec = reconcile();
  define(program, { ...spec, examples: spec.examples.map((line) => line.replace('aldente ', '')) });
});
