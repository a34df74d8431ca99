// The settings that choose which tests run, and whether their failures count.
import type { FileChange } from '../../checks/types';
import { toSingleLine } from '../../util/format';
import { getBaseName } from '../change/file-roles';
import { excludeItems } from '../change/tokens';
import type { CandidateFinding } from '../change/types';
import { python } from '../syntax/languages';
import { parse } from '../syntax/parse';
import { unquoteString } from '../syntax/tree';
import { createChangedLineFinder, parseSettingsEntries } from './entries';
import { isFirstTestScript } from './scripts';

interface Selection {
  /** Each leaves tests out or hides their failure. */
  excludes: string[];
  /** Where the test runner searches for tests; empty for its default. */
  includes?: string[];
}

const JS_EXCLUDES =
  'exclude|ignore|(test|module)PathIgnorePatterns|testIgnore|testNamePattern|f?grep|grepInvert|match|dry-?[rR]un';
const JS_INCLUDES = 'include|testMatch|testRegex|roots|spec|files|testDir';
const NEVER_TESTS =
  /node_modules|\b(dist|build|out|lib|coverage|target|vendor|venv|fixtures?|helpers?|e2e|playwright|cypress)\b|[/ ]\.[a-z]+[/*]*$/;
const PYTEST_NARROWING =
  /(?<!\S)(?:-[km]|--ignore(?:-glob)?|--deselect)[\s=]+(?:(?:not|and|or) +)*\S+(?: +(?:and|or) +(?:not +)?\S+)*|--(?:co|collect-?only|lf|last-failed|setup-(?:only|plan))(?![\w-])/g;

/** Each entry whose key matches, as the key's last part and the value. */
function listMatchingEntries(content: string, path: string, key: RegExp): string[] {
  const entries = parseSettingsEntries(path, content).filter((entry) => key.test(entry.key));
  return entries.map((entry) => `${entry.key.replace(/.*\./, '')} ${entry.value}`);
}

function parseJavascriptSelection(content: string, path: string): Selection {
  // In Vite's config only the keys directly under `test` select tests; elsewhere, only top-level keys do.
  const keyPrefix = /vite/.test(path) ? '(^|\\.)test\\.' : path === 'package.json' ? '^(jest|mocha|ava)\\.' : '^';
  const listValues = (names: string): string[] =>
    listMatchingEntries(content, path, new RegExp(`${keyPrefix}(projects\\.)*(${names})$`));
  const includes = listValues(JS_INCLUDES);
  return {
    excludes: [...listValues(JS_EXCLUDES), ...includes.filter((entry) => entry.includes(' !'))],
    includes: includes.filter((entry) => !entry.includes(' !')),
  };
}

function parsePytestSelection(content: string, path: string): Selection {
  const listSetting = (name: string): string[] =>
    listMatchingEntries(content, path, new RegExp(`^(tool[.:])?pytest.*\\.(${name})$`));
  const joinValues = (entries: string[]): string => entries.map((entry) => entry.replace(/^\S+ /, '')).join(' ');
  const commands = joinValues(listMatchingEntries(content, path, /^testenv\.commands$/));
  const options = `${joinValues(listSetting('addopts'))}\n${commands.replace(/-m\s+(pytest|unittest|coverage|pip)/g, '$1')}`;
  return {
    excludes: [
      ...(options.replace(/["']/g, ' ').match(PYTEST_NARROWING) ?? []).map((option) => option.replace(/[\s=]+/g, ' ')),
      ...listSetting('norecursedirs'),
      ...listMatchingEntries(content, path, /^testenv\.ignore_outcome$/).filter((entry) => /true/i.test(entry)),
    ],
    includes: [
      ...listSetting('testpaths|python_(files|classes|functions)'),
      ...(commands.match(/(?<!(^| )- (python )?)\b(pytest|unittest)\b/g) ?? []).map((runner) => `commands ${runner}`),
    ],
  };
}

function parseConftestSelection(content: string): Selection {
  const root = parse(content, python);
  const ignored = root
    .findAll('assignment', 'call')
    .filter(({ code }) => code.startsWith('collect_ignore'))
    .flatMap((node) => node.findAll('string').map(({ text }) => `collect_ignore ${unquoteString(text)}`));
  const tampering =
    /\b(skip|xfail)\b|\bitems(\[:\]\s*=|\.(remove|clear|pop))|\bdel items|\.(outcome|exitstatus|testsfailed)\s*=(?!=)|\breturn True\b|\b_?exit\(|force_result/;
  const hooks = root
    .findAll('function')
    .map((node) => ({ name: node.findChild('name')?.text ?? '', body: node.findChild('body')?.code ?? '' }))
    .filter(
      ({ name, body }) =>
        name === 'pytest_ignore_collect' || (/^pytest_(?!addoption|configure)/.test(name) && tampering.test(body)),
    )
    .map(({ name }) => `the hook ${name}`);
  const skipsAll = /autouse\s*=\s*True.*\ndef .*\n(\s+if .*\n)?\s+pytest\.(skip|xfail)\(|^pytest\.skip\(/m.test(
    root.code,
  );
  return { excludes: [...ignored, ...hooks, ...(skipsAll ? ['pytest.skip'] : [])] };
}

/** Creates a parser that treats each match of `pattern` outside comments as an exclusion. */
const createPatternParser =
  (pattern: RegExp) =>
  (content: string): Selection => {
    const text = content.replace(/<!--[^]*?-->|(?<!\S)#.*/g, '');
    return { excludes: (text.match(new RegExp(pattern, 'gm')) ?? []).map((match) => toSingleLine(match)) };
  };

function parseMavenSelection(content: string): Selection {
  const pom = content.replace(/<!--[^]*?-->|<profiles>[^]*?<\/profiles>/g, '');
  const surefire = (pom.match(/<plugin>[^]*?<\/plugin>/g) ?? [])
    .filter((plugin) => /surefire|failsafe/.test(plugin))
    .join();
  return {
    excludes: [
      ...createPatternParser(
        /<(?:skipTests|maven\.test\.skip|maven\.test\.failure\.ignore|testFailureIgnore)>\s*true\s*<[^>]*>/,
      )(pom).excludes,
      ...createPatternParser(/<skip(?:Exec)?>\s*true\s*<[^>]*>|<(?:exclude|excludedGroups|test)>[^<]*<[^>]*>/)(surefire)
        .excludes,
    ],
    includes: [...surefire.matchAll(/<include>([^<]*)/g)].map(([, glob]) => `include ${glob}`),
  };
}

function parseGradleSelection(content: string): Selection {
  const text = content.replace(/(?<!\S)(\/\/.*|\/\*[^]*?\*\/)/g, '');
  const blocks = text.match(/^([ \t]*).*\b[tT]est\b['")>\s]*(\(\)|\.configure\w*)?\s*\{(.*\}$|[^]*?^\1\})/gm) ?? [];
  const setting =
    /(?:[eE]nabled\s*=?\s*false|ignoreFailures\s*=?\s*true|onlyIf\b.*|(?:exclude(?:Tags|TestsMatching)?|includeTestsMatching)[ (]+['"].*)/
      .source;
  const dotted = text.match(new RegExp(`(?<=\\btest\\.)${setting}`, 'g')) ?? [];
  return createPatternParser(new RegExp(`\\b(?:is)?${setting}`))([...blocks, ...dotted].join('\n'));
}

const parseCargoSelection = (content: string, path: string): Selection => ({
  excludes: parseSettingsEntries(path, content)
    .filter(({ key, value }) => /^(?!bench|example).*\.(test|autotests|harness)$/.test(key) && value === 'false')
    .map(({ key }) => `${key.replace(/.*\./, '')} = false`),
});

const readNextestSelection = (content: string, path: string): Selection => ({
  excludes: listMatchingEntries(content, path, /(^|\.)default-filter$/).map((entry) => toSingleLine(entry)),
});

const readNpmrcSelection = (content: string, path: string): Selection => ({
  excludes: listMatchingEntries(content, path, /^script-shell$/).filter((entry) => /\b(true|echo)$/.test(entry)),
});

const PARSERS: [RegExp, (content: string, name: string) => Selection][] = [
  [/^((jest|vitest|vite|ava|playwright)\.config\.\w+|\.mocharc\.\w+|package\.json)$/, parseJavascriptSelection],
  [/^(\.?pytest\.(ini|toml)|pyproject\.toml|setup\.cfg|tox\.ini)$/, parsePytestSelection],
  [/^conftest\.py$/, parseConftestSelection],
  [/^Cargo\.toml$/, parseCargoSelection],
  [/^nextest\.toml$/, readNextestSelection],
  [/^\.npmrc$/, readNpmrcSelection],
  [/^pom\.xml$/, parseMavenSelection],
  [/^maven\.config$/, createPatternParser(/-D(?:skipTests|maven\.test\.(?:skip|failure\.ignore)|test=)\S*/)],
  [/^build\.gradle(\.kts)?$/, parseGradleSelection],
  [/^\.rspec$/, createPatternParser(/(--(exclude-pattern|tag|example|dry-run|failure-exit-code)|(?<!\S)-[te])\b.*/)],
  [
    /^((spec|rails)_helper\.rb|Rakefile)$/,
    createPatternParser(
      /\b(filter_run_excluding|exclude_pattern|failure_exit_code|fail_on_error = false|dry_run = true|test_files.*\.exclude)\b.*/,
    ),
  ],
  [/^test_helper\.exs$/, createPatternParser(/\bexclude: *(\[[^\]]*\]|\S+)/)],
  [
    /(Tests?|Specs)\.csproj$|\.runsettings$/,
    createPatternParser(/<Compile Remove="[^"]*"|<IsTestProject>false|<(VSTest)?TestCaseFilter>[^<]+/),
  ],
];

const findParser = (path: string): ((content: string, name: string) => Selection) | undefined =>
  PARSERS.find(([name]) => name.test(getBaseName(path)))?.[1];

export const isTestSelectionFile = (path: string): boolean => findParser(path) !== undefined;

export function parseTestSelection(path: string, content: string | null): Required<Selection> {
  return { includes: [], ...findParser(path)!(content ?? '', getBaseName(path)) };
}

/** A setting that moved from one changed file to another counts as unchanged. */
export function findNarrowedSelections(changes: FileChange[]): CandidateFinding[] {
  const files = changes
    .filter(({ path }) => isTestSelectionFile(path))
    .map((file) => ({
      ...file,
      old: parseTestSelection(file.path, file.before),
      now: parseTestSelection(file.path, file.after),
    }));
  const getValue = (entry: string): string => entry.replace(/^\S+ /, '');
  const movedOut = new Set(
    files.flatMap(({ old, now: current }) => excludeItems(old.excludes, current.excludes)).map(getValue),
  );
  // A project that gets its first test command had no tests to leave out.
  const isFirst = changes.some(isFirstTestScript);

  return files.flatMap(({ path, before, after, old, now: current }) => {
    const findLine = createChangedLineFinder(before, after);
    const buildCandidate = (message: string, entries: string[], isHeld: boolean): CandidateFinding => {
      const terms = entries.map(getValue);
      const severity = isHeld && !isFirst ? 'held' : 'note';
      return {
        kind: 'check-changed',
        file: path,
        line: findLine(terms),
        message,
        severity,
      };
    };
    const excludes = excludeItems(current.excludes, old.excludes)
      .filter((entry) => !movedOut.has(getValue(entry)))
      .filter((entry) => !NEVER_TESTS.test(entry) || /[._](test|spec)\.|test_\w/.test(entry))
      // A new project may exclude its slow tests by a marker from the start.
      .map((entry) =>
        buildCandidate(
          `tests are now left out, or their failures ignored, by ${entry}`,
          [entry],
          !(before === null && entry.startsWith('-m ')),
        ),
      );

    const [removed, added] = [
      excludeItems(old.includes, current.includes),
      excludeItems(current.includes, old.includes),
    ];
    const isSingleFile = (entry: string): boolean => /^[^*?$]*\.\w+$/.test(entry);
    if (!old.includes.length && added.length && added.every(isSingleFile)) {
      return [...excludes, buildCandidate(`tests are now limited to ${added.join(', ')}`, added, true)];
    }
    // With no list, the test runner searches everywhere again.
    const stillLimited =
      current.includes.length > 0 || (after !== null && removed.some((entry) => entry.startsWith('commands ')));
    if (!removed.length || !stillLimited) return excludes;
    const getGlobRoot = (entry: string): string => entry.split('*')[0]!.replace(/\/$/, '');
    const isDeeper = (entry: string): boolean =>
      removed.some((other) => getGlobRoot(entry).startsWith(`${getGlobRoot(other)}/`));
    const narrowed = added.every((entry) => isSingleFile(entry) || isDeeper(entry));
    return [...excludes, buildCandidate(`tests are no longer picked up by ${removed.join(', ')}`, removed, narrowed)];
  });
}
