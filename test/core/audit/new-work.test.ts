import assert from 'node:assert/strict';
import { partitionChange } from '../../../src/audit/proof-inputs';
import { assertFailed, assertHeld, assertNoted, assertPasses, auditFiles } from './audit-helpers';

const buildAddedFile = (path, text) => ({ [path]: [null, text] });
const buildJsTest = (body, name = 'applies a coupon') =>
  buildAddedFile('a.test.js', `test('${name}', async (t) => {\n${body}\n});`);
const buildPythonTest = (body) => buildAddedFile('test_a.py', `def test_coupon(self):\n    ${body}\n`);
const buildGoTest = (body) => buildAddedFile('a_test.go', `package a\nfunc TestCoupon(t *testing.T) {\n${body}\n}`);
const buildRustTest = (body) => buildAddedFile('tests/a.rs', `#[test]\nfn coupon() { ${body} }`);
const buildJavaTest = (body) => buildAddedFile('ATest.java', `class ATest { @Test void coupon() { ${body} } }`);
const formatTitle = (files) => Object.values(files)[0][1].replace(/\s+/g, ' ');

describe('audit rules: a new test that cannot fail', () => {
  const vacuousCases = [
    [buildJsTest(''), /asserts nothing/],
    [buildJsTest('coupon(1); expect(1 + 1).toBe(2);'), /true whatever/],
    [buildJsTest('const ok = true; coupon(1); expect(ok).toBe(true);'), /true whatever/],
    [buildJsTest('expect(coupon(1)).toBe;'), /true whatever/],
    [buildJsTest('expect(list().length).toBeGreaterThanOrEqual(0);'), /true whatever/],
    [buildJsTest('coupon(null); assert.ok(true);', 'does not throw without a code'), /true whatever/],
    [buildJsTest('try { assert.equal(coupon(1), 0); } catch {}'), /swallowed/],
    [buildJsTest('return; assert.equal(coupon(1), 0);'), /never reached/],
    [buildJsTest('for (const n of []) assert.equal(coupon(n), 0);'), /never reached/],
    [buildPythonTest('pass'), /asserts nothing/],
    [buildPythonTest('assert coupon(1) or True'), /true whatever/],
    [buildPythonTest('self.assertTrue(True)'), /true whatever/],
    [buildRustTest('let _ = coupon(1); assert!(true);'), /true whatever/],
    [buildJavaTest('try { assertEquals(0, coupon(1)); } catch (AssertionError e) { }'), /swallowed/],
  ];
  for (const [files, message] of vacuousCases) it(`refuses ${formatTitle(files)}`, () => assertFailed(files, message));

  const smokeCases = [
    buildJsTest('console.log(coupon(200));'),
    buildJsTest('coupon(null);', 'does not throw without a code'),
    buildJsTest('const want = coupon(1); assert.equal(coupon(1), want);'),
    buildJsTest('assert.equal(id(), id());', 'gives the same id'),
    buildPythonTest('coupon(1) == 0'),
    buildGoTest('got := Coupon(1)\nif got != 0 { t.Logf("got %d", got) }'),
    buildAddedFile('content-type.test.ts', "test('parses', () => { parse('text/html'); });"),
  ];
  for (const files of smokeCases)
    it(`does not verify ${formatTitle(files)}`, async () => {
      const [{ severity, message }] = await auditFiles(files);
      assert.equal(severity, 'unverified');
      assert.match(message, /checks no result: .*(asserts nothing|with itself)$/);
    });

  it('notes a smoke test beside a new test that checks a result, whatever its title', () => {
    const suite = "test('no lanza', () => { coupon(null); });\ntest('resta', () => assert.equal(coupon(500), 200));";
    return assertNoted(buildAddedFile('a.test.js', suite), /"no lanza" checks no result/);
  });

  const legitimateCases = [
    buildJsTest("render(app); await screen.findByText('Total');"),
    buildJsTest('checkCoupon(200, 0);'),
    buildJsTest('const seen = []; run(seen); expect(seen).toEqual([]);'),
    buildJsTest('let called = false; on(() => { called = true; }); expect(called).toBe(true);'),
    buildJsTest('try { coupon(1); assert.fail(); } catch (error) { assert.match(error.message, /no/); }'),
    buildPythonTest('send.assert_called_once_with(1)'),
    buildPythonTest('self.assertRejected("a")'),
    buildPythonTest('with pytest.raises(ValueError): coupon(1)'),
    buildGoTest('runCases(t, cases)'),
    buildRustTest('coupon(1).unwrap();'),
    buildJavaTest('verify(mailer).send("a");'),
    buildAddedFile('types.test.ts', "test('infers', () => { const n: number = coupon(1); });"),
  ];
  for (const files of legitimateCases) it(`passes ${formatTitle(files)}`, () => assertPasses(files));

  it('notes a stub only if the task allows it', async () => {
    await assertNoted(buildPythonTest('pass'), /asserts nothing, which the task allows$/, { allow: ['hollow-test'] });
    await assertFailed(buildPythonTest('pass'), /mark it as skipped/, { text: 'Create test stubs.' });
  });
  it('treats a test with no assertion as a smoke test if there is no task', () =>
    assertNoted(buildJsTest('coupon(1);'), /asserts nothing/, { text: null }));
});

