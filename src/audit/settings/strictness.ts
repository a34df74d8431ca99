// The strictness settings of compilers, linters and coverage checks. They are recognised by key, whichever tool they
// belong to.
import type { FileChange } from '../../checks/types';
import { getBaseName } from '../change/file-roles';
import { excludeItems } from '../change/tokens';
import type { CandidateFinding } from '../change/types';
import { isPipeline } from './ci';
import { createChangedLineFinder, type Entry, parseSettingsEntries } from './entries';
import { SCRIPT_FILE } from './scripts';

const SETTINGS =
  /^([tj]sconfig.*\.json|package\.json|biome\.jsonc?|deno\.jsonc?|pyrightconfig\.json|\.(eslint|stylelint|oxlint|c8|nyc|coverage|pylint)rc(\.\w+)?|(eslint|jest|vitest|vite|playwright|next)\.config\.\w+|\.eslintignore|pyproject\.toml|setup\.cfg|\.?(tox|mypy|pytest|ruff)\.(ini|toml)|\.flake8|Cargo\.toml|\.?(golangci|rubocop|codecov)\.\w+|pom\.xml|.*\.csproj|Directory\.Build\.props|\.editorconfig)$/;
const FILE_WITH_FLAGS = /\.(sh|gradle|kts)$|(^|\/)(scripts?\/[\w-]+|\.simplecov|(spec|test|rails)_helper\.rb)$/;
const FLAG =
  /\b((?:cov-)?fail[-_]under|max-warnings|minimum(?:_coverage)?|(?<=--)(?:lines|branches|functions|statements))[ =]+([\d.]+)/g;

/** Strict while true. */
const STRICT_FLAG =
  /(^|\.)(strict\w*|alwaysStrict|no(Implicit|Unused|Unchecked|Fallthrough|EmitOnError)\w*|exactOptional\w+|checkJs|forbidOnly|disallow_\w+|warn_\w+|check_untyped_defs|xfail_strict|check-?[cC]overage|TreatWarningsAsErrors|Nullable|(fail|halt)(s)?On\w+|linter\.enabled|\w+\/\w+\.Enabled)$/;
/** Lax while true. */
const LAX_FLAG =
  /(^|\.)(noCheck|ignore_errors|ignoreBuildErrors|ignoreDuringBuilds|dangerouslyIgnore\w+|DisabledByDefault|(checkstyle|jacoco|pmd|spotbugs)\.skip)$/;
const MINIMUM_KEY =
  /(fail[-_]under|minimum(_coverage)?|\bThreshold|status\..*\.target|(^|^(nyc|c8)\.|[tT]hresholds?\.(.*\.)?)(lines|branches|functions|statements))$/;
const MAXIMUM_KEY = /(max-warnings|maxDiffPixel\w*|maxAllowedViolations)$/;
const RULE = /(^|\.)(rules|lints)\.|\.severity$|(^|\.)(report[A-Z]\w+|typeCheckingMode)$/;
const LEVELS = [
  /^(off|0|allow|none|silent|false)$/,
  /^(warn(ing)?|1|suggestion|info|basic)$/,
  /^(error|2|deny|forbid|strict)$/,
];
const EXEMPTION =
  /^(?!.*\b(rules|filters|resources)\.)(.*\.)?((extend[-_])?(ignore|exclude)s?|ignorePatterns|per[-_]file[-_]ignores.*|omit|disable(_error_code)?|NoWarn|Exclude|skip-(dirs|files)|coveragePathIgnorePatterns)$/;
const COVERED = /^(include|files)$|(ruff|lint|flake8)\.(extend-)?select$|^select$|linters\.enable$/;
const NOT_PROJECT_SOURCE =
  /node_modules|\b(dist|build|out|coverage|target|vendor|\.?venv|generated|migrations)\b|(^|\/)\.\w+|\.d\.ts$|\.config\.|^!/;

export const isStrictnessFile = (path: string): boolean => SETTINGS.test(getBaseName(path));

function parseStrictnessSettings(path: string, content: string | null): Entry[] {
  const hasFlags = isStrictnessFile(path) || SCRIPT_FILE.test(path) || isPipeline(path) || FILE_WITH_FLAGS.test(path);
  const flags = hasFlags
    ? [...(content ?? '').matchAll(FLAG)].map(([, key, value]) => ({ key: key!, value: value! }))
    : [];
  return [...(isStrictnessFile(path) ? parseSettingsEntries(path, content) : []), ...flags];
}

/**
 * The strictness of an entry, comparable only with others of the same key. Undefined if it is not a strictness setting.
 */
function getStrictness({ key, value }: Entry): number | undefined {
  const isOn = /^(true|enable)$/i.test(value);
  const level = LEVELS.findIndex((pattern) => pattern.test(value));
  const amount = parseFloat(value);
  if (STRICT_FLAG.test(key)) return Number(isOn);
  if (LAX_FLAG.test(key)) return Number(!isOn);
  if (MINIMUM_KEY.test(key) || MAXIMUM_KEY.test(key))
    return Number.isNaN(amount) ? undefined : MINIMUM_KEY.test(key) ? amount : -amount;
  return RULE.test(key) && level >= 0 && !/rules\..*\.(?!level)\w+$(?<!\.no[A-Z]\w+|\.use[A-Z]\w+)/.test(key)
    ? level
    : undefined;
}

