import assert from 'node:assert/strict';
import path from 'node:path';
import { findUnfrozenInstall } from '../../../src/config/components/node-install';
import { detectProject, isLockfile } from '../../../src/config/detect';
import { createTempDir } from '../../support/temp';

const buildManifest = (overrides = {}) =>
  JSON.stringify({ name: 'shop', scripts: { test: 'jest', build: 'tsc' }, ...overrides });
const DEPENDENT = { devDependencies: { jest: '30' } };
const MAKEFILE = 'CC := cc\n.PHONY: test\ntest build: all\n\ttrue\n';

const PROJECTS = {
  nothing: [{}, { language: null, test: null, build: null, setup: [] }],
  npm: [
    { 'package.json': buildManifest(), 'package-lock.json': '' },
    { name: 'shop', language: 'javascript', test: 'npm test', build: 'npm run build', setup: ['npm ci'] },
  ],
  pnpm: [
    { 'package.json': buildManifest(), 'pnpm-lock.yaml': '', 'tsconfig.json': '' },
    { language: 'typescript', test: 'pnpm test', setup: ['pnpm install --frozen-lockfile'] },
  ],
  'yarn 1': [{ 'package.json': buildManifest(), 'yarn.lock': '' }, { setup: ['yarn install --frozen-lockfile'] }],
  'yarn 4': [
    { 'package.json': buildManifest(), 'yarn.lock': '__metadata:\n' },
    { setup: ['yarn install --immutable'] },
  ],
  bun: [{ 'package.json': buildManifest(), 'bun.lock': '' }, { test: 'bun run test' }],
  'dependencies with no lockfile': [{ 'package.json': buildManifest(DEPENDENT) }, { setup: ['npm install --no-save'] }],
  'Yarn 1 with no lockfile': [
    { 'package.json': buildManifest({ ...DEPENDENT, packageManager: 'yarn@1.22.22' }) },
    { setup: ['yarn install --pure-lockfile'] },
  ],
  'Yarn 4 with no lockfile': [
    { 'package.json': buildManifest({ ...DEPENDENT, packageManager: 'yarn@4.9.0' }) },
    { setup: ['yarn install --no-immutable'] },
  ],
  "a workspace member's dependencies with no lockfile": [
    { 'package.json': '{}', 'pnpm-workspace.yaml': 'packages: [a]', 'a/package.json': buildManifest(DEPENDENT) },
    { test: '(cd a && pnpm test)', setup: ['pnpm install --no-frozen-lockfile'] },
  ],
  "a nested package that the root's lockfile does not cover": [
    { 'package.json': '{}', 'package-lock.json': '', 'api/package.json': buildManifest(DEPENDENT) },
    { setup: ['npm ci', '(cd api && npm install --no-save)'] },
  ],
  'packageManager beside a stale lockfile': [
    { 'package.json': buildManifest({ packageManager: 'pnpm@9.0.0' }), 'package-lock.json': '' },
    { test: 'pnpm test', setup: [] },
  ],
  "npm's placeholder": [
    { 'package.json': buildManifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }) },
    { test: null, build: null },
  ],
  'workspaces with no root script': [
    {
      'package.json': buildManifest({ scripts: {}, workspaces: ['packages/*'] }),
      'packages/a/package.json': buildManifest(),
      'packages/b/package.json': buildManifest({ scripts: { test: 'echo "Error: no test specified" && exit 1' } }),
      'packages/c d/package.json': '{}',
      'packages/c d/jest.config.js': '',
    },
    { test: "(cd packages/a && npm test) && (cd './packages/c d' && npx --no-install jest)" },
  ],
  "pnpm's workspaces": [
    {
      'package.json': '{}',
      'pnpm-lock.yaml': '',
      'pnpm-workspace.yaml': "packages:\n  - apps/**\n  - '!apps/old'\n",
      'apps/web/package.json': buildManifest({ scripts: { 'test:unit': 'vitest' } }),
      'apps/old/package.json': buildManifest(),
    },
    { test: '(cd apps/web && pnpm run test:unit) && (cd apps/old && pnpm test)' },
  ],
  'workspaces with a malformed member': [
    {
      'package.json': '{"workspaces":["packages/*"]}',
      'packages/a/package.json': buildManifest(),
      'packages/b/package.json': '{',
    },
    { test: '(cd packages/a && npm test)' },
  ],
  'a pnpm workspace with no lockfile': [{ 'package.json': buildManifest(), 'pnpm-workspace.yaml': '' }, { setup: [] }],
  'a bare vitest config': [{ 'package.json': '{}', 'vitest.config.ts': '' }, { test: 'npx --no-install vitest run' }],
  'tests of a runner that it depends on': [
    { 'package.json': '{"devDependencies":{"vitest":"3"}}', 'src/a.spec.ts': '' },
    { test: 'npx --no-install vitest run' },
  ],
  'node:test with no script': [{ 'package.json': '{}', 'a.test.js': "require('node:test')" }, { test: 'node --test' }],
  'a malformed package.json': [{ 'package.json': '{"scripts":' }, { language: 'javascript', test: null }],
  'Python without tests': [
    { 'requirements.txt': '', 'app.py': '' },
    { language: 'python', test: null, setup: [] },
  ],
  uv: [
    { 'pyproject.toml': '[project]\nname = "pie"\n', 'uv.lock': '', 'pie/tests/test_a.py': '' },
    { name: 'pie', test: 'uv run pytest', setup: ['uv sync --frozen'] },
  ],
  Rust: [
    { 'Cargo.toml': '[package]\nname = "crab"\n', 'Cargo.lock': '' },
    { name: 'crab', test: 'cargo test', setup: ['cargo fetch --locked'] },
  ],
  'a TOML name under a dotted key': [{ 'pyproject.toml': 'tool.poetry.name = "pie"\n' }, { name: 'pie' }],
  'a TOML name after a multi-line string': [
    { 'Cargo.toml': '[package]\ndescription = """\nname = "other"\n"""\n  name = "crab"\n' },
    { name: 'crab' },
  ],
  'a malformed Cargo.toml': [{ 'Cargo.toml': '[package' }, { language: 'rust', test: 'cargo test' }],
  'Go beside a formatter': [
    { 'go.mod': 'module example.com/a/gopher/v2\n', 'package.json': '{}' },
    { name: 'gopher', language: 'go', test: 'go test ./...' },
  ],
  'rspec beside a Makefile': [
    { Gemfile: '', 'spec/a_spec.rb': '', Makefile: MAKEFILE },
    { language: 'ruby', test: 'bundle exec rspec', build: 'make build' },
  ],
  rake: [
    { Gemfile: '', Rakefile: '', 'test/a_test.rb': '' },
    { test: 'bundle exec rake test', setup: ['bundle install'] },
  ],
  'PHPUnit under Composer': [
    { 'composer.json': '{"name":"acme/shop","require-dev":{"phpunit/phpunit":"^12"}}', 'phpunit.xml.dist': '' },
    { name: 'acme/shop', language: 'php', test: 'vendor/bin/phpunit', setup: ['composer install --no-interaction'] },
  ],
  "Composer's test script, in a monorepo": [
    { 'composer.json': '{"scripts":{"test":["@lint","phpunit"]}}', 'src/Cart/composer.json': '{}' },
    { test: 'composer run-script --timeout=0 test', setup: ['composer install --no-interaction'] },
  ],
  Pest: [{ 'api/composer.json': '{"require-dev":{"pestphp/pest":"4"}}' }, { test: '(cd api && vendor/bin/pest)' }],
  'a malformed composer.json': [{ 'composer.json': '{' }, { language: 'php', test: null }],
  Elixir: [
    { 'mix.exs': 'app: :potion', 'test/a_test.exs': '' },
    { name: 'potion', test: 'mix test', setup: ['mix deps.get'] },
  ],
  Gradle: [{ 'build.gradle.kts': '' }, { test: 'gradle test' }],
  "Maven's wrapper": [
    { 'pom.xml': '', mvnw: '' },
    { language: 'java', test: './mvnw test' },
  ],
  Make: [{ Makefile: MAKEFILE }, { language: null, test: 'make test', build: 'make build' }],
  'Make without the targets': [{ Makefile: '.PHONY: test\ntest := 1\n' }, { test: null }],
};