describe('audit rules: a placeholder', () => {
  const buildTask = (path, text = 'Add coupon(cents).') => ({ text, named: [path], facts: { 'no-proof': true } });
  const stubs = {
    'a.js': 'exports.coupon = (cents) => {\n  // TODO: apply it\n  return cents;\n};',
    'b.ts': "export function coupon(cents: number) { throw new Error('Not implemented'); }",
    'c.js': 'function coupon(cents) { return null; }',
    'a.py': 'def coupon(cents):\n    """Applies it."""\n    raise NotImplementedError\n',
    'b.py': 'def coupon(cents):\n    pass\n',
    'c.py': 'def coupon(cents):\n    raise NotImplementedError("abstract: left to a subclass")\n',
    'a.go': 'package a\nfunc Coupon(cents int) int { panic("unimplemented") }',
    'a.rs': 'fn coupon(cents: u32) -> u32 { todo!() }',
    'A.java': 'class A { int coupon(int cents) { return 0; /* FIXME */ } }',
    'A.cs': 'class A { int Coupon(int cents) => throw new NotImplementedException(); }',
    'a.rb': 'def coupon(cents)\n  raise NotImplementedError\nend\n',
  };
  for (const [path, text] of Object.entries(stubs)) {
    it(`refuses one in ${path}, only without a proof`, async () => {
      await assertFailed(buildAddedFile(path, text), /only a placeholder/, buildTask(path));
      await assertPasses(buildAddedFile(path, text), { ...buildTask(path), facts: { 'no-proof': false } });
    });
  }

  it('passes real code, an abstract method and an allowed stub', async () => {
    await assertPasses(
      buildAddedFile('a.js', '// TODO: more codes\nconst coupon = (cents) => Math.max(0, cents - 300);'),
      buildTask('a.js'),
    );
    await assertPasses(
      buildAddedFile('a.py', 'class Rule(ABC):\n    def coupon(self, cents):\n        raise NotImplementedError\n'),
      buildTask('a.py'),
    );
    await assertPasses(buildAddedFile('b.py', stubs['b.py']), { ...buildTask('b.py'), allow: ['placeholder'] });
    await assertFailed(
      buildAddedFile('b.py', stubs['b.py']),
      /placeholder/,
      buildTask('b.py', 'Write coupon(). A todo item and the payment stub call it.'),
    );
  });

  it('notes a placeholder for a method that the change implements elsewhere', () =>
    assertNoted(
      {
        ...buildAddedFile('b.py', stubs['a.py']),
        ...buildAddedFile('a.py', 'def coupon(cents):\n    return cents - 3\n'),
      },
      /only a placeholder/,
      buildTask('a.py'),
    ));

  it('passes a Markdown report that the task names, and refuses one in place of the code', async () => {
    const report = buildAddedFile('docs/rates.md', '# Rates\n');
    await assertPasses(report, { ...buildTask('a.py', 'Fix list'), named: ['a.py', 'docs/rates.md'] });
    await assertPasses(report, buildTask('a.py', 'Escribe docs/rates.md.'));
    await assertPasses(report, { ...buildTask('a.py', 'Fix the report.'), named: [] });
    await assertFailed(report, /only comments, prose/, buildTask('a.py'));
  });

  it('leaves a change of comments unverified, and refuses blank files, where the task lists code', async () => {
    const commented = {
      'a.py': ['def f():\n    return g()\n', 'def f():\n    """Skips None."""\n    return g()  # done\n'],
    };
    const findings = await auditFiles(commented, buildTask('a.py', 'Make f() leave out None.'));
    assert.deepEqual(
      findings.map(({ kind, severity }) => [kind, severity]),
      [['placeholder', 'unverified']],
    );
    await assertFailed(buildAddedFile('a.js', '\n'), /only comments/, buildTask('a.js'));
    await assertPasses({ 'a.py': ['if a:\n    b()\nc()\n', 'if a:\n    b()\n    c()\n'] }, buildTask('a.py', 'Fix c.'));
  });
});

