/** Bounds that an operator has set for a while, in place of the instance's own. */
export interface Override {
  readonly min?: number | undefined;
  readonly max?: number | undefined;
}

/** What rendering takes from the cluster. */
export interface ClusterFacts {
  signature(namespace: string, configMapName: string): string | undefined;
  override(id: string): Override | undefined;
  isAutoscalingPaused(): boolean;
}

export const EMPTY_CLUSTER: ClusterFacts = {
  signature: () => undefined,
  override: () => undefined,
  isAutoscalingPaused: () => false,
};
