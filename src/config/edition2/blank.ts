/** Whether a file has nothing but what a failed generator leaves: white space, document markers or `null`. */
export function isBlank(text: string): boolean {
  return /^(\s|---|\.\.\.|null)*$/.test(text);
}
