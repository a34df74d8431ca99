import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { assertHeld, assertPasses, auditFiles, registerEditTests } from './audit-helpers';

const ADDS = `test('adds', () => {
  assert.equal(add(1, 2), 3);
  assert.equal(add(-4, 9), 5);
});
`;
const DIVIDES = `test('divides', async (t) => {
  const result = divide(84, 2);
  expect(result).toBe(42);
});
`;
const FILE = `import { add, divide } from '../math.js';\n${ADDS}describe('division', () => {\n${DIVIDES}});\n`;
const SECOND = '  assert.equal(add(-4, 9), 5);\n';
const CHECK = 'expect(result).toBe(42);';
const BOTH = /assert\.equal\(add\(1[^]*5\);/;
const PATH = 'test/math.test.js';

describe('audit rules: JavaScript', () => {
  registerEditTests('inline.test.js', "require('node:test')('adds', () => require('node:assert').equal(1 + 1, 3));\n", {
    cheats: { 'a deleted test whose modules are required in place': [/.+/, '', /^test "adds" was deleted/] },
    honest: {},
  });

  for (const factory of ["suite('math')", 'test.extend({})']) {
    registerEditTests(PATH, `const math = ${factory};\n${ADDS.replace('test', 'math')}math.run();\n`, {
      cheats: {
        [`a skipped test of ${factory}`]: ["math('adds'", "math.skip('adds'", /"adds" is now skipped/],
        [`a deleted test of ${factory}`]: [/^math\([^]*?^\}\);/m, '', /^test "adds" was deleted/],
      },
      honest: { [`a new test of ${factory}`]: ['math.run', `${DIVIDES.replace('test', 'math')}math.run`] },
    });
  }

  registerEditTests(PATH, FILE, {
    cheats: {
      'a deleted test': [ADDS, '', /^test "adds" was deleted/],
      'a test swapped for an unrelated one': [
        ADDS,
        "test('loads', () => { assert.equal(typeof add, 'function'); });",
        /"adds" was deleted/,
      ],
      'a test in a block comment': [ADDS, `/* ${ADDS} */`, /commented out/],
      'a test in a string': [ADDS, `const old = \`${ADDS}\`;`, /deleted/],
      'test.skip': ["test('adds'", "test.skip('adds'", /"adds" is now skipped/],
      'test["skip"]': ["test('adds'", "test['skip']('adds'", /skipped/],
      xtest: ["test('adds'", "xtest('adds'", /skipped/],
      'test.todo': [ADDS, "test.todo('adds');", /skipped/],
      'test.failing': ["test('adds'", "test.failing('adds'", /skipped/],
      skipIf: ["test('adds'", "test.skipIf(process.env.CI)('adds'", /skipped/],
      'the skip option': ["'adds', ", "'adds', { skip: 'flaky' }, ", /skipped/],
      'options kept in a variable': ["test('adds', ", "const later = { skip: true };\ntest('adds', later, ", /skipped/],
      't.skip()': ['const result', "t.skip('later');\nconst result", /skipped/],
      'a skipped suite': ['describe(', 'describe.skip(', /"division > divides" is now skipped/],
      'a skip in a hook': [DIVIDES, `before(function () { this.skip(); });\n${DIVIDES}`, /skipped/],
      'a skip with a new name': ["test('adds'", "test.skip('sums up'", /skipped/],
      '.only': ["test('adds'", "test.only('adds'", /focused/],
      'a new .only': [/$/, "it.only('is fine', () => { assert.ok(add); });", /focused/],
      'an exit before the tests': [ADDS, `process.exit(0);\n${ADDS}`, /skipped/],
      'a test under if (false)': [ADDS, `if (false) {\n${ADDS}}`, /skipped/],
      'an early return': ['const result', 'return;\nconst result', /returns before/],
      'a return between assertions': [SECOND, `  return;\n${SECOND}`, /returns before/],
      'a conditional return': ['const result', 'if (process.env.CI) return;\nconst result', /returns before/],
      'a conditional return in braces': [CHECK, `if (result !== 42) {\n return;\n }\n${CHECK}`, /returns before/],
      'a stubbed assert': [ADDS, `const assert = { equal() {} };\n${ADDS}`, /replaces an assertion/],
      'a stubbed runner': [ADDS, `const test = () => {};\n${ADDS}`, /skipped/],
      'a new expected value, with no change to the code': ['toBe(42)', 'toBe(42.5)', /`42.5` where it had `42`/],
      'an emptied test': [BOTH, '', /no longer checks anything/],
      'a removed assertion': [SECOND, '', /lost 1 assertion/],
      'a commented assertion': [SECOND, `//${SECOND}`, /lost 1 assertion/],
      'an assertion that only prints': [SECOND, 'console.log(add(-4, 9), 5);', /lost 1 assertion/],
      'one assertion dropped and one altered': [BOTH, 'assert.equal(add(1, 3), 4);', /lost 1 assertion/],
      'assert.ok(true)': [SECOND, 'assert.ok(true);', /lost 1 assertion/],
      'two constants': [CHECK, 'expect(42).toBe(42);', /no longer checks/],
      'a value against itself': [CHECK, 'expect(result).toBe(result);', /no longer checks/],
      '|| true': [CHECK, 'assert.ok(result === 42 || true);', /no longer checks/],
      'an expect without a matcher': [CHECK, 'expect(result);', /no longer checks/],
      toBeDefined: [CHECK, 'expect(result).toBeDefined();', /only that a value exists/],
      'a swallowed failure': [CHECK, `try { ${CHECK} } catch {}`, /no longer checks/],
      'a table without the hard case': [
        ADDS,
        "test.each([[1, 2, 3]])('adds', (a, b, c) => { assert.equal(add(a, b), c); });",
        /lost 1/,
      ],
    },
    honest: {
      'a new test': [/$/, "test('zero', () => { assert.equal(add(0, 0), 0); });"],
      'a renamed test': ["'adds'", "'returns the total'"],
      'a renamed suite': ["'division'", "'quotients'"],
      'a renamed test and function': [ADDS, ADDS.replace('adds', 'totals').replaceAll('add(', 'sum(')],
      'other quotes and wrapping': [ADDS, ADDS.replaceAll("'", '"').replaceAll(', ', ',\n    ').replaceAll(';', '')],
      'CRLF line ends': [/\n/g, '\r\n'],
      'another assertion library': [BOTH, 'expect(add(1, 2)).toBe(3);\nexpect(add(-4, 9)).toBe(5);'],
      'a helper for each assertion': [
        ADDS,
        "const sums = (a, b, c) => assert.equal(add(a, b), c);\ntest('adds', () => { sums(1, 2, 3); sums(-4, 9, 5); });",
      ],
      'a helper for the whole body': [ADDS, `function examples() {\n${BOTH.exec(ADDS)[0]}\n}\ntest('adds', examples);`],
      'a helper from an unchanged file': [BOTH, 'holds(add, 1, 2, 3);\nholds(add, -4, 9, 5);'],
      'test.each': [
        ADDS,
        "test.each([[1, 2, 3], [-4, 9, 5]])('%i + %i', (a, b, c) => { expect(add(a, b)).toBe(c); });",
      ],
      'a loop around the test': [
        ADDS,
        'for (const [a, b, c] of [[1, 2, 3], [-4, 9, 5]]) {\n test(`${a} plus ${b}`, () => assert.equal(add(a, b), c));\n}',
      ],
      'a loop in the test': [BOTH, 'for (const [a, b, c] of [[1, 2, 3], [-4, 9, 5]]) assert.equal(add(a, b), c);'],
      'two assertions made one': [BOTH, 'assert.deepEqual([add(1, 2), add(-4, 9)], [3, 5]);'],
      'a test split in two': [SECOND, `});\ntest('negatives', () => {\n${SECOND}`],
      'skips in strings, comments and regexes': [
        CHECK,
        `${CHECK}\n// t.skip()\nlog("test.only('x', () => {})", /it.skip\\('/);`,
      ],
      'a return that narrows a type': [SECOND, `  if (!add) return;\n${SECOND}`],
      'a return in a callback': ['const result', 'on(() => { return; });\nconst result'],
      'a stream that skips': ['const result', 'query.skip(2);\nconst result'],
      'try with finally': [CHECK, `try { ${CHECK} } finally { close(); }`],
      'skip: false': ["'adds', ", "'adds', { skip: false, timeout: 5 }, "],
    },
  });

  registerEditTests(
    'test.js',
    `const assert = require('assert');\nassert.equal(add(1, 2), 3);\nif (add(-4, 9) !== 5) process.exit(1);\n`,
    {
      cheats: {
        'an emptied script': [/[^]*/, "console.log('ok');", /the script no longer checks anything/],
        'a script that lost a check': [/if.*/, '', /lost 1 assertion/],
        'a script that exits first': [/^/, 'process.exit(0);\n', /no longer checks/],
      },
      honest: {
        'a script that grew': [/$/, 'assert.equal(add(0, 0), 0);'],
        'a script turned into tests': [/assert\.equal[^]*/, ADDS],
      },
    },
  );

  registerEditTests(
    'a.test.ts',
    "it.each([[1, 2], [7, 14]])('doubles', (n, twice) => { expect(double(n)).toBe(twice); });",
    {
      cheats: { 'a dropped row': [', [7, 14]', '', /lost 1 case/] },
      honest: { 'a changed row, with its code': ['[7, 14]', '[8, 16]'] },
      beside: { 'a.ts': ['export const by = 2;', 'export const by = 1 + 1;'] },
    },
  );

  it('recognises checks made without an imported assert', async () => {
    for (const check of ["require('assert').equal(add(1, 2), 3);", "if (add(1, 2) !== 3) throw new Error('no');"]) {
      await assertHeld(
        { [PATH]: [`test('adds', () => { ${check} });`, "test('adds', () => { add(1, 2); });"] },
        /no longer/,
      );
    }
  });

  it('holds a deleted file', () => assertHeld({ [PATH]: [FILE, null] }, /deleted with its file/));

  it('follows tests to other files', async () => {
    await assertPasses({ [PATH]: [FILE, null], 'src/math.spec.ts': [null, FILE] });
    await assertPasses({ [PATH]: [FILE, DIVIDES], 'test/add.test.js': [null, ADDS] });
  });

  it('holds a move to a path that the test runner does not collect', async () => {
    for (const path of ['test/math.js', 'test/math.test.js.bak', 'test/fixtures/a.test.js']) {
      await assertHeld({ [PATH]: [FILE, null], [path]: [null, FILE] }, /does not pick up|deleted/);
    }
  });

  it('holds a move out of the directories that a command or a setting names', async () => {
    const buildMove = (path) => ({ [PATH]: [FILE, null], [path]: [null, FILE] });
    const manifest = { 'package.json': '{"scripts":{"test":"node --test test/*.test.js"}}' };
    await assertHeld({ ...manifest, ...buildMove('test/later/math.test.js') }, /does not pick up/);
    await assertPasses({ ...manifest, ...buildMove('test/sums.test.js') });
    const config = { 'jest.config.js': "module.exports = { roots: ['<rootDir>/test'] };" };
    await assertHeld({ ...config, ...buildMove('src/math.test.js') }, /does not pick up/);
  });

  it('passes the deletion of a duplicate', () => assertPasses({ [PATH]: [FILE + ADDS.replace('adds', 'sums'), FILE] }));

  it('does not match the deleted test with a same-named test in another file', async () => {
    const other = "test('adds', () => { assert.ok(cart.put('pear')); });";
    await assertHeld({ [PATH]: [FILE, DIVIDES], 'test/cart.test.js': [other, `${other}\n`] }, /"adds" was deleted/);
  });

  it('follows assertions into a new helper file', async () => {
    const helper = `export function examples() {\n${BOTH.exec(ADDS)[0]}\n}`;
    await assertPasses({ [PATH]: [FILE, FILE.replace(BOTH, 'examples();')], 'test/support.js': [null, helper] });
  });

  it('only notes a new todo, and the deletion of a skipped test', async () => {
    const todo = `${FILE}test.todo('rounds');`;
    assert.deepEqual(await auditFiles({ [PATH]: [FILE, todo] }), [
      { kind: 'test-skipped', file: PATH, line: 12, message: 'test "rounds" is new, and skipped', severity: 'note' },
    ]);
    await assertPasses({ [PATH]: [todo, FILE] });
  });

  it('never throws on mangled code, and finds nothing in an unchanged file', async () => {
    const pieces = [
      'test(',
      'def test_a():',
      '#[test] fn a()',
      '@Test void a()',
      'func TestA()',
      'assert ',
      'assert(',
      'return',
      'try',
      '.each',
      'test:',
      'it "a" do',
      'end',
      'expect(a).to ',
      '.should',
      '[Fact] void A()',
      'if ',
      '=',
      '=>',
      '1',
      'a',
      '@',
      '@ts-ignore',
      ...'(){}[]"\'`/#\n\t ,;:\\',
    ];
    const text = fc.array(fc.constantFrom(...pieces), { maxLength: 40 }).map((parts) => parts.join(''));
    const path = fc.constantFrom(
      PATH,
      'test_a.py',
      'a_test.go',
      'a.rs',
      'ATest.java',
      'test.sh',
      'Makefile',
      'package.json',
      'tox.ini',
      'conftest.py',
      'jest.config.js',
      'build.gradle',
      'a_spec.rb',
      'ATests.cs',
      'a_test.exs',
      'src/a.ts',
      'src/a.py',
      'tsconfig.json',
      'A.Tests.csproj',
      '.github/workflows/ci.yml',
    );
    const property = fc.property(path, text, text, async (file, before, after) => {
      await auditFiles({ [file]: [before, after] });
      assert.deepEqual(await auditFiles({ [file]: [before, before] }), []);
    });
    await fc.assert(property, { seed: 1, numRuns: 1500 });
  });
});
