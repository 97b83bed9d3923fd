import { onTestFinished } from 'vitest';
import type { KubeClient } from '../../src/kube/client.js';
import { type ConnectOptions, connect } from '../../src/kube/connect.js';
import { type ObjectRef, RESOURCES } from '../../src/kube/resources.js';
import type { Json } from './api.js';

/** A client that sees none of the real environment, and is closed when the test ends. */
export async function clientFor(kubeconfig: string, options: ConnectOptions = {}): Promise<KubeClient> {
  const client = await connect({ kubeconfig, env: {}, ...options });
  onTestFinished(() => client.close());
  return client;
}

export const DEFAULT_NAMESPACE: ObjectRef = { type: RESOURCES.Namespace, name: 'default' };

export function configMap(name: string, namespace = 'default'): ObjectRef {
  return { type: RESOURCES.ConfigMap, namespace, name };
}

/** The error that `promise` must end in. */
export function failureOf(promise: Promise<unknown>): Promise<Json> {
  return promise.then(
    () => Promise.reject(new Error('Expected a failure.')),
    (error: unknown) => error,
  );
}
