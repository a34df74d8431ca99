import fs from 'node:fs';
import path from 'node:path';
import vm from 'node:vm';
import { escapePath, globSync } from 'tinyglobby';
import type { MustHaves } from '../plans/model/types';
import { isInside, readText, toPosix } from '../util/files';
import { pluralize } from '../util/format';
import { toGlob } from '../util/glob';

export interface MustHaveCheck {
  claim: string;
  holds: boolean;
  detail: string;
  /** Set for a pattern or a line count: correct code can miss one, so the verifier decides. */
  hint?: boolean;
}

/** A claim that was decided, or the text of one that an agent must judge. */
type Result = MustHaveCheck | string;

const MAX_FILE_COUNT = 500;
const MAX_FILE_BYTES = 5_000_000;
const REGEX_TIMEOUT_MS = 1000;

/**
 * The project files at a path, under a directory or matching a glob. Null if `name` is not a valid path inside `root`.
 */
function findProjectFiles(root: string, name: string): string[] | null {
  const relative = name.replaceAll('\\', '/');
  const target = path.resolve(root, relative);
  if (!relative || /^(~|\$|\w+:)/.test(relative) || !isInside(root, target)) return null;
  if (relative.includes('\0') || relative.length > 250) return null;
  const isInProject = (file: string): boolean => isInside(root, fs.realpathSync(file));
  const searchFiles = (glob: string): string[] =>
    globSync(glob, {
      cwd: root,
      absolute: true,
      dot: true,
      followSymbolicLinks: false,
      ignore: ['**/node_modules', '.git'],
    })
      .filter(isInProject)
      .sort();

  const fromRoot = toPosix(path.relative(root, target));
  if (fs.existsSync(target)) {
    if (!isInProject(target)) return null;
    return fs.statSync(target).isDirectory() ? searchFiles(`${escapePath(fromRoot) || '.'}/**`) : [target];
  }
  const glob = toGlob(fromRoot);
  if (/[{,]\/|\.\.[/,}]/.test(glob)) return null;
  return /[*?{]/.test(glob) ? searchFiles(glob) : [];
}

/** Null if there are too many files, or one is too large. */
function readTexts(files: string[]): string[] | null {
  if (files.length > MAX_FILE_COUNT || files.some((file) => fs.statSync(file).size > MAX_FILE_BYTES)) return null;
  return files.map((file) => readText(file) ?? '');
}

/** Whether any of `texts` contains `pattern`, literally or as a regex. Null if the regex is invalid or times out. */
function matchesPattern(texts: string[] | null, pattern: string, flags = 'm'): boolean | null {
  if (!texts) return null;
  if (texts.some((text) => text.includes(pattern))) return true;
  try {
    // Only a script can be given a timeout. `pattern` is passed as data, never as code.
    const context = { texts, regex: new RegExp(pattern, flags) };
    return vm.runInNewContext('texts.some((text) => regex.test(text))', context, {
      timeout: REGEX_TIMEOUT_MS,
    }) as boolean;
  } catch {
    return null;
  }
}

function checkPattern(claim: string, texts: string[] | null, pattern: string): Result {
  const isMatch = matchesPattern(texts, pattern);
  // An import that a formatter wrapped matches only across lines, and so may two things that are far apart.
  if (isMatch === null || (!isMatch && matchesPattern(texts, pattern, 'ms') !== false)) return claim;
  return { claim, holds: isMatch, detail: isMatch ? 'found' : 'not found', hint: true };
}

function isPathLike(name: string): boolean {
  return /^[^\s'"]+$/.test(name) && !/\(.*\)$|::/.test(name) && /\/|\.[a-z][a-z\d]{0,4}$/.test(name);
}

function checkArtifact(root: string, artifact: MustHaves['artifacts'][number]): Result[] {
  const { path: name, contains, minLines } = artifact;
  const files = findProjectFiles(root, name);
  const existsClaim = `${name} exists`;
  const formatContainsClaim = (pattern: string): string => `${name} contains ${pattern}`;
  const lengthClaim = `${name} has at least ${pluralize(minLines ?? 0, 'line')}`;
  if (!files || (!files.length && /\s/.test(name))) {
    return [existsClaim, ...contains.map(formatContainsClaim), ...(minLines ? [lengthClaim] : [])];
  }
  if (!files.length) return [{ claim: existsClaim, holds: false, detail: 'no such file' }];

  const texts = contains.length || minLines ? readTexts(files) : null;
  const results: Result[] = [
    { claim: existsClaim, holds: true, detail: pluralize(files.length, 'file') },
    ...contains.map((pattern) => checkPattern(formatContainsClaim(pattern), texts, pattern)),
  ];
  if (!minLines) return results;
  if (!texts) return [...results, lengthClaim];
  const lines = texts.reduce((sum, text) => sum + (text ? text.replace(/\n$/, '').split('\n').length : 0), 0);
  return [...results, { claim: lengthClaim, holds: lines >= minLines, detail: pluralize(lines, 'line'), hint: true }];
}

function checkKeyLink(root: string, { from, to, via, pattern }: MustHaves['keyLinks'][number]): Result {
  const claim = `${from} links to ${to}${via ? ` via ${via}` : ''}${pattern ? ` (pattern: ${pattern})` : ''}`;
  // Plans often put a function name or a comment after the path.
  const [source, target] = [from, to].map((end) => {
    const names = [end, end.split(/\s|:(?![\\/])|#/)[0]!];
    return names.map((name) => findProjectFiles(root, name)).find((files) => files?.length) ?? [];
  }) as [string[], string[]];
  if (!pattern) return claim;
  if (source.length) return checkPattern(claim, readTexts([...source, ...target]), pattern);
  const missing = from.includes('/') && isPathLike(from) && findProjectFiles(root, from);
  return missing ? { claim, holds: false, detail: `${from} does not exist` } : claim;
}

/** Decides the claims that a program can, and lists the rest for an agent. Reads nothing outside the project. */
export function checkMustHaves(
  projectDir: string,
  mustHaves: MustHaves,
): { checked: MustHaveCheck[]; forAgent: string[] } {
  const root = fs.realpathSync(projectDir);
  const results = [
    ...mustHaves.truths,
    ...mustHaves.artifacts.flatMap((artifact) => checkArtifact(root, artifact)),
    ...mustHaves.keyLinks.map((link) => checkKeyLink(root, link)),
  ];
  return {
    checked: results.filter((result) => typeof result !== 'string'),
    forAgent: results.filter((result) => typeof result === 'string'),
  };
}
