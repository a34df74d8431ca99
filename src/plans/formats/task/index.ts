// New Task: a plan that is stored in its run's journal. Only the run's worktree has it as a file.
import path from 'node:path';
import { readText } from '../../../util/files';
import { toSingleLine } from '../../../util/format';
import { computeDigest, stripControlCharacters } from '../../../util/text';
import { getFirstLine } from '../../parsing/markdown';
import { createParsedPlan, createTask } from '../common/parsed-plan';
import type { ParsedPlan, PlanFormat, PlanLocation } from '../common/types';
import { parsePlan } from '../gsd/plan/parse';

export const TASK_PLAN = '.ralph/TASK.md';

const MAX_ID_LENGTH = 24;
const TEST_INSTRUCTION =
  "Prove the work: add or change a test that fails without it and passes with it, in the project's own test setup. Omit the test only if no behaviour changes.";

export const isTaskPlan = (plan: { path: string } | undefined): boolean => plan?.path === TASK_PLAN;

/** Equal descriptions have the same `folder`, which is only a key and never exists. */
export function getTaskLocation(description: string): PlanLocation {
  const words = stripControlCharacters(description)
    .toLowerCase()
    .match(/[\p{L}\p{N}][\p{L}\p{M}\p{N}]*/gu) ?? ['task'];
  const id = [...`${words.join('-')}-`]
    .slice(0, MAX_ID_LENGTH + 1)
    .join('')
    .replace(/-[^-]*$/, '');
  const [root, unused] = ['.ralph/tasks', { phase: null, workstream: null, milestone: null, summaryPath: null }];
  const folder = `${root}/${computeDigest(description.trim())}`;
  return { path: TASK_PLAN, id, number: id, folder, root, archived: false, ...unused };
}

/** The description is one task, and nothing in it is read as a command or as markup. */
export function parseDescription(description: string): ParsedPlan {
  const title = toSingleLine(getFirstLine(stripControlCharacters(description)), 100);
  const tasks = [createTask({ name: title, text: description, line: 1 })];
  return createParsedPlan({ title, tasks, items: { total: 1, done: 0 } });
}

export const task: PlanFormat = {
  id: 'task',
  title: 'Task',
  directories: [],
  markers: [],
  planGlobs: [],
  discover: () => [],
  /** Reads the tasks that a planning agent split the description into. */
  parse: (text, id, project) => {
    const parsed = parsePlan(text, id, project);
    if (parsed.content.form !== 'whole') return parsed;
    const message = 'No task was found. Start each with a heading like "## Task 1: Add the cart".';
    return { ...parsed, problems: [...parsed.problems, { line: 1, severity: 'error', message }] };
  },
  ownsPath: (file) => file === TASK_PLAN,
  isPlanPath: () => false,
  isDone: () => false,
  renderProgress: (text) => text,
  buildPromptContext: (_plan, projectRoot) => ({
    files: /^## Task \d/m.test(readText(path.join(projectRoot, TASK_PLAN)) ?? '') ? [TASK_PLAN] : [],
    preamble: TEST_INSTRUCTION,
  }),
};
