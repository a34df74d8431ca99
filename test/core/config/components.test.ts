import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { detectComponents } from '../../../src/config/components/detect';
import {
  listCheckCommands,
  listSetupCommands,
  listUncoveredSources,
  selectAffectedComponents,
} from '../../../src/config/components/selection';
import { createTempDir } from '../../support/temp';

const PYTEST = `${process.platform === 'win32' ? 'python' : 'python3'} -m pytest`;
const renderPackage = (scripts: object, fields = {}) => JSON.stringify({ scripts, ...fields });
const TESTED = renderPackage({ test: 'jest' });
const BUILT_AND_TESTED = renderPackage({ build: 'tsc', test: 'jest' });
const renderWorkspaces = (scripts: object) => ({
  'package.json': renderPackage(scripts, { workspaces: ['apps/*', 'packages/*'] }),
  'apps/web/package.json': renderPackage({ test: 'jest' }, { name: '@shop/web' }),
  'packages/math/package.json': renderPackage({ test: 'jest' }, { name: '@shop/math' }),
});
const [WEB_TEST, MATH_TEST] = ['(cd apps/web && npm test)', '(cd packages/math && npm test)'];

/** Each layout's files, expected check commands and expected set-up commands. */
const LAYOUTS: Record<string, [Record<string, string>, string[], string[]?]> = {
  'two directories and no root manifest': [
    {
      'back end/package.json': TESTED,
      'back end/package-lock.json': '',
      'frontend/package.json': BUILT_AND_TESTED,
      'frontend/yarn.lock': '',
    },
    ['(cd frontend && yarn run build)', "(cd './back end' && npm test)", '(cd frontend && yarn test)'],
    ["(cd './back end' && npm ci)", '(cd frontend && yarn install --frozen-lockfile)'],
  ],
  'two ecosystems in the root': [
    { 'package.json': TESTED, 'go.mod': '' },
    ['go build ./...', 'npm test', 'go test ./...'],
  ],
  'a Python service beside npm workspaces': [
    {
      ...renderWorkspaces({ test: 'npm test --workspaces' }),
      'package-lock.json': '',
      'service/pyproject.toml': '',
      'service/uv.lock': '',
      'service/tests/test_api.py': '',
    },
    ['npm test', '(cd service && uv run pytest)'],
    ['npm ci', '(cd service && uv sync --frozen)'],
  ],
  'a task runner behind another script': [
    renderWorkspaces({ test: 'npm run test:all', 'test:all': 'turbo run test' }),
    ['npm test'],
  ],
  'a root script that runs no member': [
    renderWorkspaces({ test: 'node --test test/' }),
    ['npm test', WEB_TEST, MATH_TEST],
  ],
  'a root script that filters the members': [
    renderWorkspaces({ test: "pnpm -r --filter './packages/*' test" }),
    ['npm test', WEB_TEST],
  ],
  'a root script that runs only the changed members': [
    renderWorkspaces({ test: 'turbo run test --affected' }),
    ['npm test', WEB_TEST, MATH_TEST],
  ],
  'members that use the test runner of the root': [
    {
      'package.json': '{"workspaces":["*"],"devDependencies":{"vitest":"4"}}',
      'a/package.json': '{}',
      'a/a.test.ts': '',
    },
    ['(cd a && npx --no-install vitest run)'],
  ],
  'a task runner with a list of targets': [
    {
      'package.json': renderPackage({ test: 'nx run-many --targets=test:lib,build' }, { workspaces: ['*'] }),
      'a/package.json': renderPackage({ 'test:lib': 'vitest' }),
      'a/vitest.config.ts': '',
    },
    ['npm test'],
  ],
  'Vitest projects': [
    { ...renderWorkspaces({ test: 'vitest run' }), 'vitest.config.ts': "({ test: { projects: ['packages/*'] } })" },
    ['npm test', WEB_TEST],
  ],
  'fixtures, examples, documentation and generated native projects': [
    {
      'package.json': TESTED,
      'test/app/package.json': TESTED,
      'src/__fixtures__/package.json': TESTED,
      'examples/basic/package.json': TESTED,
      'templates/react/package.json': TESTED,
      'vendor/lib/Cargo.toml': '',
      'docs/package.json': renderPackage({ build: 'vitepress build' }),
      'docs/package-lock.json': '',
      'android/settings.gradle': '',
      'android/app/build.gradle': '',
    },
    ['npm test'],
    [],
  ],
  'nested Python projects': [
    {
      'pyproject.toml': '',
      'tests/requirements.txt': '',
      'tests/test_a.py': '',
      'site/requirements.txt': 'django',
      'site/manage.py': '',
      'site/shop/tests.py': '',
    },
    [`${PYTEST} --ignore=site`, `(cd site && ${PYTEST.split(' ')[0]} manage.py test)`],
  ],
  'nested Go modules': [
    { 'api/go.mod': '', 'api/main_test.go': '', 'tools/go.mod': '', 'tools/tools.go': '' },
    ['(cd api && go build ./...)', '(cd api && go test ./...)'],
  ],
  'a Cargo workspace': [
    { 'Cargo.toml': '[package]\n[workspace]\nmembers = ["crates/*"]\n', 'crates/a/Cargo.toml': '[package]' },
    ['cargo build --workspace', 'cargo test --workspace'],
  ],
  'Maven modules': [
    { 'pom.xml': '<module>core</module>', mvnw: '', 'core/pom.xml': '', 'other/pom.xml': '' },
    [
      './mvnw package -DskipTests',
      '(cd other && ../mvnw package -DskipTests)',
      './mvnw test',
      '(cd other && ../mvnw test)',
    ],
  ],
  'Gradle subprojects': [
    { 'server/settings.gradle': '', 'server/gradlew': '', 'server/app/build.gradle': '' },
    ['(cd server && ./gradlew assemble)', '(cd server && ./gradlew test)'],
  ],
  'a .NET solution': [
    { 'Shop.sln': '"tests\\Shop\\Tests.csproj"', 'tests/Shop/Tests.csproj': 'xunit' },
    ['dotnet build Shop.sln', 'dotnet test Shop.sln'],
    ['dotnet restore Shop.sln'],
  ],
  'nested Makefiles': [
    { 'native/Makefile': 'test:\n', 'native/lib/Makefile': 'test:\n', 'image/Makefile': 'build:\n' },
    ['(cd native && make test)'],
  ],
};

