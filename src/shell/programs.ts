// Which programs a command starts, looking through launchers that only start another program.
import type { Statement, SyntaxNode } from 'unbash';
import { splitWords } from '../util/format';
import { listShellNodes, parseLines } from './syntax';

export interface Call {
  /** The program's name without directory or `.exe`. Empty for a command that only assigns. */
  program: string;
  /** Without their quotes. */
  args: string[];
  /** All that precedes the arguments: variables, launchers with their options, and the program as written. */
  lead: string[];
}

export const buildWordPattern = (words: string): RegExp => new RegExp(`^(?:${splitWords(words).join('|')})$`);

const SHELL = buildWordPattern('bash sh zsh dash');
export const SEARCH = buildWordPattern('grep egrep fgrep rg ag');
const PACKAGE_MANAGER = buildWordPattern('npm pnpm yarn bun');
export const INTERPRETER = buildWordPattern(
  'node deno tsx ts-node python[\\d.]* py ruby perl php Rscript bash sh zsh dash',
);
/** These read or reshape text. Their exit code in the middle of a pipeline says nothing of the work. */
export const TEXT_TOOL =
  buildWordPattern(`grep egrep fgrep rg ag cat ls find head tail wc sort uniq cut tr awk sed jq yq tee echo
  printf yes seq git diff cmp comm stat file du strings test \\[`);

/** Each launcher, and those of its options that take a value. */
const LAUNCHERS: [RegExp, RegExp?][] = [
  [buildWordPattern('env cross-env dotenv'), buildWordPattern('-u -C -e')],
  [buildWordPattern('timeout nice nohup time command exec stdbuf c8 nyc'), buildWordPattern('-s -k -n')],
  [buildWordPattern('xargs'), buildWordPattern('-n -I -P -L -d')],
  [buildWordPattern('npx pnpx bunx uvx'), buildWordPattern('-p --package --from --with')],
  [/^(npm|pnpm|yarn) (exec|dlx)$|^bun x$/, buildWordPattern('-p --package -w --workspace')],
  [
    /^(uv|poetry|pipenv|pdm|hatch) run$|^bundle exec$/,
    buildWordPattern('--with --extra --group --project --directory --python'),
  ],
  [/^(python[\d.]*|py) -m$/],
];
const SCOPE_OPTION = buildWordPattern(
  '--filter --prefix --workspace --cwd --dir --directory --manifest-path -C -F -w -f -c',
);

const getProgramName = (word: string): string => word.replace(/^.*[/\\]|\.(exe|cmd)$/g, '');

/**
 * The index of the first argument that is not an option, such as the `test` of `pnpm --filter web test`; else
 * `args.length`.
 */
export function findOperandIndex(args: string[], takesValue = SCOPE_OPTION): number {
  const index = args.findIndex((word, position) => !word.startsWith('-') && !takesValue.test(args[position - 1] ?? ''));
  return index < 0 ? args.length : index;
}

/** How many of these words belong to a launcher, or 0. */
function countLauncherWords([first = '', ...rest]: string[]): number {
  const second = rest[0] === '-m' ? 0 : findOperandIndex(rest);
  const name = getProgramName(first);
  const withSecond = `${name} ${rest[second]}`;
  for (const [launcher, takesValue = /(?!)/] of LAUNCHERS) {
    const subcommandLength = launcher.test(name) ? 0 : launcher.test(withSecond) ? second + 1 : -1;
    if (subcommandLength < 0) continue;
    const length =
      subcommandLength + findOperandIndex(rest.slice(subcommandLength), takesValue) + Number(first === 'timeout');
    return length < rest.length ? length + 1 : 0;
  }
  return 0;
}

export function parseCallWords(words: string[]): Call {
  let start = 0;
  for (let step = 1; step; start += step) {
    step = /^\w+\+?=/.test(words[start] ?? '') ? 1 : countLauncherWords(words.slice(start, start + 50));
  }
  return { program: getProgramName(words[start] ?? ''), args: words.slice(start + 1), lead: words.slice(0, start + 1) };
}

/** Null for what is not a simple command. */
export function parseCall(node: SyntaxNode | undefined): Call | null {
  if (node?.type !== 'Command') return null;
  const words = [...node.prefix, node.name, ...node.args].flatMap((part) =>
    part?.type === 'Word' ? part.value : part?.type === 'Assignment' ? part.text : [],
  );
  return parseCallWords(words);
}

export const listCalls = (nodes: readonly SyntaxNode[]): Call[] => nodes.flatMap((node) => parseCall(node) ?? []);

/** The script of `bash -c` or `eval`. */
export function findInnerScript({ program, args }: Call): string | null {
  if (program === 'eval') return args.join(' ');
  const option = SHELL.test(program) ? args.findIndex((word) => /^-[a-z]*c$/.test(word)) : -1;
  return option < 0 ? null : (args[option + 1] ?? '');
}

/** Every node of a script, those in substitutions and in `bash -c` too. Null where any of it is not valid shell. */
export function listNodesDeep(script: string, depth = 0): SyntaxNode[] | null {
  const nodes = depth < 5 ? parseLines(script)?.flatMap((line) => listShellNodes(line)) : null;
  const nodeLists = nodes?.map((node) => {
    const call = parseCall(node);
    const inner = call && findInnerScript(call);
    const innerNodes = inner === null ? [] : listNodesDeep(inner, depth + 1);
    return innerNodes && [node, ...innerNodes];
  });
  return nodeLists?.every((nodeList) => nodeList !== null) ? nodeLists.flat() : null;
}

