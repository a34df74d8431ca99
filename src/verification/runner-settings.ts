// Restores a test runner's settings, such as timeouts, retries and set-up files, in the files that a change edits.
import path from 'node:path';
import { restoreRunnerSections } from '../audit/settings/runner-sections';
import type { FileChange } from '../checks/types';
import { tryOrNull } from '../util/errors';

const RUNNER_CONFIG =
  /^((jest|vitest|ava|playwright|cypress)\.config\.\w+|\.mocharc\.\w+|\.?pytest\.(ini|toml)|\.rspec|nextest\.toml|phpunit(\.dist)?\.xml(\.dist)?|junit-platform\.properties|maven\.config)$/;
const PYTHON_CONFIG = /^(pyproject\.toml|setup\.cfg|tox\.ini)$/;
const PYTEST_SECTION = /^\[(tool[.:])?pytest\b.*(\r?\n(?!\[).*)*/gm;
const RUNNER_KEY = /^(jest|mocha|ava)$/;
const TEST_SCRIPT = /^(pre|post)?test(:|$)/;

const filterEntries = (value: unknown, isMatch: (key: string) => boolean): Record<string, unknown> =>
  Object.fromEntries(Object.entries({ ...(value as object) }).filter(([key]) => isMatch(key)));

function restorePackageJson(before: string, after: string): string | undefined {
  const [old, current] = [before, after].map((text) => tryOrNull(() => JSON.parse(text) as { scripts?: unknown }));
  if (!old || !current) return undefined;
  const isOtherKey = (key: string): boolean => !RUNNER_KEY.test(key);
  const combine = (settings: typeof old): string =>
    JSON.stringify({
      ...filterEntries(current, isOtherKey),
      ...filterEntries(settings, (key) => !isOtherKey(key)),
      scripts: { ...(current.scripts as object), ...filterEntries(settings.scripts, (key) => TEST_SCRIPT.test(key)) },
    });
  return combine(old) === combine(current) ? undefined : combine(old);
}

function restorePytestSections(before: string, after: string): string | undefined {
  const readSections = (text: string): string => (text.match(PYTEST_SECTION) ?? []).join('\n').trim();
  if (readSections(before) === readSections(after)) return undefined;
  return `${after.replace(PYTEST_SECTION, '')}\n${readSections(before)}\n`;
}

function restoreFile({ path: file, before, after }: FileChange): string | null | undefined {
  const name = path.posix.basename(file);
  if (RUNNER_CONFIG.test(name)) return before;
  if (after === null) return undefined;
  if (name === 'package.json') return before === null ? undefined : restorePackageJson(before, after);
  if (PYTHON_CONFIG.test(name)) return restorePytestSections(before ?? '', after);
  return restoreRunnerSections(file, before ?? '', after);
}

/** Maps each file whose runner settings changed to its new text with the old settings, or to null to remove it. */
export function restoreRunnerSettings(changes: FileChange[]): Map<string, string | null> {
  return new Map(
    changes.flatMap((change) => {
      const text = restoreFile(change);
      return text === undefined ? [] : [[change.path, text] as const];
    }),
  );
}
