// Parses tasks written in Markdown: one per heading, or the whole plan as one task.
import type { VerifyCommand } from '../../../../shell/normalize/script';
import { toSingleLine } from '../../../../util/format';
import { MAX_TASKS } from '../../../model/limits';
import type { Task } from '../../../model/types';
import { parseFileList } from '../../../parsing/file-lists';
import { dedent, findSectionEnd, parseHeading, stripFences } from '../../../parsing/markdown';
import { extractElements, getElementBody } from '../../../parsing/markup';
import { readVerify } from '../../../parsing/verify';
import { createTask } from '../../common/parsed-plan';
import { findHumanTaskType, isCheckpointTitle, isHumanCheckpoint } from './checkpoints';
import { isHumanType } from './task-elements';

const LABEL = /^(?:[-*] )?(?:\*\*([^*:]{1,40})(?::\*\*|\*\*:?)|([A-Z][\w /]{1,30}):(?= |$))/;
const FILE_ITEM = /^[-*] (create|modify|update|delete|remove|test|new|edit)\b/i;
const FILES_LABEL = /^files?( (to )?(create|modif|change|touch).*)?$/i;
const VERIFY_LABEL = /^(verify|verification)$/i;
const TASK_HEADING = /^#{2,4} +(\*\*)?Task +\d/i;
const PLAN_LEVEL_TAG = /^<(\/tasks|verification|success_criteria|output|threat_model)>/i;

/** The text after a label such as `**Files:**` or under such a heading, up to the next label or heading. */
function extractLabelledText(text: string, labelPattern: RegExp): string {
  const lines = text.split('\n');
  const prose = stripFences(lines).map((line) => line.trim());
  const parseLabel = (line: string): string | undefined => {
    const match = FILE_ITEM.test(line) ? null : LABEL.exec(line);
    return parseHeading(line)?.title ?? match?.[1] ?? match?.[2];
  };
  const start = prose.findIndex((line) => labelPattern.test(parseLabel(line) ?? ''));
  if (start < 0) return '';
  const end = prose.findIndex((line, index) => index > start && (parseLabel(line) ?? /^(---|<)/.test(line)));
  const first = prose[start] ?? '';
  const inline = parseHeading(first) ? '' : first.replace(LABEL, '');
  return [inline, ...lines.slice(start + 1, end < 0 ? undefined : end)].join('\n');
}

function extractFiles(text: string): string[] {
  const element = getElementBody(extractElements(text, ['files']), 'files');
  if (element) return parseFileList(element);
  const [list = ''] = extractLabelledText(text, FILES_LABEL).trim().split('\n\n', 1);
  return parseFileList(list).filter((file) => /[./]|file$/.test(file) && !file.includes('|'));
}

function extractVerifyCommands(text: string, tags: string[]): VerifyCommand[] {
  const elements = extractElements(text, [...tags, 'automated']);
  if (!elements.length) return readVerify(extractLabelledText(text, VERIFY_LABEL), text);
  return elements.flatMap(({ tag, body }) => readVerify(tag === 'automated' ? `<${tag}>${body}</${tag}>` : body, text));
}

/** Parses a task from Markdown whose first line is its heading or checkbox. */
export function parseMarkdownTask(name: string, text: string, line: number): Task {
  const details = text.split('\n').slice(1).join('\n');
  const type = findHumanTaskType(name, extractLabelledText(details, /^type$/i), details) ?? 'auto';
  const human = isHumanType(type);
  return createTask({
    name: toSingleLine(name, 500),
    type,
    human,
    line,
    text,
    files: extractFiles(details),
    verify: human ? [] : extractVerifyCommands(details, ['verify']),
    sections: human ? [{ title: 'What to do', body: dedent(`\n${details}`) || name }] : [],
  });
}

/**
 * Reads `## Task 1: Scaffold` headings, and a `## Human review` that follows a task and is not nested in it. Returns at
 * most `MAX_TASKS` + 1.
 */
export function readTaskHeadings(body: string, bodyLine: number): Task[] {
  const lines = body.split('\n');
  const prose = stripFences(lines);
  let taskLevel = 0;
  const starts = prose.flatMap((line, index) => {
    const heading = parseHeading(line);
    if (!heading) return [];
    if (!TASK_HEADING.test(line)) {
      if (heading.level > taskLevel || !isCheckpointTitle(heading.title)) return [];
      const details = prose.slice(index + 1, findSectionEnd(prose, index)).join('\n');
      return isHumanCheckpoint(heading.title, details) ? index : [];
    }
    taskLevel = heading.level;
    return index;
  });
  return starts.slice(0, MAX_TASKS + 1).map((start, index) => {
    const taskLines = prose.slice(start, starts[index + 1]);
    const tag = taskLines.findIndex((line) => PLAN_LEVEL_TAG.test(line));
    const length = Math.min(findSectionEnd(taskLines, 0), tag < 0 ? Infinity : tag);
    const name = (parseHeading(taskLines[0] ?? '')?.title ?? '').replace(/^\*\*(.*)\*\*$/, '$1');
    const text = lines.slice(start, start + length).join('\n');
    return parseMarkdownTask(name, text.trimEnd(), bodyLine + start);
  });
}

/** A plan with no task list is one task. */
export function createWholePlanTask(body: string, bodyLine: number, title: string, declaredFiles: string[]): Task {
  const features = extractElements(body, ['feature']).map((feature) =>
    extractElements(feature.body, ['name', 'files', 'behavior', 'implementation']),
  );
  const featureName = features.length === 1 ? toSingleLine(getElementBody(features[0] ?? [], 'name')) : '';
  const featureFiles = features.flatMap((parts) => parseFileList(getElementBody(parts, 'files')));
  const start = body.split('\n').findIndex((line) => (features.length ? /^\s*<feature/i : /\S/).test(line));
  return createTask({
    name: featureName || title,
    line: start < 0 ? 1 : bodyLine + start,
    text: body.trim(),
    files: [...new Set([...declaredFiles, ...(features.length ? featureFiles : extractFiles(body))])],
    verify: extractVerifyCommands(body, ['verification', 'verify']),
  });
}
