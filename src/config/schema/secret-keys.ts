import * as t from './types.js';

export const secretKeys = () => ({
  vault_cluster_map: t
    .pairs(t.string)
    .optional()
    .describe("Cluster → its environment in secret files. Without it, the environment is the cluster's name."),
  age_recipients: t
    .pairs(t.strings)
    .optional()
    .describe('Environment → the age public keys that `aldente secrets set` encrypts to.'),
});