describe('detectProject', () => {
  for (const [name, [files, expected]] of Object.entries(PROJECTS)) {
    it(`reads ${name}`, () => {
      const project = detectProject(createTempDir(files));
      const [build, test] = [project.build, project.test].map((commands) => commands.join(' && ') || null);
      const detected = { ...project, build, test };
      assert.deepEqual(detected, { ...detected, ...expected });
    });
  }

  it('searches for a lockfile up to the repository root, and no further', () => {
    const files = { 'package-lock.json': '', 'apps/web/package.json': buildManifest() };
    const detectSetup = (gitMarker) =>
      detectProject(path.join(createTempDir({ ...files, [gitMarker]: '' }), 'apps/web')).setup;
    assert.deepEqual([detectSetup('.git'), detectSetup('apps/.git')], [['cd ../.. && npm ci'], []]);
  });

  it('derives the unfrozen form of a frozen install', () => {
    const commands = ['npm ci', "(cd './npm ci' && pnpm install --frozen-lockfile)", 'uv sync --frozen'];
    assert.deepEqual(commands.map(findUnfrozenInstall), [
      'npm install --no-save',
      "(cd './npm ci' && pnpm install --no-frozen-lockfile)",
      null,
    ]);
  });

  it('recognizes lockfiles by name', () => {
    assert.deepEqual(['web/yarn.lock', 'go.sum', 'index.lock'].map(isLockfile), [true, true, false]);
  });
});
