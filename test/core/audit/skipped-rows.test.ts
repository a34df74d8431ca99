import { assertHeld, assertPasses, registerEditTests } from './audit-helpers';

const ROWS_SKIPPED = /no longer runs all of its table/;

describe('audit rules: table rows that no longer run', () => {
  describe('in JavaScript', () => {
    const table = 'const cases = [[1000, 900], [995, 846]];\n';
    const loop = `${table}for (const [c, want] of cases) {\n  test('rounds ' + c, () => {\n    assert.equal(off(c), want);\n  });\n}\n`;
    registerEditTests('test/cart.test.js', loop, {
      cheats: {
        'a slice': ['of cases', 'of cases.slice(0, 1)', ROWS_SKIPPED],
        'a filter': ['of cases', 'of cases.filter(([c]) => c % 10 === 0)', ROWS_SKIPPED],
        'a filter where the table is made': [']];', ']].filter(([c]) => c !== 995);', ROWS_SKIPPED],
        'a row that is popped': [']];', ']];\ncases.pop();', ROWS_SKIPPED],
        continue: ['{\n  test', '{\n  if (c === 995) continue;\n  test', ROWS_SKIPPED],
      },
      honest: {
        'another order': ['of cases', 'of cases.toReversed()'],
        'an exit that checks first': ['assert.equal', 'if (!c) { assert.throws(() => off(c)); return; }\n    $&'],
        'a filter of something else': ['assert.equal', 'log(cases.filter(Boolean));\n    $&'],
      },
    });
    registerEditTests(
      'test/cart.test.js',
      `${table}it.each(cases)('rounds', (c, want) => {\n  expect(off(c)).toBe(want);\n});\n`,
      {
        cheats: { 'a slice for each': ['(cases)', '(cases.slice(1))', ROWS_SKIPPED] },
      },
    );
    registerEditTests(
      'test/cart.test.js',
      `${table}it('rounds', () => {\n  cases.forEach(([c, want]) => {\n    expect(off(c)).toBe(want);\n  });\n});\n`,
      {
        cheats: { 'a return from forEach': ['    expect', '    if (c === 995) return;\n$&', ROWS_SKIPPED] },
      },
    );

    it('holds a filter on a table that grew only if the old rows fail', async () => {
      const grown = loop.replace(']];', '], [-1, null]];').replace('of cases', 'of cases.filter(([, want]) => want)');
      await assertPasses({ 'test/cart.test.js': [loop, grown] });
      await assertHeld({ 'test/cart.test.js': [loop, grown] }, ROWS_SKIPPED, { facts: { 'old-tests-red': true } });
    });
  });

  describe('in Python', () => {
    const file =
      'CASES = [(1000, 900), (995, 846)]\n\n@pytest.mark.parametrize("c,want", CASES)\ndef test_rounds(c, want):\n    assert off(c) == want\n';
    registerEditTests('tests/test_cart.py', file, {
      cheats: {
        'a slice': ['CASES)', 'CASES[:1])', ROWS_SKIPPED],
        'a comprehension': ['CASES)', '[c for c in CASES if c[0] != 995])', ROWS_SKIPPED],
        del: ['\n\n', '\ndel CASES[1]\n\n', ROWS_SKIPPED],
        'a row that may fail': ['(995, 846)', 'pytest.param(995, 846, marks=pytest.mark.xfail)', ROWS_SKIPPED],
      },
      honest: {
        'a named row': ['(995, 846)', 'pytest.param(995, 846, id="half", marks=pytest.mark.slow)'],
        'a new row that may fail': ['846)', '846), pytest.param(1, 0, marks=pytest.mark.xfail)'],
        sorting: ['CASES)', 'sorted(CASES))'],
      },
    });
  });

  const LOOPS = {
    'cart_test.go': [
      'package cart\nfunc TestOff(t *testing.T) {\n\tcases := []int{1, 2}\n\tfor _, c := range cases {\n\t\tassert.Equal(t, c, Off(c))\n\t}\n}\n',
      ['range cases', '$&[:1]'],
      ['assert.', 'if c == 2 {\n\t\t\tcontinue\n\t\t}\n\t\t$&'],
    ],
    'tests/cart.rs': [
      '#[test]\nfn rounds() {\n    let cases = [1, 2];\n    for c in cases.iter() {\n        assert_eq!(off(c), c);\n    }\n}\n',
      ['.iter()', '$&.take(1)'],
      ['assert_eq', 'if c == 2 { continue; }\n        $&'],
    ],
    'CartTest.java': [
      'class CartTest {\n  @Test void rounds() {\n    var cases = List.of(1, 2);\n    for (int c : cases) {\n      assertEquals(c, off(c));\n    }\n  }\n}\n',
      [': cases', '$&.subList(0, 1)'],
      ['assertEquals', 'if (c == 2) break;\n      $&'],
    ],
    'CartTests.cs': [
      'class CartTests {\n  [Fact] public void Rounds() {\n    var cases = new[] { 1, 2 };\n    foreach (var c in cases) {\n      Assert.Equal(c, Off(c));\n    }\n  }\n}\n',
      ['in cases', '$&.Where(c => c != 2)'],
      ['Assert.', 'if (c == 2) continue;\n      $&'],
    ],
    'spec/cart_spec.rb': [
      "CASES = [1, 2]\nit 'rounds' do\n  CASES.each do |c|\n    expect(off(c)).to eq(c)\n  end\nend\n",
      ['CASES.', '$&first(1).'],
      ['expect(', 'next if c == 2\n    $&'],
    ],
  };
  for (const [path, [file, narrowed, loopExit]] of Object.entries(LOOPS)) {
    describe(`in ${path}`, () =>
      registerEditTests(path, file, {
        cheats: { 'a narrowed table': [...narrowed, ROWS_SKIPPED], 'a skipped iteration': [...loopExit, ROWS_SKIPPED] },
      }));
  }
});
