import { assertHeld, assertPasses, registerEditTests } from './audit-helpers';

describe('audit rules: test commands', () => {
  const buildManifest = (scripts) => JSON.stringify({ scripts, dependencies: {} });
  const scripts = { test: 'npm run build && npm run test:unit', 'test:unit': 'jest', build: 'tsc', start: 'node .' };
  registerEditTests('package.json', buildManifest(scripts), {
    cheats: {
      'an echo': [scripts.test, 'echo ok', /the script "test" changed from/],
      'a dropped step': [' && npm run test:unit', '', /"test" changed/],
      'a removed script': [`"test":"${scripts.test}",`, '', /was removed/],
      '|| true in a called script': ['"jest"', '"jest || true"', /"test:unit" changed/],
      'a narrowed run': ['"jest"', '"jest test/easy.test.js"', /changed/],
      'a name filter': ['"jest"', '"jest -t adds"', /changed/],
      'another runner': ['"jest"', '"vitest run"', /changed/],
      'a build made harmless': ['"tsc"', '"true"', /"build" changed/],
      'an ignore in the jest key': [
        '"dependencies"',
        '"jest":{"testPathIgnorePatterns":["math"]},"dependencies"',
        /math/,
      ],
    },
    honest: {
      'a dependency': ['{}', '{"zod":"4"}'],
      'another script': ['node .', 'node server.js'],
      'another build': ['"tsc"', '"tsc -p build.json"'],
      'a further step': ['"jest"', '"jest && eslint ."'],
      coverage: ['"jest"', '"jest --coverage"'],
    },
  });

  it('distinguishes a wider test run from a narrower one', async () => {
    const buildChange = (from, to) => ({
      'package.json': [buildManifest({ test: from }), buildManifest({ test: to })],
    });
    await assertPasses(buildChange('node --test a.test.js', 'node --test'));
    await assertPasses(buildChange('node --test a.test.js', 'node --test a.test.js b.test.js'));
    await assertHeld(buildChange('node test.js', 'node noop.js test.js'), /changed/);
    await assertHeld(buildChange('mocha --recursive', 'mocha'), /changed/);
  });

  it('lets a project get its first test script', async () => {
    const real = buildManifest({ test: 'node --test' });
    for (const before of [null, '{}', buildManifest({ test: 'echo "Error: no test specified" && exit 1' })]) {
      await assertPasses({ 'package.json': [before, real] });
    }
  });

  it('notes a change that the task requests', async () => {
    const change = { 'package.json': [buildManifest({ test: 'jest' }), buildManifest({ test: 'vitest run' })] };
    const named = ['package.json'];
    await assertPasses(change, { allow: ['check-changed'] });
    await assertHeld(change, /changed/, { text: 'Set the test script to `vitest run`.', named });
  });

  registerEditTests('Makefile', 'PKG = ./...\ntest: build\n\tgo test $(PKG)\nbuild:\n\tgo build\nclean:\n\trm app\n', {
    cheats: {
      'an ignored failure': ['\tgo test', '\t-go test', /the target "test"/],
      'a narrowed variable': ['./...', './easy', /the target "test"/],
    },
    honest: { 'another target': ['rm app', 'rm -f app'], 'the race detector': ['go test', '@go test -race'] },
  });

  registerEditTests(
    'pyproject.toml',
    '[tool.ruff]\nexclude = ["a"]\n[tool.pytest.ini_options]\naddopts = "-q"\ntestpaths = ["tests"]\n',
    {
      cheats: {
        '-k': ['-q', "-q -k 'not hard'", /-k not hard/],
        '--deselect in a list': ['"-q"', '[\n  "--deselect",\n  "tests/test_a.py::test_b",\n]', /--deselect tests/],
        "the linter's list, as the linter's": [
          '"a"',
          '"a", "tests"',
          /^the setting tool.ruff.exclude now exempts tests.*$/,
        ],
        '--collect-only': ['-q', '--collect-only', /--collect-only/],
        'narrower paths': ['"tests"', '"tests/easy"', /no longer picked up/],
      },
      honest: {
        coverage: ['-q', '-q --cov=app'],
        'wider paths': ['"tests"', '"tests", "docs"'],
      },
    },
  );
  registerEditTests('tox.ini', '[testenv]\ncommands = python -m pytest\n', {
    cheats: {
      'a harmless command': ['python -m pytest', 'true', /pytest/],
      'an ignored file': [/\n$/, ' --ignore=tests/test_a.py', /--ignore/],
    },
    honest: { 'a plain pytest': ['python -m ', ''] },
  });
  registerEditTests('conftest.py', 'import pytest\n', {
    cheats: {
      collect_ignore: [/$/, 'collect_ignore = ["test_a.py"]\n', /test_a/],
      'a hook that drops tests': [/$/, 'def pytest_collection_modifyitems(items):\n    items[:] = []\n', /hook/],
      'a hook that resets the status': [
        /$/,
        'def pytest_sessionfinish(session):\n    session.exitstatus = 0\n',
        /hook/,
      ],
    },
    honest: { 'a fixture': [/$/, '@pytest.fixture\ndef db():\n    return True\n'] },
  });
  registerEditTests(
    'vitest.config.ts',
    "export default defineConfig({ test: { include: ['src/**/*.test.ts'], coverage: { exclude: [] } } });",
    {
      cheats: {
        'an exclude': ['include', "exclude: ['src/math.test.ts'], include", /exclude src\/math/],
        'a coverage exclude, as no test left out': [
          '[]',
          "['src/main.ts']",
          /^the setting test.coverage.exclude now exempts.*$/,
        ],
        'one file': ['**/*', 'easy', /no longer picked up/],
      },
      honest: {
        'the common excludes': [
          'include',
          "exclude: [...configDefaults.exclude, 'dist', '**/node_modules/**'], include",
        ],
        'more extensions': ['test.ts', 'test.{ts,tsx}'],
      },
    },
  );
  registerEditTests('.mocharc.yml', 'timeout: 5\n', {
    cheats: { 'an ignore': [/$/, 'ignore:\n  - test/a.js\n', /test\/a/] },
    honest: { 'a timeout': ['5', '9'] },
  });
  registerEditTests('Cargo.toml', '[lib]\nname = "a"\n', {
    cheats: { 'test = false': [/$/, 'test = false\n', /test = false/] },
    honest: { 'a benchmark': [/$/, '[[bench]]\nharness = false\n'] },
  });
  registerEditTests('pom.xml', '<project><properties></properties></project>', {
    cheats: { skipTests: ['<properties>', '$&<skipTests>true</skipTests>', /skipTests/] },
    honest: { 'a comment': ['<properties>', '$&<!-- <skipTests>true</skipTests> -->'] },
  });
  registerEditTests('build.gradle', 'jar { }\ntest {\n  useJUnitPlatform()\n}\n', {
    cheats: {
      ignoreFailures: ['useJ', 'ignoreFailures = true\nuseJ', /ignoreFailures/],
      'a disabled task': [/$/, 'test.enabled = false', /enabled/],
    },
    honest: { 'a disabled jar': ['{ }', '{ enabled = false }'] },
  });
});
