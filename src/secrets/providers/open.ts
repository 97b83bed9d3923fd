import type { Provider, ProviderName, ProviderOptions } from './provider.js';

/** A provider's code and credentials are loaded only when a value has to be encrypted or decrypted. */
export async function openProvider(name: ProviderName, options: ProviderOptions): Promise<Provider> {
  if (name === 'age') return new (await import('./age.js')).AgeProvider(options);
  return new (await import('./vault.js')).VaultProvider(options);
}
