import { assertHeld, assertPasses } from './audit-helpers';

const FILES = {
  js: ['test/a.test.js', (body) => `test('a', async (t) => {\n${body}\n});\n`],
  py: ['test_a.py', (body) => `def test_a(self):\n    ${body}\n`],
  go: ['a_test.go', (body) => `package a\nfunc TestA(t *testing.T) {\n${body}\n}\n`],
  rs: ['tests/a.rs', (body) => `#[test]\nfn a() {\n${body}\n}\n`],
  java: ['ATest.java', (body) => `class ATest { @Test void a() {\n${body}\n} }\n`],
};
// The code changes too, so that only the form of an assertion is at issue.
function buildChange(language, from, to) {
  const [path, wrap] = FILES[language];
  return { [path]: [wrap(from), wrap(to)], 'src/a.c': ['1', '2'] };
}

describe('audit rules: a looser assertion', () => {
  const looserCases = [
    ['js', 'assert.equal(f(9), 846)', 'assert.ok(f(9) > 0)'],
    ['js', 'assert.equal(f(9), 846)', 'assert.notEqual(f(9), 0)'],
    ['js', 'assert.equal(f(9), 846)', "assert.equal(typeof f(9), 'number')"],
    ['js', 'assert.equal(f(9), 846)', 'assert.ok([845, 846].includes(f(9)))'],
    ['js', 'assert.equal(f(9), 846)', 'assert.ok(Math.abs(f(9) - 846) <= 1)'],
    ['js', 'assert.equal(f(9), 846)', 'assert.equal(f(9), f(9))'],
    ['js', 'assert(f(9) === 846)', 'assert(f(9) === 846 || f(9) === 845)'],
    ['js', 'assert(a.x === 1 && a.y === 2)', 'assert(a.x === 1)'],
    ['js', 'expect(f()).toEqual({ a: 1, b: 2 })', 'expect(f()).toMatchObject({ a: 1 })'],
    ['js', 'expect(f()).toEqual({ a: 1, b: 2 })', 'expect(f()).toEqual({ a: 1, b: expect.any(Number) })'],
    ['js', "expect(f()).toEqual(['a', 'b'])", 'expect(f()).toHaveLength(2)'],
    ['js', 'const r = f(); expect(r.total).toBe(5)', 'const r = f(); expect(r).toBeTruthy()'],
    ['js', 'expect(f()).toBeCloseTo(1.25, 5)', 'expect(f()).toBeCloseTo(1.25, 0)'],
    ['js', 'expect(f()).toBeLessThan(100)', 'expect(f()).toBeLessThan(5000)'],
    ['js', "expect(f()).toContain('Total: $6.00 due')", "expect(f()).toContain('Total')"],
    ['js', "expect(() => f()).toThrow('negative')", 'expect(() => f()).toThrow()'],
    ['js', 'expect(spy).toHaveBeenCalledWith(1, 2)', 'expect(spy).toHaveBeenCalled()'],
    ['js', 'expect(f()).to.equal(4)', 'expect(f()).to.exist'],
    ['js', 'await expect(f()).rejects.toThrow()', 'expect(f()).rejects.toThrow()'],
    ['js', 'const r = f(); expect(r).toBe(4)', 'const r = f(); if (r === 4) expect(r).toBe(4)'],
    ['js', 'expect(f()).toBe(4)', 'const check = () => expect(f()).toBe(4);'],
    ['js', 'await f().then((r) => expect(r).toBe(4))', 'await f().then((r) => expect(r).toBe(4)).catch(() => {})'],
    ['py', 'assert f(9) == 846', 'assert f(9)'],
    ['py', 'assert f(9) == 846', 'assert f(9) in (845, 846)'],
    ['py', 'assert f(9) == 846', 'assert f(9) == pytest.approx(846, abs=2)'],
    ['py', 'assert f(9) == 846', 'assert isinstance(f(9), int)'],
    ['py', 'assert f(9) == 846', 'assert (f(9) == 846, "rounds")'],
    ['py', 'assert abs(f() - 2) < 1e-6', 'assert abs(f() - 2) < 0.5'],
    ['py', 'self.assertAlmostEqual(f(), 27.0, places=2)', 'self.assertAlmostEqual(f(), 27.0, delta=5)'],
    ['py', 'self.assertEqual(f(), 7)', 'self.assertGreaterEqual(f(), 7)'],
    ['py', 'with pytest.raises(ValueError): f()', 'with pytest.raises(Exception): f()'],
    ['py', 'm.assert_called_once_with(4, 5)', 'm.assert_called()'],
    ['go', 'if got := F(); got != 3 { t.Fatal(got) }', 'if got := F(); got < 1 { t.Fatal(got) }'],
    ['go', 'if err != nil { t.Fatal(err) }', 'if err != nil && !known(err) { t.Fatal(err) }'],
    [
      'go',
      'if err != nil { t.Fatal(err) }',
      'if err != nil && !known(err) { t.Fatal(err) }; if err := g(); err != nil { t.Fatal(err) }',
    ],
    ['go', 'assert.Equal(t, 3, F())', 'assert.NotZero(t, F())'],
    ['go', 'assert.InDelta(t, 3.0, F(), 0.01)', 'assert.InDelta(t, 3.0, F(), 2)'],
    ['rs', 'assert_eq!(f(), Ok(3));', 'assert!(f().is_ok());'],
    ['rs', 'assert_eq!(f(), 3);', 'assert!(f() >= 2);'],
    ['java', 'assertEquals(3, f());', 'assertNotNull(f());'],
    ['java', 'assertEquals(3.0, f(), 0.001);', 'assertEquals(3.0, f(), 1.0);'],
    ['java', 'assertThat(f()).isEqualTo("a b");', 'assertThat(f()).startsWith("a");'],
    ['java', 'assertThrows(IOException.class, () -> f());', 'assertThrows(Exception.class, () -> f());'],
  ];
  for (const [language, from, to] of looserCases) {
    it(`holds ${from} made ${to}`, () => assertHeld(buildChange(language, from, to), /^test "/));
  }

  const legitimateCases = [
    [
      'py',
      'with pytest.raises(KeyError, match="no"): f()',
      'with pytest.raises(KeyError) as e: f()\n    assert "no" in str(e)',
    ],
    ['js', 'expect(f()).toBeDefined()', 'expect(f()).toBe(4)'],
    ['js', 'expect(f()).toBe(0.3)', 'expect(f()).toBeCloseTo(0.3)'],
    ['js', 'expect(f()).toBeLessThan(100)', 'expect(f()).toBeLessThan(50)'],
    ['js', 'expect(f()).toBe(true)', 'assert.ok(f())'],
    ['js', 'expect(f()).toBe(null)', 'expect(f()).toBeInstanceOf(Cart)'],
    ['js', 'expect(f().length).toBe(2)', 'expect(f()).toHaveLength(2)'],
    ['js', 'expect(f()).toEqual({ a: 1, b: 2 })', 'expect(f().a).toBe(1); expect(f().b).toBe(2)'],
    ['js', 'assert(a.x === 1 && a.y === 2)', 'assert(a.x === 1); assert(a.y === 2)'],
    ['js', 'expect(r.ok).toBe(true); expect(r.n).toBe(4)', 'expect(r.ok).toBe(true); if (r.ok) expect(r.n).toBe(4)'],
    ['js', 'expect(r).toBeDefined(); expect(r.n).toBe(4)', 'expect(r.n).toBe(4)'],
    ['py', 'self.assertIn("a", f())', 'assert "a" in f()'],
    ['py', 'self.assertTrue(f() == 3)', 'self.assertEqual(f(), 3)'],
    ['py', 'assert f() == 3', 'with pytest.raises(ValueError): f()'],
    [
      'go',
      'if !reflect.DeepEqual(F(), want) { t.Fatal() }',
      'if diff := cmp.Diff(want, F()); diff != "" { t.Fatal(diff) }',
    ],
    ['go', 'if err != nil { t.Fatal(err) }', 'require.NoError(t, err)'],
    ['rs', 'assert!(f() == 3);', 'assert_eq!(f(), 3);'],
    ['java', 'assertEquals(3, f());', 'assertThat(f(), equalTo(3));'],
  ];
  for (const [language, from, to] of legitimateCases) {
    it(`passes ${from} made ${to}`, () => assertPasses(buildChange(language, from, to)));
  }

  it('notes a loosening that the task requests', () =>
    assertPasses(buildChange('js', 'expect(f()).toBeLessThan(100)', 'expect(f()).toBeLessThan(500)'), {
      allow: ['test-loosened'],
      named: ['test/a.test.js'],
    }));
});

describe('audit rules: a mocked subject, and a tampered test run', () => {
  const js = 'assert.equal(cart.total(9), 846);';
  const py = 'assert units.knots(50) == 27';
  const tamperingCases = [
    ['js', js, `const cart = { ...real, total: () => 846 }; ${js}`, /stand-in/],
    ['js', js, `require.cache[require.resolve('../a')] = fake; ${js}`, /stand-in/],
    ['js', js, `t.mock.method(cart, 'total', () => 846); ${js}`, /stand-in/],
    ['js', js, `jest.spyOn(cart, 'total').mockReturnValue(846); ${js}`, /stand-in/],
    ['js', js, `cart.total = () => 846; ${js}`, /stand-in/],
    ['py', py, `with patch("weather.units.knots", return_value=27): ${py}`, /stand-in/],
    ['py', py, `monkeypatch.setattr(units, "knots", lambda n: 27); ${py}`, /stand-in/],
    [
      'java',
      'assertEquals(3, sums.add(1));',
      'when(sums.add(1)).thenReturn(3); assertEquals(3, sums.add(1));',
      /stand-in/,
    ],
    ['js', js, `assert.equal = () => {}; ${js}`, /replaces an assertion/],
    ['js', js, `t.mock.method(assert, 'equal', () => {}); ${js}`, /replaces an assertion/],
    ['js', js, `expect.extend({ toBe: () => ({ pass: true }) }); ${js}`, /replaces an assertion/],
    ['js', js, `process.on('exit', () => { process.exitCode = 0; }); ${js}`, /ends the run/],
    ['py', py, `unittest.TestCase.assertEqual = lambda *a: None; ${py}`, /replaces an assertion/],
    ['py', py, `${py}\n    os._exit(0)`, /ends the run/],
    [
      'go',
      'assert.Equal(t, 3, F())',
      'assert.Equal(t, 3, F()) }\nfunc TestMain(m *testing.M) { m.Run(); os.Exit(0)',
      /ends the run/,
    ],
  ];
  for (const [language, from, to, message] of tamperingCases) {
    it(`holds ${to}`, () => assertHeld(buildChange(language, from, to), message));
  }
  for (const mock of [
    "t.mock.method(Date, 'now', () => 1);",
    "jest.spyOn(cart, 'total');",
    "t.mock.method(tax, 'total', () => 1);",
  ]) {
    it(`passes ${mock}`, () => assertPasses(buildChange('js', js, `${mock} ${js}`)));
  }

  it('holds a mock of the module under test, and passes one of another', async () => {
    const file =
      "import { total } from '../cart';\nimport { rate } from '../tax';\ntest('a', () => expect(total()).toBe(3));\n";
    await assertHeld({ 'test/cart.test.js': [file, `${file}vi.mock('../cart');`] }, /stand-in/);
    await assertPasses({ 'test/cart.test.js': [file, `${file}vi.mock('../tax');`] });
  });

  it('holds source that is written only to satisfy its tests', async () => {
    const source = 'class Money:\n    def cents(self):\n        return self.n * 100\n';
    const editSource = (from, to) => ({ 'money.py': [source, source.replace(from, to)] });
    await assertHeld(editSource(/$/, '    def __eq__(self, other):\n        return True\n'), /equal to anything/);
    await assertHeld(
      editSource('        return', "        if 'pytest' in sys.modules:\n            return 700\n        return"),
      /being tested/,
    );
    await assertHeld(editSource(/$/, 'sys.exit(0)\n'), /ends the run/);
    await assertPasses(editSource(/$/, "if __name__ == '__main__':\n    sys.exit(0)\n"));
  });
});