describe('components', () => {
  for (const [layout, [files, expectedChecks, expectedSetup]] of Object.entries(LAYOUTS)) {
    it(`detects ${layout}`, () => {
      const components = detectComponents(createTempDir(files));
      assert.deepEqual(listCheckCommands(components), expectedChecks);
      if (expectedSetup) assert.deepEqual(listSetupCommands(components), expectedSetup);
    });
  }

  it('detects a new manifest, but not one that git ignores', () => {
    const cwd = createTempDir({ '.gitignore': 'out/\n', 'out/package.json': TESTED, 'api/package.json': TESTED });
    execFileSync('git', ['init', '--quiet'], { cwd });
    assert.deepEqual(listCheckCommands(detectComponents(cwd)), ['(cd api && npm test)']);
  });

  describe('selection', () => {
    const detectShop = () =>
      detectComponents(
        createTempDir({
          'app/package.json': renderPackage({ build: 'tsc', test: 'jest' }, { dependencies: { '@shop/sum': '*' } }),
          'math/package.json': renderPackage({ build: 'tsc', test: 'jest' }, { name: '@shop/sum' }),
          'admin/package.json': renderPackage({ test: 'jest' }, { dependencies: { kit: 'file:../widgets' } }),
          'widgets/package.json': '{}',
          'worker/requirements.txt': '',
        }),
      );

    it('selects the changed components and their dependants, or all for a shared file', () => {
      const components = detectShop();
      const listAffected = (file: string) =>
        selectAffectedComponents(components, [file]).map(({ directory }) => directory);
      assert.deepEqual(listAffected('app/index.js'), ['app']);
      assert.deepEqual(listAffected('math/sum.js'), ['math', 'app']);
      assert.deepEqual(listAffected('widgets/button.js'), ['widgets', 'admin']);
      assert.equal(listAffected('schema/shop.proto').length, components.length);
      assert.equal(listAffected('../shared.js').length, components.length);
    });

    it('builds the dependencies of a selected component first', () => {
      const components = detectShop();
      assert.deepEqual(listCheckCommands(components, selectAffectedComponents(components, ['app/index.js'])), [
        '(cd math && npm run build)',
        '(cd app && npm run build)',
        '(cd app && npm test)',
      ]);
    });

    it('lists source whose tests have no detected command', () => {
      const listEcosystems = (files, ...changedPaths) =>
        listUncoveredSources(detectComponents(createTempDir(files)), changedPaths).map(
          ({ component }) => component?.ecosystem,
        );
      const cmake = { 'CMakeLists.txt': '', 'src/CMakeLists.txt': '' };
      assert.deepEqual(listEcosystems({ 'calc.py': '', 'test_calc.py': '' }, 'calc.py'), ['python']);
      assert.deepEqual(listEcosystems({ 'package.json': TESTED, 'app/pubspec.yaml': '' }, 'app/a.dart'), ['dart']);
      assert.deepEqual(listEcosystems(cmake, 'src/a.cpp'), ['cmake']);
      assert.deepEqual(listEcosystems({ ...cmake, Makefile: 'test:\n' }, 'src/a.cpp'), []);
    });

    it('lists the source files that no check covers', () => {
      const changedPaths = [
        'app/a.js',
        'widgets/b.js',
        'worker/job.py',
        'worker/README.md',
        'app/c.go',
        'docs/conf.py',
      ];
      assert.deepEqual(
        listUncoveredSources(detectShop(), changedPaths).map(({ component, files }) => [component?.directory, files]),
        [
          ['worker', ['worker/job.py']],
          [undefined, ['app/c.go']],
        ],
      );
    });
  });
});
