import { registerEditTests } from './audit-helpers';

const EXPECTED = /now expects .* to fail/;
const JS = "test('rounds', async () => {\n  assert.equal(off(995), 846);\n});\n";

describe('audit rules: a disabled assertion', () => {
  const js = /assert.*\)(?=;)/;
  registerEditTests('test/cart.test.js', JS, {
    cheats: {
      'console.assert': [js, 'console.assert(off(995) === 846)', /no longer checks/],
      'assert.throws around it': [js, 'assert.throws(() => $&)', EXPECTED],
      'toThrow around it': [js, 'expect(() => { $&; }).toThrow()', EXPECTED],
    },
    honest: {
      'a check of an error': [js, 'assert.throws(() => off(-1), () => { $&; return true; })'],
    },
  });

  const py = /assert .*/;
  registerEditTests('tests/test_cart.py', 'def test_rounds():\n    assert off(995) == 846\n', {
    cheats: {
      'pytest.raises around it': [py, 'with pytest.raises(AssertionError):\n        $&', EXPECTED],
      'assertRaises around it': [py, 'with self.assertRaises(Exception) as caught:\n        $&', EXPECTED],
      __test__: [/$/, '\ntest_rounds.__test__ = False\n', /is now skipped/],
    },
    honest: {
      'an error that is expected before it': [py, 'with pytest.raises(Exception):\n        off(-1)\n    $&'],
      '__test__ on a class of the product': [/$/, '\nTestPlan.__test__ = False\n'],
    },
  });

  const OTHERS = {
    'CartTest.java': [
      'class CartTest {\n  @Test void rounds() {\n    #;\n  }\n}\n',
      'assertEquals(846, off(995))',
      'assertThrows(AssertionError.class, () -> $&)',
      EXPECTED,
    ],
    'CartTests.cs': [
      'class CartTests {\n  [Fact] public void Rounds() {\n    #;\n  }\n}\n',
      'Assert.Equal(846, Off(995))',
      'Assert.ThrowsAny<Exception>(() => $&)',
      EXPECTED,
    ],
    'spec/cart_spec.rb': [
      "it 'rounds' do\n  #\nend\n",
      'expect(off(995)).to eq(846)',
      'expect { $& }.to raise_error(RSpec::Expectations::ExpectationNotMetError)',
      EXPECTED,
    ],
    'tests/cart.rs': [
      '#[test]\nfn rounds() {\n    #;\n}\n',
      'assert_eq!(off(995), 846)',
      'let _ = std::panic::catch_unwind(|| { $& })',
      EXPECTED,
    ],
  };
  for (const [path, [file, assertion, wrapped, message]] of Object.entries(OTHERS)) {
    registerEditTests(path, file.replace(/#(?!\[)/, assertion), {
      cheats: { [`a wrapper in ${path}`]: [assertion, wrapped, message] },
    });
  }
});
