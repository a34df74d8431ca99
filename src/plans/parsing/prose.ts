// Distinguishes commands from sentences. Much prose is valid shell (`make build succeeds`), so this uses word lists.
import type { SyntaxNode } from 'unbash';
import { SEARCH } from '../../shell/programs';
import { isOutsideWords, listShellNodes, listSimpleCommands } from '../../shell/syntax';
import { splitWords } from '../../util/format';

const createWordSet = (words: string): Set<string> => new Set(splitWords(words));

const KNOWN_PROGRAMS = createWordSet(`
  npm npx pnpm pnpx yarn bun bunx node deno tsc tsx vitest jest mocha eslint prettier biome playwright turbo nx ng
  python python3 py pytest uv uvx poetry pipenv pdm hatch tox nox ruff mypy pyright flake8 black pip pip3 pylint
  cargo rustc rustfmt go gofmt golangci-lint staticcheck ruby bundle rake rails rspec rubocop mix elixir rebar3
  java javac mvn gradle sbt dotnet swift xcodebuild flutter dart php composer phpunit zig stack cabal perl Rscript
  make just task cmake ctest ninja meson bazel gcc g++ clang docker helm terraform git shellcheck bash sh zsh
  test [ [[ grep egrep fgrep rg ls cat head tail wc diff cmp find stat jq yq awk sed sort uniq cut tr xargs tee curl
  touch mkdir rm mv cp ln chmod tar unzip
  cd pushd popd echo printf true false exit : set export source . env timeout sleep command which read`);

/** Words that start a sentence or a placeholder, and name no program. */
const SENTENCE_OPENERS = createWordSet(`
  a an the all no none n/a na tbd todo missing not each every both this that these it there run see check verify ensure
  confirm inspect review manual manually visual visually human should must expect expected same covered deferred
  skip skipped pending after before when once and or with without in on tests user users`);

/** One of these among a command's bare arguments makes it a sentence. */
const SENTENCE_WORDS = createWordSet(`
  passes pass passing succeeds succeed succeeded fails shows returns exists exist contains includes compiles builds
  outputs prints exits reports produces completes runs works matches finds lists displays confirms gives yields
  renders loads starts responds creates generates equals remains stays appears opens resolves emits finishes
  should must shall will can cannot is are was were has have does still successfully cleanly correctly properly
  the and or that which without then but green expect expected — – → ⇒ ✓`);

/** These indicate a sentence only in pairs, or after an unknown program. */
const STOP_WORDS = createWordSet(
  'a an no not with to of in on at for from by as be it its if ok errors warnings present',
);

const TAKES_ANY_WORDS = createWordSet('echo printf : [ [[');
const TAKES_VALUE =
  /^(=|==|!=|-[kteEmfdgs]|-run|-i?name|--(grep|filter|name|test|tags?|only|reporter|project|include))$/;
const PLAIN_WORD = /^\p{L}+$/u;

function normalizeProgramName(word: string): string {
  return word.replace(/^(python3)\.\d+$/, '$1');
}

/** The arguments that are not plainly data, such as a pattern or an option's value. */
function listFreeArguments([program = '', ...rest]: string[]): string[] {
  if (TAKES_ANY_WORDS.has(program)) return [];
  const isSearchCommand = SEARCH.test(program) || (program === 'git' && rest[0] === 'grep');
  const pattern = isSearchCommand ? rest.findIndex((word) => !/^(-|\d+$|grep$)/.test(word)) : -1;
  return rest.filter((_, index) => index !== pattern && !TAKES_VALUE.test(rest[index - 1] ?? ''));
}

