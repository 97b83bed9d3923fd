/** Whether it is the name of a zone, as Kubernetes wants it written. */
export function isTimeZone(timeZone: string): boolean {
  // Intl also takes offsets, and abbreviations such as PST. These are the names of that look which are zones.
  const shortNames = /^(UTC|UCT|GMT([+-]?0)?|[CEMW]ET|[EHM]ST|[A-Z]ST\d[A-Z]DT|GB(-Eire)?|NZ(-CHAT)?|PRC|RO[CK]|W-SU)$/;
  if (!shortNames.test(timeZone) && !/^([A-Z][a-z]+|[A-Z]\w+(\/[A-Z][\w+-]+)+)$/.test(timeZone)) return false;
  try {
    // Intl takes a name in any case, and Kubernetes doesn't.
    const known = new Intl.DateTimeFormat('en', { timeZone }).resolvedOptions().timeZone;
    return known === timeZone || known.toLowerCase() !== timeZone.toLowerCase();
  } catch {
    return false;
  }
}
