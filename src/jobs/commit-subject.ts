import { stripTaskNumber } from '../plans/model/normalize-text';
import { toSingleLine } from '../util/format';
import { isPlanning } from '../worktrees/overlay-paths';

const TEST_FILE = /(^|\/)(tests?|spec|__tests__)\/|[._-](test|spec)\.\w+$|(^|\/)test_[^/]*$/;
const TYPE_BY_VERB: [RegExp, string][] = [
  [/^(fix|correct|repair)\b/i, 'fix'],
  [/^(refactor|rename|extract|split|move|simplify)\b/i, 'refactor'],
  [/^(install|upgrade|bump|configure)\b/i, 'chore'],
];

function inferCommitType(name: string, files: string[]): string {
  const sourceFiles = files.filter((file) => !isPlanning(file) && !file.endsWith('.md'));
  if (!sourceFiles.length) return files.length ? 'docs' : 'chore';
  if (sourceFiles.every((file) => TEST_FILE.test(file))) return 'test';
  return TYPE_BY_VERB.find(([verb]) => verb.test(name))?.[1] ?? 'feat';
}

/** `type(02-01): task name`, with the type read from the files and the name's first word. */
export function formatCommitSubject(scope: string, taskName: string, files: string[]): string {
  const name = stripTaskNumber(taskName);
  return toSingleLine(`${inferCommitType(name, files)}(${scope}): ${name}`, 100);
}
