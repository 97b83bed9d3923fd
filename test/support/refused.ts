const host = (hostPath, containerPath) => ({ hostPath, containerPath, mode: 'RO' });
const DISK = { persistent_volumes: [{ container_path: '/data', size: 1, mode: 'RW' }] };

/** Configs that PaaSTA renders and the API server refuses: what, the instance, its keys, and our words for it. */
export const REFUSED: [string, string, object, string][] = [
  ['a long container name', `${'a_'.repeat(22)}z`, {}, 'the container name'],
  ['a long StatefulSet name', 'a'.repeat(61), DISK, 'the StatefulSet name'],
  ['an instance named like the sidecar', 'hacheck', { registrations: ['app.mesh'] }, 'also named hacheck'],
  ['no sidecar image', 'web', { registrations: ['app.mesh'] }, 'no hacheck_sidecar_image_url'],
  [
    'one secret twice',
    'web',
    { secret_volumes: ['/a', '/b'].map((container_path) => ({ secret_name: 's', container_path })) },
    'two volumes would be named',
  ],
  [
    'two mounts at one path',
    'web',
    { extra_volumes: [host('/a', '/x'), host('/b', '/x')] },
    'two volumes are mounted at /x',
  ],
  ["the node's root", 'web', { extra_volumes: [host('/', '/host')] }, '/ alone is not possible'],
  ['a role ending in punctuation', 'web', { iam_role: 'role_' }, 'not a valid ServiceAccount name'],
  ['no memory', 'web', { mem: null }, 'wanted a number of MiB'],
  ['a bad label', 'web', { pool: 'two words' }, 'not a valid value for the label'],
  ['a bad variable', 'web', { env: { 'A=B': 'c' } }, 'not a valid variable name'],
  ['a secret with no name', 'web', { env: { A: 'SECRET()' } }, 'not a valid Secret name'],
  ['a limit under the request', 'web', { cpu_burst_add: -0.5 }, 'below the request'],
  ['crossed bounds', 'web', { min_instances: 5, max_instances: 2 }, '5 is above the maximum of 2'],
  ['no room to roll', 'web', { bounce_margin_factor: 1, bounce_overprovision_factor: 0 }, 'no pod could be replaced'],
  ['a margin in per cent', 'web', { bounce_margin_factor: 95 }, 'Write 95% as 0.95'],
];
