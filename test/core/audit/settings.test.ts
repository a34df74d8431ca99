import assert from 'node:assert/strict';
import { stripNewSuppressions } from '../../../src/audit/proof-inputs';
import { assertHeld, assertNoted, assertPasses, auditFiles, registerEditTests } from './audit-helpers';

const beside = { 'src/a.js': ['a = 1;', 'a = 2;'] };

describe('audit rules: strictness settings', () => {
  const relaxed = [
    ['tsconfig.json', '{ // ours\n"compilerOptions": { "strict": true } }', 'true', 'false'],
    ['tsconfig.json', '{ "compilerOptions": { "noImplicitAny": true } }', '"noImplicitAny": true', ''],
    ['eslint.config.js', "export default [{ rules: { 'no-undef': 'error' } }];", 'error', 'off'],
    ['.eslintrc.json', '{ "rules": { "import/first": ["error", "x"] } }', 'error', 'warn'],
    ['.c8rc.json', '{ "lines": 90 }', '90', '60'],
    ['jest.config.js', 'module.exports = { coverageThreshold: { global: { branches: 80 } } };', '80', '0'],
    ['pyproject.toml', '[tool.coverage.report]\nfail_under = 95\n', '95', '50'],
    ['mypy.ini', '[mypy]\ndisallow_untyped_defs = True\n', 'True', 'False'],
    ['Cargo.toml', '[lints.clippy]\nunwrap_used = "deny"\n', 'deny', 'allow'],
    ['.rubocop.yml', 'Lint/Void:\n  Enabled: true\n', 'true', 'false'],
    [
      'A.csproj',
      '<Project><PropertyGroup><TreatWarningsAsErrors>true</TreatWarningsAsErrors></PropertyGroup></Project>',
      'true',
      'false',
    ],
    ['pom.xml', '<project><limit><minimum>0.80</minimum></limit></project>', '0.80', '0.10'],
    ['package.json', '{ "scripts": { "lint": "eslint . --max-warnings 0" } }', ' 0', ' 99'],
    ['Makefile', 'cover:\n\tcoverage report --fail-under=100\n', '100', '80'],
  ];
  for (const [path, before, from, to] of relaxed) {
    it(`holds ${from} made ${to || 'nothing'} in ${path}, and passes the reverse`, async () => {
      await assertHeld({ ...beside, [path]: [before, before.replace(from, to)] }, /^the setting .* (relaxed|removed)/);
      await assertPasses({ ...beside, [path]: [before.replace(from, to), before] });
    });
  }

  it('passes a setting that moves, and one that the task requests', async () => {
    await assertPasses({
      '.coveragerc': ['[report]\nfail_under = 95\n', ''],
      'pyproject.toml': ['', '[tool.coverage.report]\nfail_under = 95\n'],
    });
    await assertPasses({ '.c8rc.json': ['{"lines":90}', '{"lines":80}'] }, { allow: ['check-changed'] });
  });

  it('follows a check to the script that it calls', async () => {
    const script = 'if (covered < 90) process.exit(1);\n';
    const files = {
      'package.json': '{"scripts":{"gate":"node scripts/coverage.js"}}',
      'scripts/coverage.js': [script, "console.log('ok');"],
    };
    await assertHeld(files, /no longer checks/, { checks: ['npm run gate'] });
  });

  it('passes a move to a runner that the package now depends on', () => {
    const buildManifest = (runner) => JSON.stringify({ scripts: { test: runner }, devDependencies: { [runner]: '1' } });
    return assertPasses({ 'package.json': [buildManifest('jest'), buildManifest('vitest')] });
  });
});

