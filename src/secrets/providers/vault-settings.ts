// Where Vault is and how to be let in, from the variables and the file that Vault's own CLI reads.

import { existsSync } from 'node:fs';
import type { OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import path from 'node:path';
import { UserError } from '../../errors.js';
import { httpUrl } from '../../values.js';
import { type ProviderOptions, readCredential } from './provider.js';

const ASCII_WORD = /^[!-~]+$/;

export function vaultAddress({ env }: ProviderOptions): URL {
  const text = `${env.VAULT_ADDR?.replace(/\/$/, '') ?? ''}/`;
  const url = httpUrl(text);
  if (url && !url.username && !url.password) return url;
  const problem = env.VAULT_ADDR ? 'VAULT_ADDR is not a plain http or https URL' : 'VAULT_ADDR is not set';
  throw new UserError(problem, 'Set it to an address such as https://vault.example.com:8200.');
}

export function headersOf(options: ProviderOptions): OutgoingHttpHeaders {
  const namespace = options.env.VAULT_NAMESPACE;
  if (namespace && !ASCII_WORD.test(namespace)) {
    throw new UserError('VAULT_NAMESPACE is not one word of ASCII', 'Set it to a path such as admin/shop.');
  }
  return {
    'content-type': 'application/json',
    // Vault Agent and Vault Proxy can be set to refuse a request without this.
    'x-vault-request': 'true',
    'x-vault-token': tokenOf(options),
    ...(namespace && { 'x-vault-namespace': namespace }),
  };
}

export function tlsOptionsOf({ env }: ProviderOptions): RequestOptions {
  const fileIn = (variable: string): string | undefined => {
    const file = env[variable];
    return file ? readCredential(file, variable) : undefined;
  };
  return {
    ca: fileIn('VAULT_CACERT'),
    allowPartialTrustChain: true,
    cert: fileIn('VAULT_CLIENT_CERT'),
    key: fileIn('VAULT_CLIENT_KEY'),
    ...(env.VAULT_TLS_SERVER_NAME && { servername: env.VAULT_TLS_SERVER_NAME }),
  };
}

function tokenOf(options: ProviderOptions): string {
  const token = findToken(options).trim();
  if (ASCII_WORD.test(token)) return token;
  const problem = token ? 'the Vault token is not one word of ASCII' : 'there is no Vault token';
  throw new UserError(problem, 'Give --vault-token-file, set VAULT_TOKEN, or run "vault login".');
}

function findToken({ vaultTokenFile, env }: ProviderOptions): string {
  if (vaultTokenFile !== undefined) return readCredential(vaultTokenFile, '--vault-token-file');
  if (env.VAULT_TOKEN) return env.VAULT_TOKEN;
  const saved = env.HOME && path.join(env.HOME, '.vault-token');
  return saved && existsSync(saved) ? readCredential(saved, '~/.vault-token') : '';
}
