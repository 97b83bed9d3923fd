import type { Option } from 'commander';
import { group, setting } from './flags.js';

export function vaultTokenFlag(): Option {
  return setting('--vault-token-file <file>', 'for the Vault at $VAULT_ADDR (default: the token in $VAULT_TOKEN)');
}

export function credentialFlags(): Option[] {
  const identity = setting('--age-identity-file <file>', 'age secret keys (default: those in $ALDENTE_AGE_IDENTITY)');
  return group('Secrets', identity, vaultTokenFlag());
}

export function syncSecretsFlags(): Option[] {
  return [...group('Secrets', setting('--sync-secrets', 'sync the secrets before planning')), ...credentialFlags()];
}
