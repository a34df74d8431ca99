import { decodeXML } from 'entities';
import { toSingleLine } from '../../../../util/format';
import { MAX_TASKS } from '../../../model/limits';
import type { Task } from '../../../model/types';
import { parseFileList } from '../../../parsing/file-lists';
import { dedent, findFences, getFirstLine } from '../../../parsing/markdown';
import { type Element, extractElements, getElementBody, hideQuotedTags, readAttribute } from '../../../parsing/markup';
import { readVerify } from '../../../parsing/verify';

export const RESUME_SIGNAL_TITLE = 'How to answer';

const SECTION_TITLES: Record<string, string> = {
  'what-built': 'What was built',
  'how-to-verify': 'How to check it',
  decision: 'Decision',
  context: 'Context',
  action: 'What to do',
  instructions: 'Instructions',
  verification: 'Verification',
  verify: 'Verification',
  done: 'Done when',
  'what-checked': 'What was checked',
  'gate-results': 'Results',
  violations: 'Violations',
  'resume-signal': RESUME_SIGNAL_TITLE,
};
const OTHER_CHILDREN = ['name', 'files', 'options', 'option', 'behavior', 'read_first', 'acceptance_criteria', 'allow'];
const NAME_SOURCES = ['decision', 'what-built', 'what-checked', 'action', 'instructions', 'done'];

// The lookbehind comes second, so that it is evaluated only at a tag.
const OPENING = /<task(?<=(?:^|<tasks>|<\/task>)[ \t]{0,80}<task)(?:\s[^<>]{0,500})?>/gim;
const CLOSING = /<\/task>/gi;

/** A `<resume-signal>` says what to type in a chat, which does not apply to buttons and commands. */
export function removeResumeSignal(sections: Task['sections'] = []): Task['sections'] {
  return sections.filter(({ title }) => title !== RESUME_SIGNAL_TITLE);
}

export function isHumanType(type: string): boolean {
  return /^(checkpoint|manual$)/i.test(type);
}

/**
 * An example contains only complete tasks. Unbalanced tags between two fence markers mean that one marker is unmatched.
 */
function hasBalancedTaskTags(text: string): boolean {
  const tags = (text.match(/<\/?task[\s>]/gi) ?? []).map((tag) => (tag[1] === '/' ? ')' : '(')).join('');
  return tags.replaceAll('()', '') === '';
}

/** Masks the tags that are fenced or commented out, preserving the length of `text`. */
function hideExamples(text: string): string {
  const hideExample = (example: string): string =>
    hasBalancedTaskTags(example) ? example.replaceAll('<', '_') : example;
  const lines = text.split('\n');
  for (const { open, close } of findFences(lines)) {
    const hidden = hideExample(lines.slice(open, close).join('\n')).split('\n');
    for (const [offset, line] of hidden.entries()) lines[open + offset] = line;
  }
  const pieces = lines.join('\n').split('<!--');
  const uncommented = pieces.map((piece, index) => {
    const end = index ? piece.indexOf('-->') : -1;
    return end < 0 ? piece : hideExample(piece.slice(0, end)) + piece.slice(end);
  });
  return uncommented.join('<!--');
}

function readOptions(children: Element[]): Task['options'] {
  const options = [...children, ...extractElements(getElementBody(children, 'options'), ['option'])];
  return options
    .filter(({ tag }) => tag === 'option')
    .map(({ opening, body }, index) => {
      const parts = extractElements(body, ['name', 'pros', 'cons']);
      const id = readAttribute(opening, 'id') ?? String(index + 1);
      const name = toSingleLine(parts.length ? getElementBody(parts, 'name') : body) || id;
      return { id, name, pros: dedent(getElementBody(parts, 'pros')), cons: dedent(getElementBody(parts, 'cons')) };
    });
}

function readSections(children: Element[], inner: string): Task['sections'] {
  const sections = children.flatMap(({ tag, body }) => {
    const title = SECTION_TITLES[tag];
    const text = dedent(body.replace(/<\/?(automated|human-check|manual)>/g, ''));
    return title && text ? [{ title, body: text }] : [];
  });
  return children.length || !inner.trim() ? sections : [{ title: 'What to do', body: dedent(inner) }];
}

function readTask(text: string, opening: string, line: number, position: number): Task {
  const inner = text.slice(opening.length).replace(/<\/task>$/i, '');
  const children = extractElements(inner, [...Object.keys(SECTION_TITLES), ...OTHER_CHILDREN]);
  const type = readAttribute(opening, 'type') ?? 'auto';
  const human = isHumanType(type);
  const described = children.length
    ? NAME_SOURCES.map((tag) => getFirstLine(getElementBody(children, tag)))
    : [getFirstLine(inner)];
  const name = toSingleLine(getElementBody(children, 'name'), 500) || readAttribute(opening, 'name');
  const verifies = children.filter(({ tag }) => tag === 'verify');
  const options = readOptions(children);
  const allow = children.filter(({ tag }) => tag === 'allow').flatMap(({ body }) => body.match(/[^\s,`]+/g) ?? []);
  return {
    name: decodeXML(name ?? toSingleLine(described.find(Boolean) ?? `Task ${position}`, 100)),
    ...(!name && options[0] && { gsdName: options[0].name }),
    type,
    human,
    ticked: false,
    line,
    text,
    files: parseFileList(decodeXML(getElementBody(children, 'files'))),
    ...(allow.length > 0 && { allow }),
    verify: human ? [] : verifies.flatMap(({ body }) => readVerify(body, inner)),
    sections: human ? readSections(children, inner) : [],
    options,
  };
}

/** Reads at most `MAX_TASKS` + 1 `<task>` elements. A task ends at `</task>`, or else where the next one opens. */
export function readTaskElements(body: string, bodyLine: number): Task[] {
  const unquoted = hideQuotedTags(body);
  const withoutExamples = hideExamples(unquoted);
  // A `<tasks>` block that is wholly inside a fence is still the plan's task list.
  const wrapped =
    withoutExamples.search(OPENING) < 0 && /^<tasks>/im.test(unquoted) && !/^<tasks>/im.test(withoutExamples);
  const visible = wrapped ? unquoted : withoutExamples;
  const openings = [...visible.matchAll(OPENING)].slice(0, MAX_TASKS + 1);
  let line = bodyLine;
  return openings.map(({ 0: opening, index: start }, index) => {
    line += visible.slice(openings[index - 1]?.index ?? 0, start).split('\n').length - 1;
    const span = visible.slice(start, openings[index + 1]?.index);
    const closings = [...span.matchAll(CLOSING)];
    // A closing tag in mid-sentence is a mention, not markup.
    const closing =
      closings.find(({ index: offset }) => /(^|\n|>)[ \t]*$/.test(span.slice(Math.max(0, offset - 80), offset))) ??
      closings[0];
    const unclosedEnd = span.search(/<\/tasks>|$/i);
    const text = body.slice(start, start + (closing ? closing.index + closing[0].length : unclosedEnd)).trimEnd();
    return readTask(text, opening, line, index + 1);
  });
}
