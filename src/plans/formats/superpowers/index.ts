// Superpowers: `docs/superpowers/plans/<date>-<name>.md`, with `### Task N` sections whose steps are checkboxes.
import path from 'node:path';
import { tryOrNull } from '../../../util/errors';
import type { Plan } from '../../model/types';
import { findAuthorRoots, type ProjectShape, toRootRelativePath } from '../../parsing/author-root';
import { parseFileList } from '../../parsing/file-lists';
import { readPlainText } from '../../parsing/plain-text';
import { readPlanText } from '../../parsing/read-file';
import { type ChecklistGrammar, createChecklistMembers, parseChecklist } from '../common/checklist';
import { createPlanFile, filterExisting, listEntryPaths } from '../common/directories';
import { type Group, groupByHeading, groupByTaskHeading, nestByIndentation } from '../common/groups';
import { BOLD_LEVEL, findNextHeadingIndex, isChecked, type Outline, readOutline, sliceByLine } from '../common/outline';
import type { ParsedPlan, PlanFormat } from '../common/types';
import { readVerifyCommands } from './commands';

const PLANS = 'docs/superpowers/plans';
/** The directory of earlier versions, which also has other documents. */
const SHARED_PLANS = 'docs/plans';
const SKILL_REFERENCE = /^\s*>.*\bsuperpowers:/;
const HEADER_LINE_COUNT = 40;
const TASK_HEADING = /^[^\p{L}\d]*Task\s+(?:[A-Z]{1,3}[-.]?\d|[A-Z]\b|\d)/u;
const NUMBERED_TASK_HEADING = /^Task\s+\d/;
/** `Tarea 1:`, `任务 1：` or `A1:`. */
const TRANSLATED_TASK_HEADING = /^\p{L}+ ?\d+(\.\d+)*\s*[:：.—–-]/u;
const FILE_ITEM = /^\s*[-*] +\**([^`:：*]{1,20})\**[:：]\**\s*(`.+)$/;
const MAX_RECENT_DAYS = 60;

const isSuperpowersDocument = (file: string): boolean => /^docs\/superpowers\/.+\.md$/.test(file);

function readGroups(outline: Outline): Group[] {
  const steps = nestByIndentation(outline.checkboxes).map((step) => ({ ...step, isRequired: true }));
  const sections = groupByTaskHeading(outline, TASK_HEADING, steps);
  if (sections.length) return sections;
  // Chunks and phases have headings of the same shape as translated tasks, at a higher level.
  const candidates = outline.headings.filter(({ level, title }) => level <= 3 && TRANSLATED_TASK_HEADING.test(title));
  const taskLevel = Math.max(0, ...candidates.map(({ level }) => level));
  const headings = outline.headings.map((heading) =>
    heading.level === taskLevel ? heading : { ...heading, title: '' },
  );
  return taskLevel
    ? groupByTaskHeading({ ...outline, headings }, TRANSLATED_TASK_HEADING, steps)
    : groupByHeading(outline, steps);
}

const grammar: ChecklistGrammar = { readGroups, example: '### Task 1: Add the cart' };

/** Lists the entries of the task's file list, which precedes its first step. */
function listFileEntries(taskText: string): { action: string; files: string[] }[] {
  const { prose, checkboxes } = readOutline(taskText);
  return prose.slice(0, checkboxes[0]?.index).flatMap((line) => {
    const [, action, list = ''] = FILE_ITEM.exec(line) ?? [];
    return action ? { action, files: parseFileList(list).filter((file) => /^\S*[./]\S*$|file$/.test(file)) } : [];
  });
}

/** An item is a task's section. It is done if it has checkboxes, and all are checked. */
function countItems(outline: Outline, { tasks }: ParsedPlan['content']): Plan['items'] {
  const numbered = outline.headings.filter(
    ({ level, title }) => level < BOLD_LEVEL && NUMBERED_TASK_HEADING.test(title),
  );
  if (!numbered.length) return { total: tasks.length, done: tasks.filter(({ ticked }) => ticked).length };
  const doneHeadings = numbered.filter(({ index, level }) => {
    const steps = sliceByLine(outline.checkboxes, index + 1, findNextHeadingIndex(outline, index, level));
    return steps.length > 0 && steps.every(isChecked);
  });
  return { total: numbered.length, done: doneHeadings.length };
}

function parse(text: string, id: string, project: ProjectShape): ParsedPlan {
  const outline = readOutline(text);
  const parsed = parseChecklist(outline, id, grammar);
  const taskFiles = parsed.content.tasks.map((task) => listFileEntries(task.text).flatMap(({ files }) => files));
  const authorRoots = findAuthorRoots(text, taskFiles.flat(), project, isSuperpowersDocument);
  const tasks = parsed.content.tasks.map((task, index) => ({
    ...task,
    files: [...new Set(taskFiles[index]?.map((file) => toRootRelativePath(file, authorRoots)))],
    verify: readVerifyCommands(task.text),
  }));
  const files = [...new Set(tasks.flatMap((task) => task.files))];
  return {
    ...parsed,
    content: { ...parsed.content, tasks, files, authorRoots, items: countItems(outline, parsed.content) },
  };
}

function hasSkillReference(file: string): boolean {
  const text = tryOrNull(() => readPlanText(file)) ?? '';
  return text.split('\n', HEADER_LINE_COUNT).some((line) => SKILL_REFERENCE.test(line));
}

/** Superpowers rarely checks a box, so an unchecked plan proves nothing. */
function findCompletionEvidence({ id, tasks, authorRoots }: Plan, projectRoot: string, now: Date): string | null {
  if (tasks.some(({ ticked }) => ticked)) return null;
  const createdFiles = tasks
    .flatMap(({ text }) => listFileEntries(text))
    .flatMap(({ action, files }) => (/^create/i.test(action) ? files : []))
    .map((file) => toRootRelativePath(file, authorRoots));
  const [createdFile] = filterExisting(projectRoot, createdFiles);
  if (createdFile) return `${createdFile}, which it creates, exists already`;
  const [progressFile] = filterExisting(projectRoot, [`.superpowers/sdd/${id}/progress.md`]);
  if (progressFile) return `${progressFile} records work on it`;
  const date = /^\d{4}-\d\d-\d\d/.exec(id)?.[0] ?? '';
  return now.getTime() - Date.parse(date) > MAX_RECENT_DAYS * 86_400_000 ? `it was written on ${date}` : null;
}

const isPlanPath = (file: string): boolean => /^docs\/(superpowers\/)?plans\/[^/]+\.md$/.test(file);

export const superpowers: PlanFormat = {
  id: 'superpowers',
  title: 'Superpowers',
  directories: ['docs/superpowers', SHARED_PLANS],
  markers: [PLANS],
  planGlobs: [`${PLANS}/*.md`, `${SHARED_PLANS}/*.md`],
  discover: (projectRoot) =>
    [
      ...listEntryPaths(projectRoot, PLANS).filter((file) => isPlanPath(file) && !/\/README\.md$/i.test(file)),
      ...listEntryPaths(projectRoot, SHARED_PLANS).filter(
        (file) => isPlanPath(file) && hasSkillReference(path.join(projectRoot, file)),
      ),
    ].map((file) => [createPlanFile(file, file.replace(/\.md$/, ''))]),
  ownsPath: (file) => isPlanPath(file) || isSuperpowersDocument(file),
  isPlanPath,
  ...createChecklistMembers(grammar),
  parse,
  // The header replaces the file, which has the code of every task.
  buildPromptContext: (plan, projectRoot) => {
    const outline = readOutline(readPlainText(path.join(projectRoot, plan.path)) ?? '');
    const header = outline.lines.slice(0, readGroups(outline)[0]?.start).filter((line) => !SKILL_REFERENCE.test(line));
    const rule = 'Skip the steps that commit, push or merge, and start no Superpowers skill. The plan begins:';
    return { files: [], preamble: `${rule}\n\n${header.join('\n').trim()}` };
  },
  findCompletionEvidence,
};
