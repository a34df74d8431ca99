// What `permissions: guarded` lets an agent run. Each entry is a command prefix.
import { splitWords } from '../../util/format';

const listSubcommands = (program: string, subcommands: string): string[] =>
  subcommands.split(',').map((subcommand) => `${program} ${subcommand.trim()}`);

/** Claude Code still checks the paths of the common ones, and keeps them inside the worktree. */
const FILE_UTILITIES = `
  mkdir touch cp mv rm rmdir ln sed tee export
  ls cat head tail wc grep egrep rg find fd tree file stat du diff cmp comm sort uniq cut tr awk jq yq xxd od
  basename dirname realpath readlink pwd cd echo printf test [ true false which date sleep mktemp chmod
  tar unzip zip gzip gunzip sha256sum shasum md5sum`;

const TOOLCHAINS = `
  node npm npx pnpm pnpx yarn bun bunx deno corepack tsc tsx eslint prettier biome jest vitest mocha playwright
  python python3 py pip pip3 uv uvx poetry pipenv pdm hatch pytest tox nox ruff mypy pyright black flake8 pylint
  cargo rustc rustfmt go gofmt goimports golangci-lint staticcheck
  ruby bundle gem rake rspec rubocop rails bin/rails bin/rake bin/rspec mix elixir elixirc rebar3
  java javac mvn ./mvnw gradle ./gradlew kotlinc sbt dotnet swift swiftc xcodebuild dart flutter
  php composer phpunit vendor/bin/phpunit make cmake ctest ninja meson just bazel cc c++ gcc g++ clang clang++ zig
  shellcheck bats`;

export const TOOLCHAIN_COMMANDS = splitWords(TOOLCHAINS);

export const TOOL_DIRECTORIES = splitWords('node_modules/.bin/ ./node_modules/.bin/ .venv/bin/ ./.venv/bin/ venv/bin/');

const GIT_READS = `status, diff, log, show, blame, grep, ls-files, ls-tree, rev-parse, rev-list, merge-base, describe,
  shortlog, cat-file, check-ignore, diff-tree, show-ref, branch --show-current, branch --list, remote -v,
  remote get-url, stash list, worktree list, config --get`;

/** Commands whose arguments are, or may be, files. */
export const FILE_ARGUMENT_COMMANDS = splitWords(`
  mkdir touch cp mv rm rmdir ln sed tee chmod cd tar unzip zip gzip gunzip
  ls cat head tail wc grep egrep rg find fd tree file stat du diff cmp comm sort uniq cut awk jq yq xxd od`);

/** For an agent that must not write. */
export const READ_ONLY_COMMANDS = [
  ...splitWords('ls cat head tail wc grep cut diff cmp stat pwd cd echo'),
  ...listSubcommands('git', GIT_READS),
];

export const GUARDED_COMMANDS = [
  ...splitWords(FILE_UTILITIES),
  ...TOOLCHAIN_COMMANDS,
  'command -v',
  ...listSubcommands('git', GIT_READS),
  ...listSubcommands('git --no-pager', 'diff, log, show'),
  ...listSubcommands('gh', 'issue view, issue list, pr view, pr list, pr diff, pr checks'),
];

/** Commands that publish something. Denied even if the user's Claude Code settings allow them. */
export const FORBIDDEN_COMMANDS = [
  'git push',
  ...listSubcommands('gh issue', 'create, comment, edit, close, reopen, delete'),
  ...listSubcommands('gh pr', 'create, comment, edit, close, reopen, merge, ready, review'),
  ...splitWords('npm pnpm yarn bun cargo poetry uv').map((program) => `${program} publish`),
  'gem push',
  'mix hex.publish',
];
