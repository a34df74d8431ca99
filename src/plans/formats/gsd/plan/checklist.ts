import { MAX_TASKS } from '../../../model/limits';
import { stripTaskNumber } from '../../../model/normalize-text';
import type { Task } from '../../../model/types';
import { readFrontmatter } from '../../../parsing/frontmatter';
import { getIndentWidth, parseHeading, stripFences } from '../../../parsing/markdown';
import { type TaskCompletion } from '../../common/types';
import { parseMarkdownTask } from './task-sections';

const CHECKBOX = /^\s*(?:[-*+]|\d+[.)]) +\[([ xX])\] +(?=\S)/;
const TASKS_HEADING = /^(\d+\. )?(implementation )?tasks\b/i;
const CRITERIA_HEADING = /^(verif|acceptance|success|done|definition of done)/i;

/**
 * Finds the line indexes of task checkboxes: under a `Tasks` heading or starting with `Task N`, and not nested in
 * another.
 */
function findTaskCheckboxLines(prose: string[]): number[] {
  const lineIndexes: number[] = [];
  let tasksLevel: number | null = null;
  let inCriteria = false;
  let parentIndent = Infinity;
  for (const [index, line] of prose.entries()) {
    const heading = parseHeading(line);
    if (heading && heading.level <= (tasksLevel ?? Infinity)) {
      tasksLevel = TASKS_HEADING.test(heading.title) ? heading.level : null;
    }
    if (heading) inCriteria = CRITERIA_HEADING.test(heading.title);
    if (/^<\/?[a-z_]+>\s*$/.test(line)) tasksLevel = line.startsWith('<tasks>') ? 1 : null;
    if (!line.trim() || getIndentWidth(line) > parentIndent) continue;
    const isTask =
      CHECKBOX.test(line) &&
      ((tasksLevel !== null && !inCriteria) || /^(\*\*)?Task \d/i.test(line.replace(CHECKBOX, '')));
    parentIndent = isTask ? getIndentWidth(line) : Infinity;
    if (isTask) lineIndexes.push(index);
  }
  return lineIndexes;
}

/** Reads one task per checkbox, including the lines indented under it. Returns at most `MAX_TASKS` + 1. */
export function readChecklist(body: string, bodyLine: number): Task[] {
  const lines = body.split('\n');
  return findTaskCheckboxLines(stripFences(lines))
    .slice(0, MAX_TASKS + 1)
    .map((start) => {
      const checkboxLine = lines[start] ?? '';
      const indent = getIndentWidth(checkboxLine);
      let end = start + 1;
      while (end < lines.length && (!lines[end]?.trim() || getIndentWidth(lines[end] ?? '') > indent)) end++;
      const name = checkboxLine.replace(CHECKBOX, '').replaceAll('**', '');
      const task = parseMarkdownTask(name, lines.slice(start, end).join('\n').trimEnd(), bodyLine + start);
      return { ...task, ticked: CHECKBOX.exec(checkboxLine)?.[1] !== ' ' };
    });
}

/** Matches `tasks` by name: the plan may have gained or lost tasks since the run read it. */
export function renderChecklistProgress(planText: string, tasks: TaskCompletion[]): string {
  const { body, bodyLine } = readFrontmatter(planText);
  const checkboxesByName = Map.groupBy(readChecklist(body, bodyLine), ({ name }) => stripTaskNumber(name));
  const lines = planText.split('\n');
  for (const { name, done } of tasks) {
    const checkbox = checkboxesByName.get(stripTaskNumber(name))?.shift();
    if (checkbox && checkbox.ticked !== done)
      lines[checkbox.line - 1] = lines[checkbox.line - 1]!.replace(/\[.\]/, done ? '[x]' : '[ ]');
  }
  return lines.join('\n');
}
