import { define } from '../define.js';
import { commonFlags, PASS_EXIT } from '../specs/deploy.js';
import { budgetFlag, concurrencyFlag, metricsFlags, rateLimitFlag, sharedClusterFlag } from '../specs/flags.js';
import { start } from '../start.js';

await start('setup_kubernetes_job', (program) => {
  define(program, {
    summary: "Create or update the named instances, as PaaSTA's program of this name does",
    details: 'It never deletes a workload.',
    args: { '<service.instance...>': 'the instances' },
    flags: [
      rateLimitFlag(),
      budgetFlag(),
      concurrencyFlag(),
      sharedClusterFlag(),
      ...commonFlags('text', 'json'),
      ...metricsFlags(),
    ],
    exit: PASS_EXIT,
    examples: ['setup_kubernetes_job -l 50 shop.web shop.worker'],
    load: async () => (await import('../commands/reconcile.js')).setupKubernetesJob,
  });
});
