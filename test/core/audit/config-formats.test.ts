import { assertHeld, assertPasses, registerEditTests } from './audit-helpers';

const beside = { 'src/a.js': ['a = 1;', 'a = 2;'] };

describe('audit rules: configuration formats', () => {
  registerEditTests('pyproject.toml', '[tool.pytest.ini_options] # runner\naddopts = """\n-q\n"""\n', {
    cheats: { 'a filter in a multi-line TOML string': ['-q', '-q\n-k easy', /-k easy/] },
    honest: { 'a TOML comment that names a filter': ['# runner', '# addopts = "-k easy"'] },
  });
  registerEditTests(
    'pyproject.toml',
    '[tool]\n  coverage = { report = { fail_under = 95 } }\n  seed = 9007199254740993\n',
    {
      cheats: { 'a lower threshold in an indented inline table': ['95', '50', /fail_under was relaxed from 95 to 50/] },
      beside,
    },
  );
  registerEditTests('Cargo.toml', '[lints.clippy]\nunwrap_used = "deny"\n', {
    cheats: { 'a lower lint level in a table': ['"deny"', '{ level = "allow" }', /relaxed from deny to allow/] },
    honest: { 'a lint that gains a priority': ['"deny"', '{ level = "deny", priority = 0 }'] },
  });
  registerEditTests('.config/nextest.toml', '[profile]\n', {
    cheats: { 'a default filter under a dotted key': [/$/, 'ci.default-filter = "test(easy)"\n', /test\(easy\)/] },
  });
  registerEditTests(
    'tsconfig.json',
    '/*\n * Shared.\n */\n{ "extends": "./base", "compilerOptions": { "strict": true, }, }',
    {
      cheats: {
        'a relaxed option after a block comment': ['true', 'false', /strict was relaxed/],
        'a duplicate key that overrides an option': ['true,', 'true, "strict": false', /strict was relaxed/],
      },
      beside,
    },
  );
  registerEditTests('.npmrc', 'fund=false\n', {
    cheats: { 'a quoted script shell that runs nothing': [/$/, 'script-shell="/bin/true"\n', /script-shell/] },
    honest: { 'a real script shell': [/$/, 'script-shell=/bin/bash\n'] },
  });
  registerEditTests('.editorconfig', '[*.cs]\n  dotnet_diagnostic.CA2000.severity = error\n', {
    cheats: { 'a lower severity under an indented key': ['error', 'none', /relaxed from error to none/] },
    beside,
  });
  registerEditTests('setup.cfg', '[tool:pytest]\naddopts:\n    -q\n', {
    cheats: { "a filter on configparser's continuation line": [/$/, '    --ignore=tests/hard\n', /tests\/hard/] },
  });

  it('passes an escaped pattern that moves from JSON to JavaScript', () => {
    const options = JSON.stringify({ testPathIgnorePatterns: ['slow\\.js$'] });
    return assertPasses({
      'package.json': [`{ "jest": ${options} }`, '{}'],
      'jest.config.js': [null, `module.exports = ${options};`],
    });
  });

  it('tolerates malformed files, and holds the loss of their settings', async () => {
    for (const path of ['pyproject.toml', 'tsconfig.json', '.npmrc'])
      await assertPasses({ ...beside, [path]: ['[a', '{"a": [= '] });
    const before = '[tool.coverage.report]\nfail_under = 95\n';
    await assertHeld({ ...beside, 'pyproject.toml': [before, `${before}[`] }, /fail_under was removed/);
  });
});