/** The script or subcommand that a package manager is asked for: `test` for both `npm test` and `npm run test`. */
export function findPackageScript({ program, args }: Call): string | null {
  if (!PACKAGE_MANAGER.test(program)) return null;
  const managerArgs = args[0] === 'workspace' ? args.slice(2) : args;
  const rest = managerArgs.slice(findOperandIndex(managerArgs));
  const [name = ''] = /^run(-script)?$/.test(rest[0] ?? '') ? rest.slice(1 + findOperandIndex(rest.slice(1))) : rest;
  return name === 't' ? 'test' : name;
}

const TEST_RUNNER = buildWordPattern(
  'jest vitest mocha ava tap pytest unittest tox nox rspec phpunit bats ctest playwright',
);
const ANALYSER = buildWordPattern(
  'tsc vue-tsc eslint biome prettier ruff mypy pyright flake8 pylint rubocop golangci-lint shellcheck',
);
const BUILD_TOOL = buildWordPattern('go cargo deno mix dotnet rake rails make just mvnw? gradlew? swift flutter dart');

function getSubcommand(call: Call): string {
  return (
    findPackageScript(call) ?? (BUILD_TOOL.test(call.program) ? (call.args[findOperandIndex(call.args)] ?? '') : '')
  );
}

export function isTestCall(call: Call): boolean {
  return (
    TEST_RUNNER.test(call.program) || call.args.includes('--test') || /^(test|vitest|jest)\b/.test(getSubcommand(call))
  );
}

/** Tests, a compiler or a linter: a program that prints diagnostics, and whose exit code is its result. */
export function isChecker(call: Call): boolean {
  return (
    isTestCall(call) ||
    ANALYSER.test(call.program) ||
    /build|lint|check|vet|clippy|compile|tsc/.test(getSubcommand(call))
  );
}

export const isSearch = (call: Call | null): boolean =>
  !!call && (SEARCH.test(call.program) || (call.program === 'git' && call.args[0] === 'grep'));

/** Whether a one-letter option is given, alone or among others. */
export const hasFlag = ({ args }: Call, flag: string): boolean =>
  args.some((word) => /^-[a-z]+$/i.test(word) && word.includes(flag));

const FILTER = buildWordPattern('tee cat head tail wc sort uniq cut tr less more column');

/**
 * Whether `call` exits with 0 whatever it finds. With `hasPipedInput` it reads from a pipe, so a missing file cannot
 * fail it.
 */
export function isAlwaysSuccessful(call: Call, hasPipedInput: boolean): boolean {
  const { program, args } = call;
  const hasArgument = (pattern: RegExp): boolean => args.some((word) => pattern.test(word));
  const operand = args[findOperandIndex(args)] ?? '';
  switch (program) {
    case 'find':
      return args.at(-1) !== '+';
    case 'git':
      return /^(status|log|diff)$/.test(operand) && !hasArgument(/^--(exit-code|quiet|check|no-index)$/);
    case 'gofmt':
      return hasFlag(call, 'l');
    case 'jq':
      // `jq empty a.json` is how one asks whether a file is JSON.
      return (
        !hasFlag(call, 'e') &&
        !hasArgument(/^--exit-status$|error\b/) &&
        operand !== 'empty' &&
        (hasPipedInput || operand !== '.')
      );
    case 'curl':
      return !hasFlag(call, 'f') && !hasArgument(/^--fail/);
    case 'sed':
      return !hasArgument(/[qQ] ?[1-9]/);
    case 'awk':
      return !hasArgument(/\bexit\b|^-f$/);
    default:
      return hasPipedInput && FILTER.test(program) && !(program === 'sort' && hasFlag(call, 'c'));
  }
}

/** For each statement, the state of `option` after the preceding `set` commands. Undefined if none has set it. */
export function listOptionStates(list: readonly Statement[], option: 'errexit' | 'pipefail'): (boolean | undefined)[] {
  const setting = option === 'errexit' ? /([-+])(?:[a-df-z]*e[a-z]*\b|[a-z]*o errexit)/ : /([-+])[a-z]*o pipefail/;
  let isOn: boolean | undefined;
  return list.map(({ command }) => {
    const [before, call] = [isOn, parseCall(command)];
    const sign = call?.program === 'set' && setting.exec(call.args.join(' '))?.[1];
    if (sign) isOn = sign === '-';
    return before;
  });
}

/** Classifies what a search of a program's output looks for, by the words in its arguments. */
export function classifySearchPattern({ args }: Call): 'success' | 'failure' | 'either' | 'text' {
  const pattern = args.join(' ');
  const clean = /\b(0|no) (fail|error|warning|problem)\w*/gi;
  const success = pattern.search(clean) >= 0 || /\b(pass(ed|es|ing)?|ok|succe\w+|compiled|built)\b|[✓✔]/i.test(pattern);
  const failure = /fail|error|warn|invalid|usage|exception|not ok/i.test(pattern.replace(clean, ''));
  return success ? (failure ? 'either' : 'success') : failure ? 'failure' : 'text';
}
