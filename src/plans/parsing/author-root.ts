// Plans refer to their project by its path on the author's machine. This module finds that path and replaces it with a
// worktree's.
import { computeQuoting, type Quoting } from '../../shell/syntax';
import { normalizePath } from './file-lists';

/** Describes the actual project, to distinguish its root from its subdirectories. */
export interface ProjectShape {
  name: string;
  entries: string[];
}

const PATH_START = String.raw`(?:~|\$HOME|\$\{HOME\}|[A-Za-z]:)?[/\\](?![/\\\s])`;
const BARE_REST = String.raw`(?:\\ |[^\s"'\x60;&|<>(),]){1,500}`;
const QUOTED_PATH = String.raw`"(${PATH_START}[^"\n]{1,500})"|'(${PATH_START}[^'\n]{1,500})'`;
const CD = new RegExp(String.raw`\bcd +(?:${QUOTED_PATH}|(${PATH_START}${BARE_REST})) *(?:&&|;|$|</)`, 'gm');
const ANY_PATH = new RegExp(String.raw`${QUOTED_PATH}|(?<![^\s@=(>\x60,[])(${PATH_START}${BARE_REST})`, 'g');

const HOME_DIRECTORY = /^(~|\$HOME|\$\{HOME\}|\/root|(\/mnt\/\w|\/\w|\w:)?\/(Users|home)(\/[^/]+)?|\w:|)$/i;
const SYSTEM_DIRECTORY =
  /^(\/private)?\/(tmp|usr(?!\/src\/)|bin|sbin|etc|dev|proc|sys|lib|run|var(?!\/www\/)|opt\/homebrew|Library|Applications|path\/to)(\/|$)|^\w:\/(Windows|Program Files|Temp)|\/node_modules(\/|$)/i;
const PROJECTS_PARENT_DIRECTORY =
  /\/(code|src|dev|git|github|repos?|work|workspaces?|projects?|sites|desktop|documents)$/i;
const MAX_CANDIDATES = 200;

const decodeEscapedSpaces = (file: string): string => file.replaceAll('\\ ', ' ');
const getBaseName = (directory: string): string => normalizePath(directory).split('/').at(-1) ?? '';

function canBeRoot(directory: string): boolean {
  const posix = normalizePath(directory);
  const hiddenIndex = posix.indexOf('/.');
  return (
    !HOME_DIRECTORY.test(posix) &&
    !SYSTEM_DIRECTORY.test(posix) &&
    !(hiddenIndex >= 0 && HOME_DIRECTORY.test(posix.slice(0, hiddenIndex)))
  );
}

function extractPaths(text: string, pattern: RegExp): string[] {
  const paths = [...text.matchAll(pattern)].map((match) => decodeEscapedSpaces(match[1] ?? match[2] ?? match[3] ?? ''));
  return [...new Set(paths.map((file) => file.replace(/[/\\.:]{1,3}$/, '')))].slice(0, MAX_CANDIDATES);
}

/** Lists every split of `file` into head and rest, shortest head first. */
function listPathSplits(file: string): { head: string; rest: string }[] {
  return [...file.matchAll(/[/\\]/g)]
    .map(({ index }) => ({ head: file.slice(0, index), rest: normalizePath(file.slice(index + 1)) }))
    .filter(({ head }) => canBeRoot(head));
}

function inferRootFromDirectory(directory: string, files: string[], project: ProjectShape): string {
  if (getBaseName(directory) === project.name) return directory;
  const candidates = listPathSplits(directory).filter(
    ({ head }) => !PROJECTS_PARENT_DIRECTORY.test(normalizePath(head)),
  );
  const split =
    candidates.find(({ rest }) => files.some((file) => file.startsWith(`${rest}/`))) ??
    candidates.findLast(({ head }) => getBaseName(head) === project.name) ??
    candidates.findLast(({ rest }) => project.entries.includes(rest));
  return split?.head ?? directory;
}

/**
 * Finds the project root in each spelling that the plan uses. `files` are the files that the plan lists, and `ownsPath`
 * recognizes the documents of its format.
 */
