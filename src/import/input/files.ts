import { readdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { plainDataOf } from '../../config/node.js';
import { decode } from '../../config/parse/decode.js';
import { parseManifests } from '../../config/parse/documents.js';
import { ConfigError, collectProblems } from '../../config/problem.js';
import { codeOf, messageOf } from '../../errors.js';
import type { Problem } from '../../results.js';
import type { Source } from '../objects.js';
import { asObject } from '../objects.js';
import { TEMPLATE } from './check.js';

const MANIFEST_FILE = /\.(ya?ml|json)$/i;
const STDIN = '<stdin>';

/** What is wrong with any of the files goes into `problems`. */
export async function readFiles(paths: readonly string[], problems: Problem[]): Promise<Source[]> {
  const piped = paths.includes('-') ? await buffer(process.stdin) : Buffer.alloc(0);
  const read = (path: string): Source[] =>
    collectProblems(problems, () =>
      path === '-'
        ? parseSources(STDIN, decode(piped, STDIN), problems)
        : parseSources(path, decode(bytesOf(path), path), problems),
    ) ?? [];
  return paths
    .flatMap((path) => (path === '-' ? path : (collectProblems(problems, () => filesAt(path)) ?? [])))
    .flatMap(read);
}

/** A folder stands for its YAML and JSON files at any depth, without the hidden ones. */
function filesAt(path: string): string[] {
  const names = attempt(path, () =>
    statSync(path).isDirectory() ? readdirSync(path, { recursive: true, encoding: 'utf8' }) : undefined,
  );
  if (!names) return [path];
  const files = names.filter((name) => MANIFEST_FILE.test(name) && !/(^|[/\\])\./.test(name)).sort();
  const chart = files.find((name) => basename(name) === 'Chart.yaml');
  if (chart) {
    const fix = 'Pipe "helm get manifest RELEASE" or "helm template" into "aldente import -".';
    throw ConfigError.at(join(path, chart), 'this is a Helm chart, whose files are templates', fix);
  }
  if (files.length > 0) return files.map((name) => join(path, name));
  throw ConfigError.at(path, 'this folder has no .yaml, .yml or .json file', 'Check the path.');
}

function bytesOf(path: string): Buffer {
  return attempt(path, () => readFileSync(path));
}

function attempt<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') throw ConfigError.at(path, 'there is no such file or folder', 'Check the path.');
    throw ConfigError.at(path, `cannot be read (${messageOf(error)})`, 'Check its permissions.');
  }
}

export function parseSources(path: string, text: string, warnings: Problem[]): Source[] {
  try {
    return parseManifests(path, text, warnings).flatMap(({ node }) => {
      const object = asObject(plainDataOf(node));
      return object ? { object, node } : [];
    });
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    throw new ConfigError(error.problems.map((problem) => explained(problem, path, text)));
  }
}

/** The parser's messages that quote nothing of the file. */
const QUOTES_NOTHING = /^this is (not a Kubernetes object|a template)|^found a (list|mapping)/;

/** Any stray text in the input may be a secret, so a message says where it is and never what it is. */
function explained(problem: Problem, path: string, text: string): Problem {
  const documentsBefore = text.split('\n', problem.line).filter((line) => /^---(\s|$)/.test(line)).length;
  const document = text.split(/^---(?=\s|$)/m)[documentsBefore] ?? text;
  if (/^kustomization\.ya?ml$/i.test(basename(path)) || /^apiVersion: kustomize\.config\./m.test(document)) {
    const fix = 'Pipe "kubectl kustomize FOLDER" into "aldente import -".';
    return { ...problem, message: 'this is a kustomization, and not a Kubernetes object', fix };
  }
  if (/^[ \t]*\{\{/m.test(document) && !problem.message.startsWith('this is not')) return { ...problem, ...TEMPLATE };
  if (QUOTES_NOTHING.test(problem.message)) return problem;
  if (problem.message.endsWith('wanted a Kubernetes object'))
    return { ...problem, message: 'found plain text, wanted a Kubernetes object' };
  if (!/\bkind"?: *["']?Secret\b/.test(document)) return problem;
  return { ...problem, message: 'this Secret is not valid YAML', fix: 'Check the indentation, and quote its values.' };
}
