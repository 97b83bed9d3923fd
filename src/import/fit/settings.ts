// One setting is never split between two files, so a reader finds all of it in one place.

/** The fields of these are settings of their own. */
export const DIVISIBLE =
  /^(labels|annotations|object_labels|env|mounts|container|pod|workload|workload\.metadata(\.labels)?)$/;

/** Each of these groups of keys is one setting. */
const GROUPS = [
  ['cmd', 'args'],
  ['cpus', 'cpu_limit'],
  ['mem', 'mem_limit'],
  ['disk', 'disk_limit'],
  ['cap_drop', 'cap_add'],
  ['fs_group', 'fs_group_change_policy'],
  ['min_instances', 'max_instances'],
  ['bounce_max_surge', 'bounce_max_unavailable'],
];

/** The keys that make one setting with this one, and itself. */
export function groupOf(key: string): readonly string[] {
  return GROUPS.find((group) => group.includes(key)) ?? [key];
}
