import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { describe, expect, it } from 'vitest';
import { cli } from '../support/cli.js';

const PROGRAM = path.resolve('dist/aldente.js');

describe('completion in bash', () => {
  const script = `source <("$0" completion bash); COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _aldente "$0"; echo "\${COMPREPLY[*]}"`;

  it.each([
    [['rec'], 'reconcile'],
    [['hist'], 'history'],
    [['wait', '--time'], '--timeout'],
    [['secrets', 'sy'], 'sync'],
    [['reconcile', '--no-c'], '--no-cache'],
    [['diff', '-o', 'm'], 'markdown'],
    [['diff', '--output', '=', 'j'], 'json'],
    [['diff', '-c', 'secrets', '--base-r'], '--base-ref'],
    [['completion', ''], 'bash zsh'],
    [['diff', '--kubeconfig', ''], ''],
    [['__'], ''],
  ])('completes %j to %j', (words, choices) => {
    expect(execFileSync('bash', ['-c', script, PROGRAM, ...words], { encoding: 'utf8' }).trim()).toBe(choices);
  });
});

describe('--log-format', () => {
  const failing = ['list', '-c', 'prod', '-d', 'no-such-tree'];

  it('is JSON by default where there is no terminal', async () => {
    expect(JSON.parse((await cli(failing)).stderr).msg).toMatch(/does not exist/);
  });

  it('gives a plain line with text', async () => {
    expect((await cli([...failing, '--log-format', 'text'])).stderr).toMatch(
      /^error: The config tree no-such-tree does not exist/,
    );
  });
});

it('ships a bill of materials with the bundled packages, and none of the development tools', () => {
  const { components } = JSON.parse(readFileSync('dist/sbom.cdx.json', 'utf8'));
  const { version } = JSON.parse(readFileSync('node_modules/js-yaml/package.json', 'utf8'));
  const purls = components.map(({ purl }) => purl);

  expect(purls).toContain(`pkg:npm/js-yaml@${version}`);
  expect(purls.filter((purl) => /vitest|typescript|kubernetes/.test(purl))).toEqual([]);
});
