// The token is kept in the browser's storage for this origin: reloads and new tabs have it, and no address does.
const KEY = 'aldente-token';

/** For a browser that is set to store nothing. */
let unstored: string | undefined;

export function takeTokenFromAddress(): void {
  const url = new URL(location.href);
  const token = url.searchParams.get('token');
  if (token === null) return;
  keepToken(token);
  url.searchParams.delete('token');
  history.replaceState(null, '', url);
}

/** Takes the token itself, or the whole link. */
export function keepToken(text: string): void {
  const token =
    (/^\s*https?:/.test(text) && new URLSearchParams(text.trim().split('?')[1]).get('token')) || text.trim();
  try {
    localStorage.setItem(KEY, token);
  } catch {
    unstored = token;
  }
}

export function storedToken(): string | undefined {
  try {
    return unstored ?? localStorage.getItem(KEY) ?? undefined;
  } catch {
    return undefined;
  }
}
