import type { Metadata } from '../format/bundle.js';
import type { Document } from './documents.js';

/** Where aldente runs, unless it is confined to some namespaces. */
export const HOME = 'aldente';

export const HOME_NAMESPACE: Document = {
  object: {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: {
      name: HOME,
      labels: { 'pod-security.kubernetes.io/enforce': 'restricted', 'pod-security.kubernetes.io/warn': 'restricted' },
    },
  },
};

export function deployerAccount(metadata: Metadata): Document {
  return { object: { apiVersion: 'v1', kind: 'ServiceAccount', metadata } };
}

export function ciAccount(metadata: Metadata): Document {
  return {
    comment: 'For "aldente diff" and "aldente wait" in CI. It can write nothing.',
    object: { apiVersion: 'v1', kind: 'ServiceAccount', metadata, automountServiceAccountToken: false },
  };
}
