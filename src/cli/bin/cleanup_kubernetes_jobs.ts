import { define } from '../define.js';
import { commonFlags, PASS_EXIT } from '../specs/deploy.js';
import { deleteFlags, metricsFlags, sharedClusterFlag } from '../specs/flags.js';
import { start } from '../start.js';

await start('cleanup_kubernetes_jobs', (program) => {
  define(program, {
    summary: "Delete instances that are no longer configured, as PaaSTA's program of this name does",
    details: 'It does nothing else.',
    flags: [...deleteFlags(), sharedClusterFlag(), ...commonFlags('text', 'json'), ...metricsFlags()],
    exit: PASS_EXIT,
    examples: ['cleanup_kubernetes_jobs -c prod --kill-threshold 0.2'],
    load: async () => (await import('../commands/reconcile.js')).cleanupKubernetesJobs,
  });
});