export function findAuthorRoots(
  text: string,
  files: string[],
  project: ProjectShape,
  ownsPath?: (file: string) => boolean,
): string[] {
  const listed = new Set(files);
  const fromFiles = extractPaths(text, ANY_PATH).flatMap((file) => {
    const split = listPathSplits(file).find(({ rest }) => listed.has(rest) || ownsPath?.(rest));
    // `/api/index.ts` is more likely a route than a project called `api`.
    if (split) return split.rest.includes('/') || /.[/\\]/.test(split.head) ? [split.head] : [];
    const heads = listed.has(normalizePath(file)) ? listPathSplits(file).map(({ head }) => head) : [];
    return heads.filter((head) => getBaseName(head) === project.name);
  });
  const fromCdCommands = extractPaths(text, CD)
    .filter(canBeRoot)
    .map((directory) =>
      fromFiles.includes(directory) ? directory : inferRootFromDirectory(directory, files, project),
    );
  const allRoots = [...new Set([...fromCdCommands, ...fromFiles])];
  const outermost = allRoots.filter(
    (root) => !allRoots.some((other) => normalizePath(root).startsWith(`${normalizePath(other)}/`)),
  );
  // A plan may also reference another repository, whose path must not be replaced.
  const names = outermost.map(getBaseName);
  const name = [project.name, ...fromFiles.map(getBaseName), ...names].find((candidate) => names.includes(candidate));
  return outermost.filter((root) => getBaseName(root) === name);
}

function listRootSpellings(root: string): string[] {
  const trimmed = root.replace(/[/\\]$/, '');
  const separators = /^\w:/.test(trimmed) ? [normalizePath(trimmed), trimmed.replaceAll('/', '\\')] : [trimmed];
  return separators.flatMap((spelling) => [spelling, spelling.replace(/[ &()']/g, '\\$&')]).filter(Boolean);
}

/** Calls `replace` for each root that matches whole path segments. Windows segments after it get forward slashes. */
function replaceRoots(text: string, roots: string[], replace: (index: number) => string): string {
  const sortedRoots = [...new Set(roots.flatMap(listRootSpellings))].sort((a, b) => b.length - a.length);
  if (!sortedRoots.length) return text;
  const alternatives = sortedRoots.map((root) => root.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')).join('|');
  const name = String.raw`[\p{L}\p{N}_+~-]`;
  const pattern = new RegExp(
    String.raw`(?<!${name}|[.}]|(?<!file:/)/)(?:${alternatives})(?!\.?${name})((?:\\\.?${name}(?:${name}|\.)*)*)`,
    'gu',
  );
  return text.replace(pattern, (whole: string, rest: string, index: number) => {
    return replace(index) + (/^\w:\\/.test(whole) ? rest.replaceAll('\\', '/') : rest);
  });
}

function quoteForContext(quoting: Quoting, text: string): string {
  switch (quoting) {
    case 'bare':
      return /^[\w/.:@+-]+$/.test(text) ? text : `'${quoteForContext('single', text)}'`;
    case 'single':
      return text.replaceAll("'", String.raw`'\''`);
    case 'double':
      return text.replace(/["$`\\]/g, '\\$&');
    case 'heredoc':
      return text.replace(/[$`\\]/g, '\\$&');
    case 'comment':
      return text.replaceAll('\n', ' ');
    case 'literal':
      return text;
  }
}

/** Replaces `roots` in a bash command with `newRoot`, quoted for the context of each occurrence. */
export function relocateCommand(command: string, roots: string[], newRoot: string): string {
  const quoting = computeQuoting(command);
  const target = /^\w:\\/.test(newRoot) ? normalizePath(newRoot) : newRoot;
  return replaceRoots(command, roots, (index) => {
    const context = quoting[index] ?? 'bare';
    // In `bash -c "cd /root && make"`, a second shell parses the path again.
    const isParsedTwice = (context === 'single' || context === 'double') && command.endsWith('cd ', index);
    return quoteForContext(context, isParsedTwice ? quoteForContext('bare', target) : target);
  });
}

export function relocateText(text: string, roots: string[], newRoot: string): string {
  return replaceRoots(text, roots, () => newRoot);
}

/** Converts a listed file's absolute path to a path relative to the project root. */
export function toRootRelativePath(file: string, roots: string[]): string {
  const prefix = roots.map((root) => `${normalizePath(root)}/`).find((root) => file.startsWith(root));
  return file.slice(prefix?.length ?? 0);
}
