import { userInfo } from 'node:os';

export function userName(): string {
  try {
    return process.env.SUDO_USER || process.env.USER || userInfo().username;
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return 'unknown';
  }
}