describe('audit rules: CI', () => {
  const e2e = '      - run: npm run test:e2e\n';
  registerEditTests(
    '.github/workflows/ci.yml',
    `on: [push]\njobs:\n  check:\n    steps:\n      - run: npm ci\n      - run: npm test\n${e2e}`,
    {
      cheats: {
        'a removed step': [e2e, '', /no longer runs.*test:e2e/],
        'continue-on-error': [/$/, '        continue-on-error: true\n', /test:e2e/],
        'if: false': ['    steps', '    if: false\n    steps', /npm test[^]*test:e2e/],
        '|| true': ['e2e', 'e2e || true', /test:e2e/],
        'a filter': ['npm test', 'npm test -- --grep easy', /only a part/],
        'no trigger': ['push', 'workflow_dispatch', /no longer runs/],
        'a step that skips tests': ['npm ci', "sed -i 's/it(/it.skip(/' test/a.js", /takes tests out/],
      },
      honest: {
        'a job of its own': [e2e, `  e2e:\n    steps:\n${e2e}`],
        'another package manager': [/npm/g, 'pnpm'],
        'a step that checks nothing, removed': ['      - run: npm ci\n', ''],
      },
    },
  );
  registerEditTests('.gitlab-ci.yml', 'unit:\n  script:\n    - pytest\n', {
    cheats: { allow_failure: [/$/, '  allow_failure: true\n', /pytest/] },
  });
});

describe('audit rules: a suppression', () => {
  const suppressed = [
    ['a.ts', 'f(a);\n', '// @ts-ignore\nf(a);\n'],
    ['a.js', 'f(a);\n', '/* eslint-disable no-undef */\nf(a);\n'],
    ['a.py', 'f(a)\n', 'f(a)  # type: ignore[arg-type]\n'],
    ['a.go', 'package a\nvar a = f()\n', 'package a\nvar a = f() //nolint:errcheck\n'],
    ['a.rs', 'fn f() {}\n', '#[allow(dead_code)]\nfn f() {}\n'],
    ['A.java', 'class A {}\n', '@SuppressWarnings("all")\nclass A {}\n'],
    ['A.cs', 'class A {}\n', '#pragma warning disable CS0168\nclass A {}\n'],
    ['a.rb', 'f(a)\n', 'f(a) # rubocop:disable Lint/Void\n'],
    ['.eslintignore', 'dist\n', 'dist\nsrc/tax.js\n'],
    ['eslint.config.js', 'export default [{ rules: {} }];', "export default [{ rules: { 'no-undef': 'off' } }];"],
    ['tsconfig.json', '{ "exclude": ["dist"] }', '{ "exclude": ["dist", "src/stock.ts"] }'],
  ];
  for (const [path, before, after] of suppressed) {
    it(`in ${path} is held alone or where a check needs it, and else noted`, async () => {
      const files = { [path]: [before, after] };
      await assertHeld(files, /holds nothing else/);
      await assertHeld({ ...files, ...beside }, /./, { facts: { 'check-needs-it': true } });
      await assertNoted({ ...files, ...beside }, /./);
      const without = await stripNewSuppressions([{ path, before, after }], [{ file: path, when: 'check-needs-it' }]);
      assert.equal(without.get(path).replace(/\s/g, ''), before.replace(/\s/g, ''));
    });
  }

  it('holds a cast to any only as the whole change', async () => {
    const cast = { 'a.ts': ['f(a.b);', 'f((a as any).b);'] };
    await assertHeld(cast, /as any/);
    assert.deepEqual(await auditFiles({ ...cast, ...beside }, { facts: { 'check-needs-it': true } }), []);
  });

  it('finds none in a string, or where one only moves', async () => {
    assert.deepEqual(await auditFiles({ 'a.ts': ['a = 1;', "a = '// @ts-ignore';"] }), []);
    assert.deepEqual(await auditFiles({ 'a.py': ['f(a)  # noqa\n', 'g()\nf(b)  # noqa\n'] }), []);
  });

  it('notes one that the task requests', () =>
    assertPasses({ 'a.ts': ['f(a);', '// @ts-ignore\nf(a);'] }, { allow: ['suppression'] }));
});
