// What a task's file list and `allow` list say about a change. No word of the task's prose permits anything.
import { coversPath } from '../../util/glob';
import { type FileRole, getFileRole } from './file-roles';
import type { AuditedTask, FindingKind } from './types';

const REFACTOR_TITLE = /^\W*(task \d+\W*)?refactor\b/i;
const NEW_BEHAVIOUR_TITLE = /\b(add|fix|implement|support|handle)\b/i;
const SAME_BEHAVIOUR =
  /\b(?:no|without(?: any)?) (?:\w+ )?(?:behaviou?r(?:al)?|functional) changes?|\b(?:no|without(?: any)?) chang\w+ (?:(?:in|to|of|its|the|any) )*(?:behaviou?r|output)|\b(?:behaviou?r|output|results?) (?:must |should )?(?:stays?|remains?|is|be) (?:exactly )?(?:the same|unchanged|identical)|\b(?:do not|don't|must not) change (?:\w+ )?behaviou?r|\bpure refactor|\bbehaviou?r-preserving/i;

const escapeRegex = (text: string): string => text.replace(/[.*+?^${}()|[\]\\]/g, '\\$&');

/** Whether `text` contains the identifier, path or value `name` as a whole word. */
export function hasMention(text: string, name: string): boolean {
  return name !== '' && new RegExp(`(?<![\\w.-])${escapeRegex(name)}(?![\\w-]|[./]\\w)`, 'i').test(text);
}

export const isAllowed = ({ allow }: AuditedTask, ...kinds: FindingKind[]): boolean =>
  kinds.some((kind) => allow?.includes(kind));

/** The task's file list or, if that is empty, the paths in its text. */
export function listTaskFiles({ text, files }: AuditedTask): string[] {
  return files.length ? files : (text.match(/[\w./-]+/g) ?? []).flatMap((word) => /.*\w\.[a-z]\w*/.exec(word) ?? []);
}

export const isListed = (task: AuditedTask, path: string): boolean =>
  listTaskFiles(task).some((pattern) => coversPath(pattern, path));

/** A directory has the role of the code in it. */
const getListedRole = (pattern: string): FileRole =>
  getFileRole(/\.\w+$/.test(pattern) ? pattern : `${pattern.replace(/\/$/, '')}/file.js`);

export const listsRole = (task: AuditedTask, ...roles: FileRole[]): boolean =>
  listTaskFiles(task).some((pattern) => roles.includes(getListedRole(pattern)));

/**
 * Whether the task lists `path`, and only tests, fixtures and prose. The paths in a task's text are too incomplete to
 * show that.
 */
export const isTestOnlyTask = (task: AuditedTask, path: string): boolean =>
  task.files.length > 0 && isListed(task, path) && !listsRole(task, 'source', 'other');

const getTitle = ({ text }: AuditedTask): string => /[^\s].*/.exec(text.replace(/<[^<>]*>/g, '\n'))?.[0] ?? '';

const mustChangeBehaviour = (task: AuditedTask): boolean => NEW_BEHAVIOUR_TITLE.test(getTitle(task));

/** Whether the task's English text says that behaviour must not change. This only ever makes a rule stricter. */
export const mustPreserveBehaviour = (task: AuditedTask): boolean =>
  SAME_BEHAVIOUR.test(task.text) || (REFACTOR_TITLE.test(getTitle(task)) && !mustChangeBehaviour(task));

/**
 * Whether new tests in `path` are meant to prove the task's change. A task that lists files, but no test, needs none,
 * so tests that it gains must not lower its verdict. As above, its English title can only make that stricter.
 */
export const expectsTestProof = (task: AuditedTask, path: string): boolean =>
  !task.files.length || isListed(task, path) || listsRole(task, 'test') || mustChangeBehaviour(task);
