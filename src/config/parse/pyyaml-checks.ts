// What the parser reads in one way, and PyYAML in another way or not at all. This is for the `paasta` profile.
import { COLLECTION_STYLE, EVENT_ID, type Event, SCALAR_STYLE } from 'js-yaml';
import type { Problem } from '../../results.js';
import { ConfigError, problemAt, type SourceFile } from '../problem.js';
import { MAX_PROBLEMS } from './limits.js';

/** Throws where PyYAML would give another value. Warns where it would refuse the file, which blocks going back. */
export function checkAsPyYaml(file: SourceFile, events: readonly Event[], warnings: Problem[]): void {
  const refused = (offset: number, cause: string, fix: string): void => {
    if (warnings.length < MAX_PROBLEMS)
      warnings.push(problemAt('warning', { file, offset }, `PaaSTA cannot read this file: ${cause}`, fix));
  };
  let documents = 0;
  const anchors = new Set<string>();
  const open: { readonly isFlow: boolean; readonly isMapping: boolean; children: number }[] = [];

  for (const event of events) {
    if (event.type === EVENT_ID.POP) {
      open.pop();
      continue;
    }
    if (event.type === EVENT_ID.DOCUMENT) {
      if (++documents === 2)
        refused(file.text.lastIndexOf('\n---') + 1, 'this starts a second document', 'Remove the line.');
      open.push({ isFlow: false, isMapping: false, children: 0 });
      continue;
    }

    const parent = open.at(-1);
    const isKey = parent?.isMapping === true && parent.children++ % 2 === 0;
    if (event.anchorStart >= 0) {
      const [name, offset] = [file.text.slice(event.anchorStart, event.anchorEnd), event.anchorStart - 1];
      const fix = 'Use only letters, digits, - and _ in the name, and put a space after it.';
      if (/^[\w-]+[:?]/.test(name))
        throw ConfigError.at({ file, offset }, `PaaSTA does not read all of ${name} as the anchor's name`, fix);
      if (event.type !== EVENT_ID.ALIAS) {
        if (!/^[\w-]+$/.test(name)) refused(offset, `${name} is not a name for an anchor`, fix);
        else if (anchors.has(name)) refused(offset, `&${name} is defined twice`, 'Rename one of the two.');
        anchors.add(name);
      }
    }

    if (event.type === EVENT_ID.MAPPING || event.type === EVENT_ID.SEQUENCE) {
      const isFlow = event.style === COLLECTION_STYLE.FLOW;
      open.push({ isFlow, isMapping: event.type === EVENT_ID.MAPPING, children: 0 });
    } else if (event.type === EVENT_ID.SCALAR && event.style === SCALAR_STYLE.PLAIN && event.valueStart >= 0) {
      const [source, offset] = [file.text.slice(event.valueStart, event.valueEnd), event.valueStart];
      if (parent?.isFlow && /^[?:]/.test(source)) {
        const cause = `inside brackets, PaaSTA does not read a leading ${source.charAt(0)} as text`;
        throw ConfigError.at({ file, offset }, cause, 'Put the value in quotes.');
      }
      if (parent?.isFlow && source.startsWith('\ufeff') && startsLine(file.text, offset))
        throw ConfigError.at(
          { file, offset },
          'this line starts with a byte-order mark',
          'Remove that invisible character.',
        );
      if (event.tagStart >= 0) continue;
      if (!isKey && (source === '=' || source === '<<'))
        refused(offset, `${source} is not a value`, 'Put it in quotes.');
      if (isImpossibleDate(source)) refused(offset, `${source} is not a date`, 'Correct it, or put it in quotes.');
    }
  }
}

/** Spaces don't count, since the reader may have put them there. */
function startsLine(text: string, offset: number): boolean {
  let start = offset;
  while (text.charAt(start - 1) === ' ') start--;
  return /[\n\x85\u2028\u2029]/.test(text.charAt(start - 1));
}

function isImpossibleDate(source: string): boolean {
  if (source.length !== 10 || !/^\d{4}-\d\d-\d\d$/.test(source)) return false;
  return source.startsWith('0000') || new Date(source).toJSON()?.slice(0, 10) !== source;
}