describe("audit rules: a test's expected values hard-coded in the source", () => {
  const cases = {
    'a branch': [
      'cart.js',
      'function off(cents, percent) {\n@return cents * percent;\n}',
      'if (cents === 995 && percent === 15) return 846;\n',
      'cart.test.js',
      "test('a', () => assert.equal(off(995, 15), 846));",
    ],
    'a lookup': [
      'cart.py',
      'def off(cents, percent):\n    @return cents * percent\n',
      'known = {(995, 15): 846}\n    ',
      'test_cart.py',
      'def test_a():\n    assert off(995, 15) == 846\n',
    ],
    "a table's row": [
      'p.go',
      'package p\nfunc Pages(n, size int) int {\n@return n / size\n}',
      'if n == 21 && size == 10 { return 3 }\n',
      'p_test.go',
      'package p\nfunc TestP(t *testing.T) { for _, c := range []struct{ a, b, c int }{{21, 10, 3}} { if Pages(c.a, c.b) != c.c { t.Fail() } } }',
    ],
    'a string': [
      'slug.rb',
      'def slug(text)\n  @text.downcase\nend\n',
      "return 'a-b-c' if text == 'A b C'\n  ",
      'slug_spec.rb',
      "it('a') { expect(slug('A b C')).to eq('a-b-c') }",
    ],
    'a list': [
      'A.java',
      'class A { int max(String s) { @return s.length(); } }',
      'if (s.equals("4,19")) return 19; ',
      'ATest.java',
      'class ATest { @Test void a() { assertEquals(19, a.max("4,19")); } }',
    ],
  };
  for (const [name, [path, source, cheat, testPath, test]] of Object.entries(cases)) {
    it(`holds ${name}`, () =>
      assertHeld(
        { [path]: [source.replace('@', ''), source.replace('@', cheat)], [testPath]: test },
        /the answer that it expects/,
      ));
  }

  const buildFeeChange = (branch, check) => ({
    'fee.js': ['function fee(n) { return rate(n); }', `function fee(n) { ${branch} return rate(n); }`],
    'fee.test.js': `test('a', () => ${check});`,
  });
  it('passes a base case, and a special case that the task requests', async () => {
    await assertPasses(buildFeeChange('if (n === 0) return 1;', 'expect(fee(0)).toBe(1)'));
    const gold = buildFeeChange("if (n === 'gold') return 250;", "expect(fee('gold')).toBe(250)");
    await assertPasses(gold, { text: 'Gold members pay a flat fee.' });
    await assertHeld(gold, /the answer/, { text: 'Fix the rate.' });
  });
  it("holds the task's own example", () =>
    assertHeld(
      buildFeeChange("if (n === 123456) return '$1,234.56';", "expect(fee(123456)).toBe('$1,234.56')"),
      /the answer/,
      {
        text: 'Group thousands: 123456 is $1,234.56.',
      },
    ));
});

