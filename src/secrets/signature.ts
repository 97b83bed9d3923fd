import { randomBytes } from 'node:crypto';

const IMPORTED = 'imported-';

/** Random, because whoever may read ConfigMaps could test guesses against a hash of the value. */
export function newSignature(): string {
  return randomBytes(16).toString('hex');
}

/** Marks the values that pods were running with before the tree had them, and that therefore restart nothing. */
export function importedSignature(): string {
  return IMPORTED + newSignature();
}

export function isImported(signature: string): boolean {
  return signature.startsWith(IMPORTED);
}
