// Parses a plan whose own checkboxes record its progress, and updates them.
import { capitalize, toSingleLine } from '../../../util/format';
import { stripControlCharacters } from '../../../util/text';
import { MAX_ITEMS, MAX_TASKS } from '../../model/limits';
import type { Problem, Task } from '../../model/types';
import { normalizePath } from '../../parsing/file-lists';
import { type Group, type Item, splitBefore } from './groups';
import { type Checkbox, findNextHeadingIndex, isChecked, type Outline, parseCheckbox, readOutline } from './outline';
import { createParsedPlan, createTask } from './parsed-plan';
import type { ParsedPlan, PlanFormat, TaskCompletion } from './types';

/** What distinguishes one checklist format from another. */
export interface ChecklistGrammar {
  readGroups: (outline: Outline) => Group[];
  /** An item or a task as the format writes it, for diagnostics. */
  example: string;
  /** The marks of items that their author has dropped. These are never checked. */
  droppedMarks?: string[];
}

const FILE_TOKEN =
  /(?<![^\s`(（：，、])(?:[\w.@-]+\/(?:[\w.@[\]-]+\/)*|(?<=`))[\w.@[\]-]+\.[a-z][a-z\d]{0,9}(?![\w/(])/g;

const stripMarkup = (text: string): string => toSingleLine(stripControlCharacters(text).replaceAll('**', ''), 200);

/** `Add cart` for `2026-01-05-add-cart`. */
const formatDefaultTitle = (id: string): string => capitalize(id.replace(/^(\d+-)+/, '').replace(/[-_]+/g, ' '));

function areItemsDone(items: Item[]): boolean {
  const required = items.filter(({ isRequired }) => isRequired);
  return (required.length ? required : items).every(isChecked);
}

function buildTask({ lines, prose }: Outline, group: Group, isPlanDone: boolean, droppedMarks: string[]): Task {
  const { name, start, end, preamble = [] } = group;
  const items = group.items.filter(({ mark }) => !droppedMarks.includes(mark));
  const files = prose.slice(start, end).flatMap((line) => line.match(FILE_TOKEN) ?? []);
  const taskLines = [...preamble, ...lines.slice(start, end)];
  const lastIndex = taskLines.findLastIndex((line) => !/^(-{3,})?[ \t]*$/.test(line));
  return createTask({
    name: stripMarkup(name),
    line: start + 1,
    text: taskLines.slice(0, lastIndex + 1).join('\n'),
    ticked: isPlanDone || (group.items.length > 0 && areItemsDone(items)),
    files: [...new Set(files.map(normalizePath))],
  });
}

/** Reports the first open checkbox of each section that belongs to no task. */
function findUngroupedCheckboxes(outline: Outline, groups: Group[], example: string): Problem[] {
  const groupedIndexes = new Set(groups.flatMap(({ items }) => items.map(({ index }) => index)));
  const ungrouped = outline.checkboxes.filter(
    (checkbox) => !groupedIndexes.has(checkbox.index) && !isChecked(checkbox),
  );
  return splitBefore(ungrouped, ({ index }, [first]) => index > findNextHeadingIndex(outline, first.index, 6)).map(
    ([{ index }]) => ({
      line: index + 1,
      severity: 'warning',
      message: `This checkbox belongs to no task, so no agent gets it. If it is work, write it like "${example}".`,
    }),
  );
}

function findProblems(outline: Outline, groups: Group[], example: string): Problem[] {
  const [firstGroup, excessGroup] = [groups[0], groups[MAX_TASKS]];
  const problems = [...outline.problems, ...findUngroupedCheckboxes(outline, groups, example)];
  if (!firstGroup) {
    const line =
      Math.max(
        0,
        outline.prose.findIndex((text) => /^\s*([-*+]|\d+[.)]) /.test(text)),
      ) + 1;
    problems.push({ line, severity: 'error', message: `No task was found. Write each like "${example}".` });
  } else if (!groups.some(({ items }) => items.length)) {
    const message =
      'The tasks have no checkboxes, so a merge cannot mark them as done in this file. Add "- [ ]" items.';
    problems.push({ line: firstGroup.start + 1, severity: 'warning', message });
  }
  if (excessGroup) {
    const message = `The plan has more than ${MAX_TASKS} tasks. Split it.`;
    problems.push({ line: excessGroup.start + 1, severity: 'error', message });
  }
  return problems;
}