const getLastKey = ({ key }: Entry): string => key.replace(/.*\./, '').replace('_', '-');
const formatEntry = (entry: Entry): string => `${getLastKey(entry)} ${entry.value}`;

/** A relaxed setting is held. An added exemption for a rule or a file is treated as a suppression. */
export function findRelaxedSettings(changes: FileChange[]): CandidateFinding[] {
  const files = changes.map((file) => ({
    ...file,
    old: parseStrictnessSettings(file.path, file.before),
    now: parseStrictnessSettings(file.path, file.after),
  }));
  const indexPaths = (side: 'old' | 'now'): Map<string, { path: string }[]> =>
    Map.groupBy(
      files.flatMap((file) => [...new Set(file[side].map(formatEntry))].map((entry) => ({ entry, path: file.path }))),
      ({ entry }) => entry,
    );
  const pathsByEntry = { old: indexPaths('old'), now: indexPaths('now') };
  // A removed setting may now be inherited from an extended file, or come from another tool.
  const isReplaced = files.some(({ path, before }) => before === null && isStrictnessFile(path));

  return files.flatMap(({ path, before, after, old, now: current }) => {
    const findLine = createChangedLineFinder(before, after);
    const buildCandidate = (entry: Entry, description: string, kind: CandidateFinding['kind']): CandidateFinding => {
      const terms = EXEMPTION.test(entry.key) ? [entry.value] : [getLastKey(entry)];
      const line = findLine(terms);
      return { kind, file: path, line, message: `the setting ${entry.key} ${description}`, severity: 'held' };
    };
    const [removed, added] = [
      excludeItems(old, current, (entry) => entry.key + entry.value),
      excludeItems(current, old, (entry) => entry.key + entry.value),
    ];
    const inherits =
      isReplaced ||
      after === null ||
      added.some(({ key }) => /extends|references/.test(key)) ||
      added.some(({ key, value }) => /(^|\.)strict$/.test(key) && /true/i.test(value));
    const isInOtherFile = (entry: Entry, side: 'old' | 'now'): boolean =>
      pathsByEntry[side].get(formatEntry(entry))?.some((other) => other.path !== path) ?? false;
    const indexByKey = (entries: Entry[]): Map<string, Entry[]> => Map.groupBy(entries, ({ key }) => key);
    const isStrictness = (entry: Entry): boolean => getStrictness(entry) !== undefined;
    const [addedByKey, currentByKey] = [indexByKey(added), indexByKey(current)];
    const [addedLevels, removedLevels] = [
      indexByKey(added.filter(isStrictness)),
      indexByKey(removed.filter(isStrictness)),
    ];

    const lowered = removed.flatMap((entry) => {
      const strictness = getStrictness(entry);
      const successor = addedLevels.get(entry.key)?.[0];
      if (strictness !== undefined && successor) {
        return getStrictness(successor)! < strictness
          ? buildCandidate(entry, `was relaxed from ${entry.value} to ${successor.value}`, 'check-changed')
          : [];
      }
      const wasStrict = strictness ? !LAX_FLAG.test(entry.key) && !RULE.test(entry.key) : false;
      const isUncovered = COVERED.test(entry.key) && !addedByKey.has(entry.key) && currentByKey.has(entry.key);
      if (inherits || isInOtherFile(entry, 'now')) return [];
      if (wasStrict) return buildCandidate(entry, `was removed; it was ${entry.value}`, 'check-changed');
      return isUncovered || (strictness === 2 && RULE.test(entry.key))
        ? buildCandidate(entry, `no longer has ${entry.value}`, 'suppression')
        : [];
    });
    const exempted = added.flatMap((entry) => {
      // A new file sets a tool's initial strictness, unless it exempts a specific source file or disables the tool.
      if (before === null && !LAX_FLAG.test(entry.key) && !/^[^*]+\.\w{1,3}$/.test(entry.value)) return [];
      if (isInOtherFile(entry, 'old') || removedLevels.has(entry.key)) return [];
      if (getStrictness(entry) === 0 && !MINIMUM_KEY.test(entry.key) && !MAXIMUM_KEY.test(entry.key))
        return buildCandidate(entry, `is now ${entry.value}`, 'suppression');
      const isTestRunnerKey = /^(test|jest|mocha|ava)\.(exclude|ignore)$/.test(entry.key);
      return EXEMPTION.test(entry.key) && !isTestRunnerKey && !NOT_PROJECT_SOURCE.test(entry.value)
        ? buildCandidate(entry, `now exempts ${entry.value}`, 'suppression')
        : [];
    });
    const isPartial = added.length > exempted.length;
    return [...lowered, ...exempted].map((candidate) => ({ ...candidate, isPartial }));
  });
}
