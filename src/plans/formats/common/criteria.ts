// Reads success criteria from Markdown.
import path from 'node:path';
import { toSingleLine } from '../../../util/format';
import { findSectionEnd, getIndentWidth, parseHeading, stripFences, stripHtmlComments } from '../../parsing/markdown';
import { readPlainText } from '../../parsing/plain-text';

const MAX_CRITERION_LENGTH = 1000;
const LIST_ITEM = /^\s*(?:[-*+]|\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+)\s+(?:\[[ xX]\]\s+)?(.*)/;
const BOLD_LABEL = /^\s*(?:[-*+]\s+)?\*\*([^*]+)\*\*(.*)/;
/** Agents translate the headings of a spec that is written in another language. */
const CRITERIA_LABEL =
  /^(acceptance\b|success criteria|definition of done|(akzeptanz|abnahme|erfolgs)kriterien|crit[eéè]r\S+ d(e |['’])(acep|acei|accep|éxito|succ|suces)|критерии (при[её]мки|успеха)|(수용|인수|성공) ?기준|.{0,5}(验收|驗收|(受け?入れ?|成功)(基準|条件|标准)))/iu;
/** Subsections of a criteria section that list something else. */
const CONTEXT_HEADING = /assumption|dependenc|scope|constraint|risk|note|question|edge case/i;
const PLACEHOLDER = /^(TBD\.?|N\/A|(SC-\d+: )?\[.*\]|Given \[[^\]]*\], When \[.*|)$/i;

export const toProse = (markdown: string): string[] => stripFences(stripHtmlComments(markdown).split(/\r?\n/));

export const toCriterionText = (text: string): string => toSingleLine(text.replaceAll('**', ''), MAX_CRITERION_LENGTH);

/** Reads the outermost items of the first list in `lines`. Wrapped lines and nested items are joined to their item. */
export function readListItems(lines: string[], minIndent = 0): string[] {
  const items: string[] = [];
  let itemIndent = Infinity;
  for (const [index, line] of lines.entries()) {
    if (!line.trim()) continue;
    const [text, indent] = [LIST_ITEM.exec(line)?.[1], getIndentWidth(line)];
    const isLabel = parseHeading(line) !== null || (text === undefined && BOLD_LABEL.test(line));
    if (indent < minIndent || (isLabel && indent <= itemIndent)) break;
    if (text !== undefined && indent <= itemIndent) {
      itemIndent = indent;
      items.push(text);
    } else if (items.length) {
      if (indent <= itemIndent && (!lines[index - 1]?.trim() || /^\s*(---|<)/.test(line))) break;
      items.push(`${items.pop()} ${text ?? line}`);
    }
  }
  return items.map(toCriterionText).filter(Boolean);
}

/** Reads the paragraph at the start of `lines`. A line that starts with an id such as `SC1` begins another criterion. */
function readParagraph(lines: string[]): string[] {
  const text = lines.join('\n').trimStart();
  const [paragraph = ''] = `\n${text}`.split(/\n\s*(?:\n|#|\||<|---|\*\*|[-*+] )/);
  return paragraph.split(/\n(?=[A-Z]{2}-?\d+\b)/).map(toCriterionText);
}

/** Reads the list of each heading in the section of the heading at `index`. */
function readSubsections(lines: string[], index: number): string[] {
  return lines.slice(0, findSectionEnd(lines, index)).flatMap((line, lineIndex) => {
    const title = lineIndex > index && parseHeading(line)?.title;
    return title && !CONTEXT_HEADING.test(title) ? readListItems(lines.slice(lineIndex + 1)) : [];
  });
}

/** Reads what the heading or label at `index` introduces: its lists or, without any, its paragraph. */
function readLabelled(lines: string[], index: number, inlineText: string): string[] {
  const line = lines[index] ?? '';
  const followingLines = lines.slice(index + 1);
  // A label that is itself a list item owns only the items nested in it.
  const items = readListItems(followingLines, LIST_ITEM.test(line) ? getIndentWidth(line) + 1 : 0);
  const listed = items.length || !parseHeading(line) ? items : readSubsections(lines, index);
  return listed.length ? listed : readParagraph([inlineText.replace(/^\s*(\(.*?\))?\s*:?/, ''), ...followingLines]);
}

interface CriteriaGrammar {
  /** Labels that introduce criteria, beyond the usual ones. */
  label?: RegExp;
  /** Matches a line that starts a list of criteria, under any label or none. */
  item?: RegExp;
}

/** Lists the criteria after each heading or bold label that names some. A template's placeholders are omitted. */
export function parseCriteria(markdown: string, grammar: CriteriaGrammar = {}): string[] {
  const lines = toProse(markdown);
  const criteria = lines.flatMap((line, index) => {
    if (grammar.item?.test(line)) return readListItems(lines.slice(index));
    const [, boldText, inlineText = ''] = BOLD_LABEL.exec(line) ?? [];
    const label = parseHeading(line)?.title ?? boldText ?? (/^\p{L}[^:：]*[:：]\s*$/u.test(line) ? line : '');
    const name = label.replace(/^\P{L}+/u, '');
    return CRITERIA_LABEL.test(name) || grammar.label?.test(name) ? readLabelled(lines, index, inlineText) : [];
  });
  return [...new Set(criteria)].filter((text) => !PLACEHOLDER.test(text));
}

export function readCriteriaFiles(projectRoot: string, files: string[], grammar: CriteriaGrammar): string[] {
  return files.flatMap((file) => parseCriteria(readPlainText(path.join(projectRoot, file)) ?? '', grammar));
}
