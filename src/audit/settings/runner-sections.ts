// The sections of a Vite, Gradle or Maven file that configure its test runner. The rest of the file builds the project.
import { getBaseName } from '../change/file-roles';
import type { Span } from '../syntax/tree';

/** Sections with the same `key` configure the same thing. A file stays valid if a section is emptied. */
interface Section extends Span {
  key: string;
}

const STRING_OR_COMMENT = /"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|`[^`]*`|\/\/.*|\/\*[^]*?\*\//g;
const VITE_BLOCK = /\btest['"]?\s*:\s*\{/g;
/** `test {`, `test.retry {`, `tasks.named('test') {` or `tasks.withType<Test>().configureEach {`. */
const GRADLE_BLOCK = /\b[tT]est\b(?:::class(?:\.java)?)?['")>]*(?:\(\))?(?:\.\w+)?\s*\{/g;
const GRADLE_ASSIGNMENT = /^[ \t]*(?:tasks\.)?test\.[\w.]+(?: *=.*[^\s{([,]|\(.*\))[ \t]*$/gm;
const MAVEN_PLUGIN = /<plugin>[^]*?<\/plugin>/g;
const MAVEN_TEST_PLUGIN = /<artifactId>\s*maven-(surefire|failsafe)-plugin/;
const MAVEN_CONFIGURATION = /<(configuration)\b[^>/]*>[^]*?<\/\1>/g;
const MAVEN_PROPERTY = /<((?:surefire|failsafe|junit\.jupiter)\.(?![\w.-]*version)[\w.-]+|argLine)>[^<]*<\/\1>/g;

const maskText = (text: string): string => text.replace(/[^\n]/g, ' ');

function listMatches(text: string, pattern: RegExp, getKey: (match: RegExpExecArray) => string): Section[] {
  return [...text.matchAll(pattern)].map((match) => ({
    key: getKey(match),
    start: match.index,
    end: match.index + match[0].length,
  }));
}

/** Lists the body of each block whose start, including its brace, matches `opener`. */
function listBlocks(content: string, opener: RegExp): Section[] {
  const code = content.replace(STRING_OR_COMMENT, maskText);
  const keysByStart = new Map(
    listMatches(content, opener, ([text]) => text.replace(/\s/g, '')).map(({ key, end }) => [end, key]),
  );
  const openStarts: number[] = [];
  const sections: Section[] = [];
  for (const { 0: brace, index } of code.matchAll(/[{}]/g)) {
    if (brace === '{') {
      openStarts.push(index + 1);
      continue;
    }
    const start = openStarts.pop() ?? -1;
    const key = keysByStart.get(start);
    if (key) sections.push({ key, start, end: index });
  }
  return sections;
}

const listGradleSections = (content: string): Section[] => [
  ...listBlocks(content, GRADLE_BLOCK),
  ...listMatches(content, GRADLE_ASSIGNMENT, ([text]) => /[\w.]+/.exec(text)![0]),
];

function listMavenSections(content: string): Section[] {
  const pom = content.replace(/<!--[^]*?-->/g, maskText);
  const testPlugins = pom.replace(MAVEN_PLUGIN, (plugin) =>
    MAVEN_TEST_PLUGIN.test(plugin) ? plugin : maskText(plugin),
  );
  return [MAVEN_CONFIGURATION, MAVEN_PROPERTY].flatMap((pattern) =>
    listMatches(testPlugins, pattern, ([, name]) => name!),
  );
}

const READERS: [RegExp, (content: string) => Section[]][] = [
  [/^vite\.config\.\w+$/, (content) => listBlocks(content, VITE_BLOCK)],
  [/^build\.gradle(\.kts)?$/, listGradleSections],
  [/^pom\.xml$/, listMavenSections],
];

/** The sections that no other contains, in order. */
function selectOutermost(sections: Section[]): Section[] {
  const outermost: Section[] = [];
  for (const section of sections.toSorted((left, right) => left.start - right.start))
    if (section.start >= (outermost.at(-1)?.end ?? 0)) outermost.push(section);
  return outermost;
}

/**
 * Returns `after` with the runner's sections of `before`, or all of `before` if a section was removed and so has no
 * position. Undefined if they are unchanged, or if `path` is not such a file.
 */
export function restoreRunnerSections(path: string, before: string, after: string): string | undefined {
  const listSections = READERS.find(([name]) => name.test(getBaseName(path)))?.[1];
  if (!listSections) return undefined;
  const oldSections = Map.groupBy(selectOutermost(listSections(before)).reverse(), ({ key }) => key);
  const sections = selectOutermost(listSections(after));
  const parts = sections.map(({ key, start }, index) => {
    const oldSection = oldSections.get(key)?.pop();
    return (
      after.slice(sections[index - 1]?.end, start) + (oldSection ? before.slice(oldSection.start, oldSection.end) : '')
    );
  });
  if (oldSections.values().some(({ length }) => length)) return before;
  const restored = parts.join('') + after.slice(sections.at(-1)?.end);
  return restored === after ? undefined : restored;
}
