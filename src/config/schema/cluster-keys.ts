import { DNS_LABEL } from '../../values.js';
import { emptyMapping, isNull } from '../node.js';
import * as t from './types.js';

export const dnsLabel = t.string.refine(
  (name) => DNS_LABEL.test(name),
  'a name of at most 63 lower-case letters, digits and -',
);

export const clusterKeys = () => ({
  context: t.string.optional().describe('The kubeconfig context that leads to this cluster.'),
  namespaces: t
    .list(dnsLabel)
    .refine((names) => names.length > 0, 'a list with at least one namespace')
    .optional()
    .describe('The only namespaces that aldente reads and writes in this cluster.'),
  state_namespace: dnsLabel.optional().describe('Where holds, overrides and the inventory are kept in this cluster.'),
});

/** Maps each cluster's name to its keys. A cluster that needs none may be written with no value. */
export function clusters<T>(cluster: t.Type<T>): t.Type<t.Pairs<T>> {
  return t.pairs(t.from((node) => (isNull(node) ? emptyMapping(node) : node), cluster));
}
