import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** Where `.ci/install-tools` installs the pinned programs that tests run. They are never resolved from PATH. */
export const TOOLS_DIR = process.env.RALPH_TEST_TOOLS ?? path.join(os.homedir(), '.cache', 'ralph-worktrees-tools');

const TOOLS = {
  claude: 'npm/node_modules/.bin/claude',
  codex: 'npm/node_modules/.bin/codex',
  gemini: 'acp/node_modules/.bin/gemini',
  opencode: `acp/node_modules/opencode-${process.platform}-${process.arch}/bin/opencode`,
  gsd: 'npm/node_modules/@opengsd/gsd-core/gsd-core/bin/gsd-tools.cjs',
  ralphy: 'npm/node_modules/.bin/ralphy',
  gh: 'conda/bin/gh',
  'code-server': 'conda/bin/code-server',
  actionlint: 'actions/bin/actionlint',
  act: 'actions/bin/act',
  git: 'runners/bin/git',
  go: 'runners/bin/go',
  cargo: 'runners/bin/cargo',
  pytest: 'runners/bin/pytest',
  mvn: 'runners/bin/mvn',
  gradle: 'runners/bin/gradle',
  rspec: '/usr/bin/rspec',
  phpunit: '/usr/bin/phpunit',
  jest: 'js-runners/node_modules/.bin/jest',
  vitest: 'js-runners/node_modules/.bin/vitest',
};

export function findTool(name) {
  const file = path.resolve(TOOLS_DIR, TOOLS[name]);
  return fs.existsSync(file) ? file : null;
}

/** Returns the tool's path. If the tool is missing, skips the test with a warning, or throws in CI. */
export function requireTool(mochaContext, name) {
  const file = findTool(name);
  if (file) return file;
  const message = `${name} is not in ${TOOLS_DIR}: run .ci/install-tools`;
  if (process.env.CI) throw new Error(message);
  console.warn(`      SKIPPED: ${message}`);
  return mochaContext.skip();
}