function canBeProgram([program = '', ...rest]: string[]): boolean {
  if (KNOWN_PROGRAMS.has(normalizeProgramName(program)) || /^["'$(]/.test(program))
    return !/^["']/.test(program) || /[/$]/.test(program);
  if (/^[a-z]+$/.test(program) && /^--?[a-z]/i.test(rest[0] ?? '')) return true;
  if (SENTENCE_OPENERS.has(program.toLowerCase()) || SENTENCE_WORDS.has(program)) return false;
  if (/\.(md|json|ya?ml|toml|txt|html|css|[jt]sx|go|rs)$/.test(program)) return false;
  if (/[/\\]/.test(program)) return true;
  if (!/^[A-Za-z_][\w.+-]*(?<!\.)$|^7z$/.test(program)) return false;
  const onlyWords = rest.every((word) => PLAIN_WORD.test(word));
  if (/^[A-Z]/.test(program)) return rest.some((word) => /^--?[a-z]/i.test(word)) && !PLAIN_WORD.test(rest[0] ?? '');
  if (!onlyWords || !PLAIN_WORD.test(program)) return true;
  return rest.length < 4 && !rest.some((word) => STOP_WORDS.has(word) || /[a-z]{3}(ly|ed)$/.test(word));
}

function isSentence(words: string[]): boolean {
  if (!canBeProgram(words)) return true;
  const freeArgs = listFreeArguments(words);
  const dashIndex = freeArgs.findIndex((word) => word === '-');
  return (
    freeArgs.some(
      (word) => SENTENCE_WORDS.has(word.toLowerCase().replace(/[.,:]$/, '')) || /^\p{L}{2,}[.,]$/u.test(word),
    ) ||
    freeArgs.filter((word) => STOP_WORDS.has(word)).length > 1 ||
    (dashIndex >= 0 && freeArgs.slice(dashIndex + 1).filter((word) => PLAIN_WORD.test(word)).length > 1)
  );
}

/** `npm test -> green` and `count >= 3` parse as redirections. */
function hasArrow(node: SyntaxNode): boolean {
  if (node.type !== 'Command') return false;
  const isArrowHead = (pos: number): boolean => node.args.some(({ text, end }) => end === pos && /^[-=]$/.test(text));
  return node.redirects.some(
    (redirect) => redirect.type === 'Redirect' && (isArrowHead(redirect.pos) || redirect.target?.text[0] === '='),
  );
}

export function isProse(line: SyntaxNode): boolean {
  return listShellNodes(line, isOutsideWords).some(hasArrow) || listSimpleCommands(line).some(isSentence);
}

/** Whether every program is well known or a script's path. Required of text that is not marked as a command. */
export function usesKnownPrograms(line: SyntaxNode): boolean {
  return listSimpleCommands(line).every(
    ([program = '']) =>
      KNOWN_PROGRAMS.has(normalizeProgramName(program)) || /^(\.\/|(\S*\/)?\.?bin\/|\S+\.sh$)/.test(program),
  );
}

const LONG_RUNNING_COMMANDS = [
  /^(npm|pnpm|yarn|bun)( run)? (\S+:)?(dev|start|serve|watch|preview|storybook)(:\S+)?( |$)/,
  /^(npx |bunx )?(vite( dev| preview| --\S.*)?$|(next|nuxt|astro|wxt|expo|ng) (dev|start|serve)|nodemon|vitest (watch|dev))/,
  /^(make|just|task) (dev|run|serve|start|watch)( |$)/,
  / (--watch(All)?|watch|runserver|phx\.server|http\.server|uvicorn)( |$)/,
  /^(rails s(erver)?|flask run|flutter run|tail -[fF]|tsc -w|docker compose up(?!.* -d))( |$)/,
];

const WORKSPACE_OPTION = /^(?:--filter|--prefix|--workspace|--cwd|--dir|-[CFw])$/;

export function isServerCommand(line: SyntaxNode): boolean {
  return listSimpleCommands(line).some((words) => {
    const bare = words.filter((word) => !/["']/.test(word)).slice(0, 20);
    const unscoped = bare.filter(
      (word, index) => ![word, bare[index - 1] ?? ''].some((candidate) => WORKSPACE_OPTION.test(candidate)),
    );
    const matchesCommand = (pattern: RegExp): boolean =>
      pattern.test(bare.join(' ')) || pattern.test(unscoped.join(' '));
    return !SEARCH.test(bare[0] ?? '') && LONG_RUNNING_COMMANDS.some(matchesCommand);
  });
}

/** Whether `comment` says that its command should fail or find nothing, which makes the exit code misleading. */
export function isFailureExpected(comment: string): boolean {
  return /\b(nothing|empty|only show|no (match|result|output|hit)|(zero|0) (match|result|hit|line)|(should|must) (fail|not|(be|return|show|print) (0|zero))|non-?zero)/i.test(
    comment,
  );
}
