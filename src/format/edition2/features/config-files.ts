// A config file becomes an immutable ConfigMap that is named by its content. The pod template then changes by itself,
// and a rollback still finds the old file.

import { isUtf8 } from 'node:buffer';
import { posix } from 'node:path';
import type { V1ConfigMapVolumeSource } from '@kubernetes/client-node';
import type { MountedFiles } from '../../../config/edition2/mounted-files.js';
import { pathFromService } from '../../../config/edition2/mounted-files.js';
import { textOf } from '../../../config/node.js';
import { didYouMean } from '../../../config/schema/explain.js';
import { digest } from '../../../hash/edition2-sha.js';
import type { Labels } from '../../bundle.js';
import type { Draft } from '../draft.js';
import { addMember, recordOf } from '../draft.js';
import type { KeyScope } from '../key-scope.js';

/** The hash takes 11 characters of the ConfigMap's name. */
const LONGEST_STEM = 200;

/** A `file` or a `shared_file`. */
export interface FileName {
  readonly written: string;
  readonly isShared: boolean;
}

export function fileNameIn(keys: Partial<Record<'file' | 'shared_file', string | undefined>>): FileName | undefined {
  const written = keys.file ?? keys.shared_file;
  return written === undefined ? undefined : { written, isShared: keys.file === undefined };
}

/** Gives the name of the ConfigMap with a dotenv file's variables, if it has any. How they are written changes nothing. */
export function envFile(file: FileName, draft: Draft): string | undefined {
  const data = recordOf(new Map(contentOf(file, draft)?.variables?.map(({ name, value }) => [name, value])));
  return data && addConfigMap({ immutable: true, data }, file, draft);
}

function contentOf({ written, isShared }: FileName, { config }: Draft): MountedFiles | undefined {
  return config.files.get(pathFromService(written, isShared));
}

function addConfigMap(body: object, { isShared }: FileName, draft: Draft): string {
  const name = `${draft.name.slice(0, LONGEST_STEM).replace(/\W+$/, '')}-${digest(body).slice(0, 10)}`;
  if (!draft.members.some(({ kind, metadata }) => kind === 'ConfigMap' && metadata.name === name))
    addMember(draft, 'v1', 'ConfigMap', { name }, body);
  if (isShared) draft.sharedFiles.add(name);
  return name;
}

export function configFile(
  file: FileName,
  draft: Draft,
  scope: KeyScope,
): { configMap: V1ConfigMapVolumeSource; subPath: string | undefined } {
  const { isFolder = false, contents = new Map<string, Buffer>() } = contentOf(file, draft) ?? {};
  const files = Array.from(contents, ([path, content]) => ({ path, content, key: keyFor(path) }));
  const entries = (binary: boolean): Labels | undefined =>
    recordOf(
      new Map(
        files
          .filter(({ content }) => isText(content) !== binary)
          .map(({ key, content }) => [key, content.toString(binary ? 'base64' : 'utf8')]),
      ),
    );
  const name = addConfigMap({ immutable: true, data: entries(false), binaryData: entries(true) }, file, draft);

  if (!isFolder) {
    scope.noEffect(['sub_path'], 'this is a single file');
    return { configMap: { name }, subPath: files[0]?.key };
  }
  const subPath = scope.node('sub_path');
  const part = subPath && posix.normalize(`${textOf(subPath)}/`);
  if (part && part !== './' && !files.some(({ path }) => `${path}/`.startsWith(part))) {
    const suggestion = didYouMean(part, [...contents.keys()]);
    scope.error(
      ['sub_path'],
      `${file.written} has no such file`,
      suggestion ? `Did you mean ${suggestion}?` : 'Name one of its files.',
    );
  }
  const items = files.some(({ key, path }) => key !== path) ? files.map(({ key, path }) => ({ key, path })) : undefined;
  return { configMap: { name, items }, subPath: undefined };
}

function isText(content: Buffer): boolean {
  return isUtf8(content) && !content.includes(0);
}

/** A ConfigMap's key can't hold a slash or a space, so such a path gets a key of its own. */
function keyFor(path: string): string {
  if (/^(?!\.\.)[\w.-]{1,200}$/.test(path)) return path;
  return `${path
    .replace(/[^\w.-]+/g, '_')
    .slice(-200)
    .replace(/^\.+/, '_')}.${digest(path).slice(0, 6)}`;
}
