import { at } from '../../../values.js';
import { relativePath } from './container-rules.js';
import type { Rule, Rules } from './rule.js';
import { choice, exactlyOne, isGiven, matches, refuse, required, shortName } from './rule.js';

const FILE_FIELD = /^metadata\.(name|namespace|uid|(labels|annotations)(\['.+'\])?)$/;

const oneSource: Rule = (volume) => {
  const sources = Object.keys(volume).filter((field) => field !== 'name' && isGiven(volume[field]));
  return sources.length > 1
    ? [{ path: [], message: `a volume has one source, and this has ${sources.join(' and ')}`, fix: 'Keep one.' }]
    : [];
};

const fileModes = (field: string): Rule =>
  matches(
    field,
    { test: (mode) => Number(mode) >= 0 && Number(mode) <= 0o777 },
    'a mode up to 0777',
    'Write it in octal, with a leading 0.',
  );

export const VOLUME_RULES: Rules = {
  V1Volume: [required('name'), shortName('name'), oneSource],
  V1HostPathVolumeSource: [
    required('path'),
    matches('path', /^(?!(.*\/)?\.\.(\/|$))/, 'a path with no ".."'),
    choice('type', 'DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice'),
  ],
  V1PersistentVolumeClaimVolumeSource: [required('claimName')],
  V1SecretVolumeSource: [required('secretName'), fileModes('defaultMode')],
  V1ConfigMapVolumeSource: [required('name'), fileModes('defaultMode')],
  V1ProjectedVolumeSource: [fileModes('defaultMode')],
  V1KeyToPath: [required('key', 'path'), relativePath('path'), fileModes('mode')],
  V1ServiceAccountTokenProjection: [required('path'), relativePath('path')],
  V1SecretProjection: [required('name')],
  V1ConfigMapProjection: [required('name')],
  V1DownwardAPIVolumeFile: [
    required('path'),
    relativePath('path'),
    fileModes('mode'),
    exactlyOne('fieldRef', 'resourceFieldRef'),
    refuse(
      'fieldRef',
      (field) => !FILE_FIELD.test(String(at(field, 'fieldPath'))),
      'a file cannot take this field of the pod',
      'Write one such as metadata.name or metadata.labels.',
    ),
  ],
  V1NFSVolumeSource: [required('server', 'path'), matches('path', /^\//, 'a path that starts with /')],
  V1CSIVolumeSource: [required('driver')],
};
