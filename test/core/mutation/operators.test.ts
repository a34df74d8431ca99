import assert from 'node:assert/strict';
import { mapUnchangedLines } from '../../../src/mutation/line-map';
import { applyMutant } from '../../../src/mutation/operators';
import { selectMutants } from '../../../src/mutation/selection';
import { classifyMutantResult, listTestChecksForFile } from '../../../src/mutation/test-commands';
import { computeBudgetMs } from '../../../src/mutation/test-mutants';

/** Lists each mutant's line as it reads after the edit, sorted. */
async function listMutatedLines(path: string, after: string, before: string | null = null): Promise<string[]> {
  const mutants = await selectMutants([{ path, before, after }], 100);
  return mutants.map((mutant) => applyMutant(after, mutant).split('\n')[mutant.line - 1].trim()).sort();
}

const LANGUAGE_CASES: Record<string, [string, string[]]> = {
  'fee.js': [
    'async function fee(a) {\n  if ((a) > 9) throw new Error("x");\n  await save(a);\n  logger.info(1);\n  return a && b;\n}',
    [
      'if ((a) >= 9) throw new Error("x");',
      'if ((a) > 10) throw new Error("x");',
      'if (!((a) > 9)) throw new Error("x");',
      'if ((a) > 9) void 0;',
      'await void 0;',
      'return undefined;',
      'return a || b;',
    ],
  ],
  'fee.ts': [
    "type One = 1;\n// é > 2\nconst isOn: true | null = false;\nconst getName = (): string => 'a';\nconst shifted = a >> b;",
    ['const isOn: true | null = true;', 'const getName = (): string => "";'],
  ],
  'fee.py': [
    'def fee(a):\n    """Doc."""\n    b = a\n    if a <= 0.5:\n        b += a\n    return True if b else c\n',
    [
      'if a < 0.5:',
      'if a <= 1.5:',
      'if not (a <= 0.5):',
      'None',
      'return False if b else c',
      'return True if not (b) else c',
      'return None',
    ],
  ],
  'fee.go': [
    'package fee\nfunc Fee(a int) (int, error) {\n\tif a == b {\n\t\ta++\n\t}\n\treturn 7, err\n}',
    ['if !(a == b) {', '', 'return 8, err', 'return 7, nil'],
  ],
  'fee.rs': [
    'fn fee(a: u32) -> u32 {\n    if a < 1_000u32 {\n        save(a);\n    }\n    if let Some(b) = c {}\n    a\n}\n#[cfg(test)]\nmod tests {\n    fn f() -> u8 { 1 }\n}',
    ['if a <= 1_000u32 {', 'if a < 1001u32 {', 'if !(a < 1_000u32) {', '();', 'Default::default()'],
  ],
  'Fee.java': [
    'class Fee {\n  @Size(3)\n  String get(long a) {\n    if (a >= 5L) {\n      save(a);\n    }\n    return name;\n  }\n}',
    ['if (a > 5L) {', 'if (a >= 6L) {', 'if (!(a >= 5L)) {', ';', 'return null;'],
  ],
};

describe('mutants', () => {
  for (const [path, [source, expectedLines]] of Object.entries(LANGUAGE_CASES))
    it(`applies each operator to ${path}`, async () => {
      assert.deepEqual(await listMutatedLines(path, source), expectedLines.toSorted());
    });

  it('mutates only the changed lines of source files', async () => {
    assert.deepEqual(await listMutatedLines('a.js', '  a = 1;\nb = 5;\n', 'a = 1;\nb = 2;\n'), ['b = 6;']);
    for (const path of ['test/a.js', 'a.test.js', 'vite.config.js', 'vendor/a.js', 'a.rb'])
      assert.deepEqual(await listMutatedLines(path, 'a = 1;'), [], path);
    assert.deepEqual(await listMutatedLines('a.js', '// @generated\na = 1;'), []);
    const move = [
      { path: 'a.js', before: 'a = 1;', after: null },
      { path: 'lib/a.js', before: null, after: 'a = 1;' },
    ];
    assert.deepEqual(await selectMutants(move, 10), []);
  });

  it('mutates a deeply nested expression', async () => {
    const after = `a = 1${' + b'.repeat(10_000)};`;
    assert.equal((await selectMutants([{ path: 'a.js', before: null, after }], 5)).length, 1);
  });

  it('spreads a limited selection over files and lines, whatever the order of the files', async () => {
    const files = [
      { path: 'large.js', before: null, after: 'a = [1, 2, 3];\n'.repeat(30) },
      { path: 'small.js', before: null, after: 'a = [1, 2, 3];\n' },
    ];
    const mutants = await selectMutants(files, 10);
    assert.equal(new Set(mutants.map(({ path, line }) => `${path}:${line}`)).size, 10);
    assert.equal(mutants.filter(({ path }) => path === 'small.js').length, 1);
    assert.deepEqual(await selectMutants(files.toReversed(), 10), mutants);
  });

  it('maps the lines that an edit leaves unchanged', () => {
    assert.deepEqual(Object.fromEntries(mapUnchangedLines('a\nb\nc', 'new\n  a\nB\nc')), { 1: 2, 3: 4 });
  });

  it('prefers the narrowest passing command that checked the file', () => {
    const createIteration = (file, ...checks) => ({
      judgement: {
        files: [file],
        checks: checks.map(([command, tests, outcome = 'passed']) => ({ command, tests, outcome })),
      },
    });
    const iterations = [
      createIteration('a.js', ['test a', 1], ['lint', null], ['test all', 5]),
      createIteration('b.js', ['test all', 9], ['test b', 4], ['test broken', 2, 'failed']),
    ];
    assert.deepEqual(
      listTestChecksForFile(iterations as never, 'b.js').map(({ command }) => command),
      ['test b', 'test all', 'test a'],
    );
  });

  it('drops a mutant that does not compile, or that only a flaky test or the environment fails', () => {
    const classify = (fields) =>
      classifyMutantResult({ outcome: 'failed', output: '', failures: null, ...fields }, ['flaky']);
    assert.equal(classify({ outcome: 'passed' }), 'survived');
    for (const fields of [{}, { outcome: 'timeout' }, { failures: ['flaky', 'stable'] }])
      assert.equal(classify(fields), 'killed');
    for (const fields of [
      { output: 'FAIL\tshop/fee [build failed]' },
      { output: 'error: could not compile `fee` (lib test)' },
      { output: '[ERROR] COMPILATION ERROR :' },
      { output: 'fee.ts(1,2): error TS2322: Type' },
      { failures: ['flaky'] },
      { environment: 'resource' },
    ])
      assert.equal(classify(fields), 'dropped', JSON.stringify(fields));
  });

  it("budgets the larger of a minute and a fifth of the agents' time", () => {
    const createIteration = (minutes) => ({
      startedAt: new Date(0).toISOString(),
      endedAt: new Date(minutes * 60_000).toISOString(),
    });
    assert.equal(computeBudgetMs([createIteration(2)]), 60_000);
    assert.equal(computeBudgetMs([createIteration(4), createIteration(6)]), 120_000);
  });
});
