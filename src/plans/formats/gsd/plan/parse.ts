import { decodeXML } from 'entities';
import { toSingleLine } from '../../../../util/format';
import { MAX_TASKS } from '../../../model/limits';
import type { MustHaves, Plan } from '../../../model/types';
import { findAuthorRoots, type ProjectShape, toRootRelativePath } from '../../../parsing/author-root';
import { parseFileList } from '../../../parsing/file-lists';
import { readFrontmatter } from '../../../parsing/frontmatter';
import { getFirstLine, parseHeading, stripFences } from '../../../parsing/markdown';
import { extractElements, getElementBody } from '../../../parsing/markup';
import { isRecord, toYamlText, toYamlTextList } from '../../../parsing/yaml';
import { type ParsedPlan } from '../../common/types';
import { isGsdPath } from '../paths';
import { readChecklist } from './checklist';
import { readTaskElements } from './task-elements';
import { createWholePlanTask, readTaskHeadings } from './task-sections';
import { readUserSetup } from './user-setup';
import { findBodyWarnings, findKeyWarnings, getFrontmatterValue } from './warnings';

const TOP_LEVEL_TAGS = ['objective', 'execution_context', 'context', 'tasks', 'task'];
const TASK_READERS = [
  ['xml', readTaskElements],
  ['headings', readTaskHeadings],
  ['checklist', readChecklist],
] as const;

function parseWholeNumber(value: unknown): number | null {
  return /^\d{1,9}$/.test(toYamlText(value)) ? Number(toYamlText(value)) : null;
}

function readMustHaves(value: unknown): MustHaves {
  const truths = isRecord(value) ? getFrontmatterValue(value, 'truths') : value;
  const [artifacts, keyLinks] = [getFrontmatterValue(value, 'artifacts'), getFrontmatterValue(value, 'key_links')];
  const toArray = (list: unknown): unknown[] => (Array.isArray(list) ? list : []);
  const isPath = (item: unknown): boolean => typeof item === 'string' && /^\S+$/.test(item) && /[./]/.test(item);
  const artifactItems = toArray(artifacts).map((item) => (isPath(item) ? { path: item } : item));
  const isArtifact = (item: unknown): item is Record<string, unknown> => isRecord(item) && !!toYamlText(item.path);
  const isLink = (item: unknown): item is Record<string, unknown> => isRecord(item) && !!toYamlText(item.from);
  // Items that cannot be checked mechanically are still kept as truths to be judged.
  const sentences = [
    ...artifactItems.filter((item) => !isArtifact(item)),
    ...toArray(keyLinks).filter((item) => !isLink(item)),
  ];
  return {
    truths: [...toYamlTextList(truths), ...toYamlTextList(sentences)],
    artifacts: artifactItems.filter(isArtifact).map((item) => ({
      path: toYamlText(item.path),
      provides: toYamlText(item.provides) || null,
      contains: toYamlTextList(item.contains),
      minLines: parseWholeNumber(getFrontmatterValue(item, 'min_lines')),
    })),
    keyLinks: toArray(keyLinks)
      .filter(isLink)
      .map((item) => ({
        from: toYamlText(item.from),
        to: toYamlText(item.to),
        via: toYamlText(item.via) || null,
        pattern: toYamlText(item.pattern) || null,
      })),
  };
}

function readIds(value: unknown): string[] {
  const isIdList = typeof value === 'string' && value.split(',').every((part) => /^\S+$/.test(part.trim()));
  return toYamlTextList(isIdList ? value.split(',') : value).filter((entry) => !/^(none|null|n\/a|~|-)$/i.test(entry));
}

function readTaskList(body: string, bodyLine: number): Pick<Plan, 'form' | 'tasks'> | null {
  for (const [form, readTasks] of TASK_READERS) {
    const tasks = readTasks(body, bodyLine);
    if (tasks.length) return { form, tasks };
  }
  return null;
}

function findFirstHeading(body: string): string {
  return parseHeading(stripFences(body.split('\n')).find(parseHeading) ?? '')?.title ?? '';
}

function parseContextFiles(context: string): string[] {
  return [...context.matchAll(/^[ \t]*(?:- )?@(\S.*?)(?: [(#—-]|$)/gm)].map(([, file = '']) => file.trim());
}

/** Parses LF text. `id` is used in the title of a plan that has none. */
export function parsePlan(text: string, id: string, project: ProjectShape): ParsedPlan {
  const { data, body, bodyLine, problems } = readFrontmatter(text);
  const head = text.split('\n', bodyLine - 1);
  const findKeyLineIndex = (key: RegExp): number =>
    Math.max(
      0,
      head.findLastIndex((line) => key.test(line)),
    );
  const elements = extractElements(body, TOP_LEVEL_TAGS);
  const objective = getFirstLine(getElementBody(elements, 'objective').replace(/^#.*/gm, ''));
  const title = toSingleLine(decodeXML(objective) || toYamlText(data.title) || findFirstHeading(body) || `Plan ${id}`);

  const declared = ['files_modified', 'files_deleted'].flatMap((key) =>
    toYamlTextList(getFrontmatterValue(data, key)).flatMap(parseFileList),
  );
  const { form, tasks } = readTaskList(body, bodyLine) ?? {
    form: 'whole' as const,
    tasks: [createWholePlanTask(body, bodyLine, title, declared)],
  };
  if (!body.trim())
    problems.push({ line: 1, severity: 'warning', message: 'The plan is empty. Describe the work in it.' });
  for (const { line } of tasks.splice(MAX_TASKS)) {
    problems.push({ line, severity: 'error', message: `The plan has more than ${MAX_TASKS} tasks. Split it.` });
  }

  const listed = [...declared, ...tasks.flatMap((task) => task.files)];
  const authorRoots = findAuthorRoots(decodeXML(body), listed, project, isGsdPath);
  const toRelativePaths = (files: string[]): string[] => [
    ...new Set(files.map((file) => toRootRelativePath(file, authorRoots))),
  ];
  const dependsOn = readIds(getFrontmatterValue(data, 'depends_on'));
  const dependsOnIndex = findKeyLineIndex(/^depends[_ -]?on ?:/i);
  const itemLines = head.flatMap((line, index) => (index > dependsOnIndex && /^\s*- /.test(line) ? [index + 1] : []));
  const isBlockList = /:\s*$/.test(head[dependsOnIndex] ?? '') && /^\s*[-#]/.test(head[dependsOnIndex + 1] ?? '');
  return {
    content: {
      title,
      type: toYamlText(data.type) || null,
      wave: parseWholeNumber(data.wave),
      dependsOn,
      files: toRelativePaths(listed),
      mustHaves: readMustHaves(getFrontmatterValue(data, 'must_haves')),
      form,
      tasks: tasks.map((task) => ({ ...task, files: toRelativePaths(task.files) })),
      items: { total: tasks.length, done: tasks.filter(({ ticked }) => ticked).length },
      context: parseContextFiles(getElementBody(elements, 'context')),
      authorRoots,
      requirements: readIds(getFrontmatterValue(data, 'requirements')),
      userSetup: readUserSetup(getFrontmatterValue(data, 'user_setup')),
    },
    problems,
    warnings: [...findKeyWarnings(data, head), ...findBodyWarnings(body, bodyLine, { form, tasks, dependsOn })],
    isExcluded: toYamlText(data.status).toLowerCase() === 'superseded',
    dependencyLines: dependsOn.map((_, index) => (isBlockList && itemLines[index]) || dependsOnIndex + 1),
    filesLine: findKeyLineIndex(/^files[_ -]?modified ?:/i) + 1,
  };
}
