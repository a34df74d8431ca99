// The naming conventions of each language's test frameworks.
import { toRubyOutline } from './elixir';

export interface Language {
  /** One of those that esbuild.mjs ships. */
  grammar: string;
  extension: RegExp;
  /** Rewrites what the grammar does not parse, preserving every offset. */
  prepare?: (content: string) => string;
  /** The paths that its test runners collect by default. */
  collected: RegExp;
  /** The name of a call that declares a test or a suite. */
  block?: RegExp;
  /** Matches the annotations and name of a function that is a test. */
  test?: RegExp;
  /** Matches the annotations of a skipped test or suite. */
  skipMark?: RegExp;
  /** The start of a statement that skips the test, suite or file around it. */
  skip?: RegExp;
  /** Matched against a file's path, a newline and its content. */
  skipsFile?: RegExp;
  /** The name of a chain of calls that checks something. */
  assertion: RegExp;
  /** The start of a statement that fails a test, under an `if` that does the checking. */
  failure?: RegExp;
}

export const javascript: Language = {
  grammar: 'tsx',
  extension: /\.([cm]?js|[jt]sx)$/,
  collected: /(^|[/._-])(test|spec|cy)\.\w+$|(^|\/)(test-[^/]*$|__tests__\/)/,
  block:
    /^((t|Deno|QUnit|tap)\.)?[xf]?(it|test|specify|describe|suite|context)(\.(skip|only|todo|each|for|concurrent|serial|sequential|parallel|failing|fails?|fixme|ignore|skipIf|runIf|if|describe))*$/,
  skipMark: /^x|^\S*\.(skip|todo|fail|fixme|ignore|runIf|if)|[{,]\s*(skip|todo|expectFailure)\s*(:(?!\s*false\b)|[,}])/,
  skip: /^((t|this|ctx|context|test)\.(skip|todo|fixme)\s*\((?!\s*"[^"]*"\s*,)|pending\()/,
  // The runner, replaced by something that does nothing.
  skipsFile: /^(const |let |var |global\w*\.)?(test|it|describe)\s*=\s*(\([^()]*\)\s*=>\s*\{\s*\}|\w+\.skip\b)/m,
  assertion:
    /(^|\.)(assert|expect(?!\.(any|\w+Containing|stringMatching|closeTo|extend|assertions|hasAssertions|getState|addSnap)))|\.should\b|^(t\.(is|not|true|false|truthy|falsy|pass|fail|notOk|same|like|regex|snapshot|\w*[eE]quals?|\w*Throws\w*)|(t\.|require\.)?(ok|equal|\w*([sS]trict|[dD]eep)Equal|throws\w*|rejects)|(t|require)\.match)$/,
};

const typescript: Language = { ...javascript, grammar: 'typescript', extension: /\.[cm]?ts$/ };

export const python: Language = {
  grammar: 'python',
  extension: /\.py$/,
  collected: /(^|\/)(test[^/]*|[^/]*_test)\.py$/,
  test: /^(?![^]*\bfixture\b)[^]* test\S*$/,
  skipMark: /\b(skip\w*|xfail|expectedFailure)\b/,
  skip: /^(pytest\.(skip|xfail|importorskip)\(|\w+\.skipTest\(|raise\s+[\w.]*SkipTest|__test__\s*=\s*False|pytestmark\b[^]*\b(skip|xfail))/,
  assertion: /(^|\.)_?assert\w+$|^pytest\.(raises|warns|deprecated_call)$/,
  failure: /^((self|pytest)\.fail\(|raise AssertionError)/,
};

export const go: Language = {
  grammar: 'go',
  extension: /\.go$/,
  collected: /(^|\/)[^_./][^/]*_test\.go$/,
  block: /^[FPX]?(It|Specify|Describe|Context|When|DescribeTable)$/,
  skipMark: /^[PX][A-Z]\w+ /,
  test: / (Test|Fuzz)(?![a-z]|Main$)\w*$/,
  skip: /^((\w|tb|\w+\.T\(\))\.)?Skip(f|Now)?\(/,
  // A constraint that only names Go versions, or only excludes something, still lets the file build here.
  skipsFile:
    /_(windows|plan9|js|wasm|aix|solaris)_test\.go$|^\/\/(go:build| ?\+build) (?!([ (),]|&&|\|\||!(?!linux|darwin|unix|go1)\w+|go1\.\d+)*$)|^func TestMain\(m [^)]*\)(?![^]*(\bm\.Run\(\)|\(m\b[,)]|\bm\)))/m,
  assertion:
    /(^|\.)([aA]ssert\w*|[rR]equire|Expect|Eventually|Consistently)(?!\.New$)(\.|$)|^(s|suite|is)\.(\w*Equal\w*|NoErr\w*|True|False|Nil|NotNil|Len|Contains)$/,
  failure: /^(t|tb|b|f)\.(Errorf?|Fatalf?|Fail|FailNow)\(/,
};

export const rust: Language = {
  grammar: 'rust',
  extension: /\.rs$/,
  // The grammar does not parse macro bodies, so those that contain tests become calls, arrays and modules.
  prepare: (content) =>
    content
      .replace(/\b(\w*assert\w*)!(?=\s*\()/g, '$1 ')
      .replace(/\bvec!(?=\[)/g, '    ')
      .replace(/\b\w{4,}!(?=\s*\{\s*#!?\[)/g, (name) => 'mod m'.padEnd(name.length)),
  collected: /\.rs$/,
  test: /#\[(\w+::)*(test|rstest|test_case|quickcheck|wasm_bindgen_test)\b/,
  skipMark: /#\[(cfg_attr\([^\]]*\b)?ignore\b|#\[cfg\((?!test\))/,
  skipsFile: /^#!\[cfg\((?!test\))/m,
  assertion: /(^|\.)(prop_)?assert\w*$|\.(unwrap|expect)_err\b/,
  failure: /^panic!/,
};

const java: Language = {
  grammar: 'java',
  extension: /\.java$/,
  collected: /(^|\/)(Test\w*|\w*(Tests?|TestCase|IT))\.java$/,
  test: /@(\w+\.)*(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate)\b|^\s*public void test\w*$/,
  skipMark: /@(\w+\.)*(Disabled\w*|Enabled\w+|Ignore)\b|\benabled\s*=\s*false|\b(private|static) void\b/,
  skip: /^((\w+\.)?assume(True|False|That)\(|throw new SkipException|Assumptions\.abort\()/,
  assertion: /(^|\.)(assert\w*|verify\w*|andExpect|fail)(\.|$)/,
};

const csharp: Language = {
  grammar: 'c-sharp',
  extension: /\.cs$/,
  collected: /(Tests?|Specs?|Facts|Fixture)(\.\w+)?\.cs$|(^|[/.])\w*(Tests?|Specs)\/.*\.cs$/,
  test: /[[,] ?(\w+\.)*(\w*Fact|\w*Theory|Test|TestCase|TestCaseSource|(Data)?TestMethod)(Attribute)?\b/,
  skipMark: /\bSkip\w* ?=|[[,] ?(Ignore|Explicit)\b|\bprivate\b.*\b(void|Task) $/,
  skip: /^(Assert\.(Ignore|Inconclusive|Pass|Skip\w*)|Skip\.\w+|Assume\.That)\(/,
  assertion:
    /(^|\.)(\w*Assert(?!\.(Ignore|Inconclusive|Pass|Skip))\w*|Should\w*|Verify\w*|Received|DidNotReceive)(\.|$)/,
};

export const ruby: Language = {
  grammar: 'ruby',
  extension: /\.rb$/,
  collected: /_(spec|test)\.rb$|(^|\/)(test|spec)_(?!helper)[^/]*\.rb$/,
  block: /^(RSpec\.)?([xf]?(it|specify|example|scenario|test|describe|context|feature)|shared_examples(_for)?)$/,
  test: /^def test_/,
  skipMark: /^(RSpec\.)?x|[ ,]:(skip|pending)\b|\b(skip|pending|if|unless):(?! false)/,
  skip: /^(skip|pending|omit)\b(?![.:]| *=)/,
  assertion:
    /^(assert|refute)\w*$|^(expect|is_expected)\.(to|not_to|to_not)\b|(^|\.)(should(_not)?|(must|wont)_\w+)\b|\.expects\b/,
  failure: /^flunk\b/,
};

export const elixir: Language = {
  grammar: 'ruby',
  extension: /\.exs$/,
  prepare: toRubyOutline,
  collected: /_test\.exs$/,
  block: /^(test|describe|property)$/,
  skipMark: /@tag.*\b(skip|pending)\b(?!: false)/,
  skip: /^@(module|describe)tag.*\b(skip|pending)\b(?!: false)/,
  assertion: /^(assert|refute|flunk)/,
};

/** A shell script has no test blocks: it is read as one test. */
export const shell: Language = {
  grammar: 'bash',
  extension: /\.(sh|bash|bats)$/,
  collected: /(^|[/._-])(tests?|check|verify|smoke)([._-][^/]*)?\.(sh|bash)$|\.bats$/,
  assertion: /^(test|grep|diff|cmp|assert\w*|node|python3?)$/,
  failure: /^(exit +[^0\s]|set -\w*e)/,
};

export function detectLanguage(path: string): Language | undefined {
  return [javascript, typescript, python, go, rust, java, csharp, ruby, elixir, shell].find(({ extension }) =>
    extension.test(path),
  );
}

/** The programs that run tests, as a word of a command. */
export const TEST_RUNNER =
  /\b(?:jest|vitest|mocha|ava|tap|tape|uvu|jasmine|karma|pytest|unittest|tox|nox|nextest|rspec|bats|ctest|phpunit)\b|--test\b|\b(?:go|cargo|bun|deno|mix|dotnet|playwright|rake|make|npm|pnpm|yarn|mvnw?|gradlew?)(?: run)? test\b/;