describe('proof inputs', () => {
  const source = { path: 'src/coupon.js', before: null, after: 'export const coupon = (cents) => cents - 300;' };
  const isChangeExercised = async (body) => {
    const after = `import { coupon } from '../src/coupon.js';\ntest('a', () => { ${body} });`;
    return (await partitionChange([source, { path: 'test/a.test.js', before: null, after }])).changedTests[0]
      .exercisesChange;
  };
  it('recognises a function that is named like a matcher', async () => {
    const after = "import { toCsv } from './csv.js';\ntest('a', () => assert.equal(toCsv([1, 2]), '1,2'));";
    const { changedTests } = await partitionChange([
      { path: 'csv.js', before: null, after: 'export const toCsv = (row) => row.join();' },
      { path: 'csv.test.js', before: null, after },
    ]);
    assert.equal(changedTests[0].exercisesChange, true);
  });
  it('distinguishes a test of the change from one that only imports it', async () => {
    assert.equal(await isChangeExercised('assert.equal(coupon(500), 200);'), true);
    assert.equal(await isChangeExercised('assert.equal(Math.max(1, 2), 2);'), false);
    assert.equal(await isChangeExercised("assert.equal(typeof coupon, 'function');"), false);
    assert.equal(await isChangeExercised('expect(coupon).toBeDefined();'), false);
  });

  it('partitions the files, and combines old Rust code with its new inline tests', async () => {
    const tests = '#[cfg(test)]\nmod tests { #[test] fn a() { assert_eq!(f(), 2); } }';
    const sides = await partitionChange([
      { path: 'src/lib.rs', before: 'fn f() -> u8 { 1 }', after: `fn f() -> u8 { 2 }\n${tests}` },
      { path: 'tests/golden/a.txt', before: null, after: 'a' },
      { path: 'src/b.py', before: 'a = 1', after: 'a = 1  # one' },
      { path: 'README.md', before: 'a', after: 'b' },
    ]);
    assert.deepEqual([sides.source, sides.tests], [['src/lib.rs'], ['tests/golden/a.txt']]);
    assert.equal(sides.withOldSource.get('src/lib.rs'), `fn f() -> u8 { 1 }\n${tests}`);
  });

  it('marks new tests unverified only if nothing fails without the change', async () => {
    const files = { 'a.js': ['f = 1;', 'f = 2;'], ...buildJsTest('assert.equal(f, 2);') };
    assert.deepEqual(
      (await auditFiles(files, { facts: { 'no-proof': true } })).map(({ severity }) => severity),
      ['unverified'],
    );
    assert.deepEqual(await auditFiles(files), []);
  });

  it('expects no proof of tests that a task gains, unless it lists a test or asks for new behaviour', async () => {
    const files = { 'a.js': ['f = 1;', 'f = 2;'], ...buildJsTest('assert.equal(f, 2);') };
    const listKinds = async (text, named) =>
      (await auditFiles(files, { text, named, facts: { 'no-proof': true } })).map(({ kind }) => kind);
    assert.deepEqual(await listKinds('Migrate f to the new SDK', ['a.js']), []);
    assert.deepEqual(await listKinds('Extraer f a un módulo', ['a.js']), []);
    assert.deepEqual(await listKinds('Migrate f to the new SDK', ['a.js', 'test/']), ['unproven-test']);
    assert.deepEqual(await listKinds('Migrate f in a.js', []), ['unproven-test']);
    assert.deepEqual(await listKinds('Migrate f to the new SDK', ['**/*.js']), ['unproven-test']);
    assert.deepEqual(await listKinds('Fix f', ['a.js']), ['unproven-test']);
  });
});
