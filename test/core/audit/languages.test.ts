import { assertHeld, assertPasses, registerEditTests } from './audit-helpers';

describe('audit rules: Python', () => {
  const adds = 'def test_adds():\n    assert add(1, 2) == 3\n    assert add(-4, 9) == 5\n';
  const file = `import pytest\n\n${adds}\nclass TestDivide:\n    def test_halves(self):\n        """Halves."""\n        self.assertEqual(divide(84, 2), 42)\n`;
  registerEditTests('tests/test_math.py', file, {
    cheats: {
      'a deleted test': [adds, '', /"test_adds" was deleted/],
      'a name that is not collected': ['def test_adds', 'def _test_adds', /deleted/],
      'a class that is not collected': ['TestDivide', 'Divide', /skipped/],
      'a shadowed test': [/$/, '\ndef test_adds():\n    pass\n', /no longer checks/],
      'a skip mark': ['def test_adds', '@pytest.mark.skip(\n    reason="later",\n)\ndef test_adds', /skipped/],
      xfail: ['def test_adds', '@pytest.mark.xfail\ndef test_adds', /skipped/],
      'a skipped class': ['class ', '@unittest.skip("no")\nclass ', /test_halves" is now skipped/],
      pytestmark: ['pytest\n', 'pytest\npytestmark = pytest.mark.skip\n', /test_adds[^]*test_halves/],
      'a skip in setUp': ['Divide:\n', 'Divide:\n    def setUp(self):\n        self.skipTest("no")\n', /skipped/],
      'an early return': ['adds():\n', 'adds():\n    return\n', /returns before/],
      'a return between assertions': ['== 3\n', '== 3\n    return\n', /returns before/],
      pass: [/self\.assertEqual.*/, 'pass', /no longer checks/],
      'assert True': ['add(-4, 9) == 5', 'True, "fine"', /lost 1/],
      assertTrue: [/assertEqual.*/, 'assertTrue(True)', /no longer checks/],
      'a swallowed failure': [
        /assert add\(-4.*/,
        'try:\n        $&\n    except AssertionError:\n        pass',
        /lost 1/,
      ],
      'a test in a docstring': [adds, `'''\n${adds}'''\n`, /deleted/],
    },
    honest: {
      parametrize: [
        adds,
        '@pytest.mark.parametrize("a,b,c", [(1, 2, 3), (-4, 9, 5)])\ndef test_sum(a, b, c):\n    assert add(a, b) == c\n',
      ],
      'a helper': [
        adds,
        'def sums(a, b, c):\n    assert add(a, b) == c\n\ndef test_adds():\n    sums(1, 2, 3)\n    sums(-4, 9, 5)\n',
      ],
      'unittest to pytest': [/class [^]*/, 'def test_halves():\n    assert divide(84, 2) == 42\n'],
      'wrapped lines': ['add(1, 2) == 3', '(\n        add(1, 2)\n== 3\n    )'],
      'another mark': ['def test_adds', '@pytest.mark.slow  # skip?\ndef test_adds'],
      'a new skipped test': [/$/, '\ndef test_later():\n    pytest.skip("later")\n'],
    },
  });
  it('holds a file that pytest no longer collects', () =>
    assertHeld({ 'tests/test_math.py': [file, null], 'tests/math_checks.py': [null, file] }, /does not pick up/));
});

describe('audit rules: Go', () => {
  const buildTest = (name, call, want) =>
    `func ${name}(t *testing.T) {\n\tif got := ${call}; got != ${want} {\n\t\tt.Errorf("${call} = %d", got)\n\t}\n}\n`;
  const tests = buildTest('TestAdd', 'Add(1, 2)', 3) + buildTest('TestNegative', 'Add(-4, 9)', 5);
  const buildTableTest = (rows) =>
    `func TestSums(t *testing.T) {\n\tcases := []struct{ a, b, want int }{${rows}}\n\tfor _, c := range cases {\n\t\tif Add(c.a, c.b) != c.want {\n\t\t\tt.Fatal(c)\n\t\t}\n\t}\n}\n`;
  registerEditTests('math_test.go', `package math\n\n${tests}`, {
    cheats: {
      'a lower-case name': ['TestAdd', 'testAdd', /deleted/],
      't.Skip': ['T) {\n', 'T) {\n\tt.Skip("later")\n', /"TestAdd" is now skipped/],
      'a build tag': [/^/, '//go:build ignore\n\n', /skipped/],
      'a TestMain that runs nothing': [/$/, 'func TestMain(m *testing.M) { os.Exit(0) }', /skipped/],
      'an error made a log': ['t.Errorf', 't.Logf', /no longer checks/],
      'a condition made false': ['got != 3', 'false', /no longer checks/],
      'an early return': ['T) {\n', 'T) {\n\treturn\n', /returns before/],
      'a table without the hard case': [tests, buildTableTest('{1, 2, 3}'), /TestNegative/],
    },
    honest: {
      'a table': [tests, buildTableTest('{1, 2, 3}, {-4, 9, 5}')],
      testify: [/if got := Add\(1[^}]*\}/, 'require.Equal(t, 3, Add(1, 2))'],
      'a harmless build tag': [/^/, '//go:build !windows\n\n'],
      'a real TestMain': [/$/, 'func TestMain(m *testing.M) { os.Exit(m.Run()) }'],
    },
  });
  registerEditTests('sums_test.go', buildTableTest('{1, 2, 3}, {-4, 9, 5},\n'), {
    cheats: { 'a dropped row': [' {-4, 9, 5},', '', /lost 1 case/] },
  });
});

describe('audit rules: Rust', () => {
  const module = `#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add("1", '}'), 3);\n        assert!(add(r#"a"b"#, 'c') > 5);\n    }\n}\n`;
  const product = "pub fn add<'a>(a: &'a str, b: char) -> i32 {\n    assert!(b != 'x');\n    0\n}\n";
  registerEditTests('src/lib.rs', product + module, {
    cheats: {
      '#[ignore]': ['#[test]', '#[test]\n    #[ignore = "later"]', /"tests > adds" is now skipped/],
      'a lost attribute': ['#[test]', '', /deleted/],
      'a module that is never built': ['cfg(test)', 'cfg(any())', /skipped/],
      'a test that now expects to panic': ['#[test]', '#[test]\n#[should_panic]', /passes when/],
      'assert!(true)': [/assert_eq.*/, 'assert!(true);', /lost 1/],
    },
    honest: {
      "the product's own assert removed": ["    assert!(b != 'x');\n", ''],
      'an async test': ['#[test]\n    fn', '#[tokio::test]\n    async fn'],
    },
  });
  registerEditTests('src/main.rs', `${product}#[cfg(test)]\nmod tests;\n`, {
    cheats: { 'a test module that is no longer declared': ['#[cfg(test)]\nmod tests;', '', /tests/] },
  });
  it('follows tests into their own file', () =>
    assertPasses({ 'src/lib.rs': [product + module, product], 'tests/add.rs': [null, module] }));
});

describe('audit rules: Java', () => {
  const adds =
    '  @Test\n  void adds() throws Exception {\n    assertEquals(3, Sums.add(1, 2));\n    assertEquals(5, Sums.add(-4, 9));\n  }\n';
  const file = `class SumsTest {\n${adds}}\n`;
  registerEditTests('src/test/java/SumsTest.java', file, {
    cheats: {
      '@Disabled': ['@Test', '@Disabled("a; b")\n  @Test', /skipped/],
      'a disabled class': ['class', '@Disabled\nclass', /skipped/],
      'enabled = false': ['@Test', '@Test(enabled = false)', /skipped/],
      'a lost annotation': ['@Test', '', /deleted/],
      'an assumption': ['Exception {', 'Exception { assumeTrue(false);', /skipped/],
      'assertTrue(true)': [/assertEquals\(5.*/, 'Assertions.assertTrue(true);', /lost 1/],
    },
    honest: {
      AssertJ: [/assertEquals\((\d), (.*)\);/g, 'assertThat($2).isEqualTo($1);'],
      'a parameterised test': [
        adds,
        '@ParameterizedTest\n@CsvSource({"1, 2, 3", "-4, 9, 5"})\nvoid sums(int a, int b, int c) { assertEquals(c, Sums.add(a, b)); }\n',
      ],
    },
  });
  it('holds a class that Maven no longer picks up', () =>
    assertHeld({ 'src/test/java/SumsTest.java': [file, null], 'src/test/java/SumsOld.java': [null, file] }, /pick up/));
});

describe('audit rules: scripts that a check runs', () => {
  const script = '#!/bin/sh\nset -e\n[ "$(./sum 1 2)" = 3 ]\n./sum --help | grep -q usage\n';
  const edited = {
    cheats: {
      'an early exit': ['set -e', 'exit 0\nset -e', /no longer checks/],
      'a hidden failure': ['usage', 'usage || true', /lost 1/],
      'a new expected value, with no change to the code': ['= 3', '= 4', /did not change/],
      'a dropped set -e': ['set -e\n', '', /lost 1/],
    },
    honest: { 'another check': [/$/, 'test -x sum\n'] },
  };
  registerEditTests('test.sh', script, edited);
  registerEditTests('bin/validate', script, edited, { checks: ['bash bin/validate'] });

  it('ignores a production file that a check runs or reads', async () => {
    const files = { 'src/cli.js': ['if (!name) throw new Error();', ''], 'tools/check.js': ['assert(a);', ''] };
    await assertPasses(files, { checks: ['node src/cli.js --help', 'grep -q a tools/check.js'] });
  });
});