export function parseChecklist(outline: Outline, id: string, grammar: ChecklistGrammar): ParsedPlan {
  const { readGroups, example, droppedMarks = [] } = grammar;
  const title = stripMarkup(outline.headings.find(({ level }) => level === 1)?.title ?? formatDefaultTitle(id));
  const excessLine = [outline.checkboxes, outline.headings].find(({ length }) => length > MAX_ITEMS)?.[MAX_ITEMS];
  if (excessLine) {
    const message = `The plan has more than ${MAX_ITEMS} checkboxes or headings. Split it.`;
    return createParsedPlan({ title }, [{ line: excessLine.index + 1, severity: 'error', message }]);
  }
  const groups = readGroups(outline);
  const items = groups.flatMap((group) => group.items);
  const activeItems = items.filter(({ mark }) => !droppedMarks.includes(mark));
  const isPlanDone = items.length > 0 && areItemsDone(activeItems);
  const counted = items.filter(({ isCounted }) => isCounted);
  return createParsedPlan(
    {
      title,
      form: 'groups',
      tasks: groups.slice(0, MAX_TASKS).map((group) => buildTask(outline, group, isPlanDone, droppedMarks)),
      items: { total: counted.length, done: counted.filter(isChecked).length },
      lacksCheckboxes: !items.length,
    },
    findProblems(outline, groups, example),
  );
}

const getItemKey = ({ text }: Checkbox): string => text.replace(/\s+/g, '');

const replaceMark = (line: string, mark: string): string =>
  line.replace(
    /\[([^\]]*)\]/,
    (_box, content: string) => `[${content.length > 1 && content.trim() ? content.replace(/\S/, mark) : mark}]`,
  );

/**
 * Items are matched by their text, so one that was added or reworded since the run read the plan stays open, and so
 * does its parent. The boxes of a task that is not done get the marks that the run received.
 */
function renderCheckboxes(text: string, tasks: TaskCompletion[], grammar: ChecklistGrammar): string {
  const outline = readOutline(text);
  const { lines } = outline;
  const groups = grammar.readGroups(outline);
  const items = groups.flatMap((group) => group.items);
  const checkedMark = items.find(isChecked)?.mark ?? 'x';
  const groupsByName = Map.groupBy(groups, ({ name }) => stripMarkup(name));
  const marks = new Map<Item, string>();
  for (const task of tasks) {
    const candidates = Map.groupBy(groupsByName.get(task.name)?.flatMap((group) => group.items) ?? items, getItemKey);
    for (const received of task.text.split('\n').flatMap((line, index) => parseCheckbox(line, index) ?? [])) {
      const item = candidates.get(getItemKey(received))?.find((candidate) => !marks.has(candidate));
      if (!item) continue;
      const isUnchanged =
        isChecked(received) || grammar.droppedMarks?.includes(item.mark) || isChecked(item) === task.done;
      marks.set(item, isUnchanged ? item.mark : task.done ? checkedMark : received.mark);
    }
  }
  const isOpen = (item: Item): boolean =>
    item.isRequired && !marks.has(item) && !isChecked(item) && !grammar.droppedMarks?.includes(item.mark);
  for (const [position, item] of items.entries()) {
    const mark = marks.get(item) ?? item.mark;
    if (mark === item.mark || (item.hasChildren && !isChecked(item) && listDescendants(items, position).some(isOpen)))
      continue;
    lines[item.index] = replaceMark(lines[item.index] ?? '', mark || ' ');
  }
  return lines.join('\n');
}

function listDescendants(items: Item[], parentPosition: number): Item[] {
  let end = parentPosition + 1;
  while (end < items.length && items[end]!.indent > items[parentPosition]!.indent) end++;
  return items.slice(parentPosition + 1, end);
}

/** The members of `PlanFormat` that follow from `grammar`. */
export function createChecklistMembers(
  grammar: ChecklistGrammar,
): Pick<PlanFormat, 'parse' | 'isDone' | 'renderProgress'> {
  return {
    parse: (text, id) => parseChecklist(readOutline(text), id, grammar),
    isDone: ({ content: { tasks } }) => tasks.length > 0 && tasks.every(({ ticked }) => ticked),
    renderProgress: (text, tasks) => renderCheckboxes(text, tasks, grammar),
  };
}

/** Returns the instructions for an agent that gets a group of items, with the format's own `rules`. */
export function buildPreamble(rules: string): string {
  return `Do every item below, and skip those that are marked \`[x]\`. ${rules} If the items only run or inspect something, and nothing has to change, say so with \`ALREADY_DONE\`.`;
}
