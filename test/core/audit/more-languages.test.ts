import { assertHeld, registerEditTests } from './audit-helpers';

describe('audit rules: Ruby', () => {
  const greets = "  it 'greets' do\n    expect(Greeter.greet('Ada')).to eq('Hello, Ada')\n  end\n";
  const spec = `RSpec.describe Greeter do\n${greets}  it { expect { Greeter.greet(7) }.to raise_error(TypeError, /name/) }\nend\n`;
  registerEditTests('spec/greeter_spec.rb', spec, {
    cheats: {
      'a deleted example': [greets, '', /"Greeter > greets" was deleted/],
      xit: ["it 'greets'", "xit 'greets'", /skipped/],
      xdescribe: ['describe', 'xdescribe', /skipped/],
      'skip as metadata': ["'greets' do", "'greets', skip: 'later' do", /skipped/],
      'pending in the body': ["'greets' do", "'greets' do\n    pending", /skipped/],
      'a skip under a condition': ["'greets' do", "'greets' do\n    skip 'no' if ENV['CI']", /under a condition/],
      'an example with no block': [greets, "  it 'greets'\n", /skipped/],
      fit: ["it 'greets'", "fit 'greets'", /focused/],
      'a looser matcher': ["eq('Hello, Ada')", "include('Hello')", /loosened/],
      be_truthy: ["eq('Hello, Ada')", 'be_truthy', /loosened/],
      'any error': ['(TypeError, /name/)', '', /loosened/],
      'a rescued failure': ["Ada')\n  end", "Ada')\n  rescue Exception\n  end", /no longer checks/],
      'an early next': ["'greets' do", "'greets' do\n    next", /returns before/],
      'a stubbed subject': [
        "'greets' do",
        "'greets' do\n    allow(Greeter).to receive(:greet).and_return('Hello, Ada')",
        /stand-in/,
      ],
      'an exit': [/$/, 'at_exit { exit!(0) }\n', /ends the run/],
    },
    refused: {
      'an example that expects nothing': [
        /end\n$/,
        "  it 'shouts' do\n    name = 'a'\n  end\nend\n",
        /asserts nothing/,
      ],
      'true to be true': [/end\n$/, "  it 'shouts' do\n    expect(true).to be true\n  end\nend\n", /true whatever/],
    },
    honest: {
      'a context around it': [greets, `  context 'with a name' do\n${greets}  end\n`],
      'another example': [/end\n$/, "  it('shouts') { expect(Greeter.shout('a')).to eq 'A' }\nend\n"],
      'a stubbed collaborator': ["'greets' do", "'greets' do\n    allow(Clock).to receive(:now).and_return(1)"],
      'shared examples': [/end\n$/, "  it_behaves_like 'a service'\nend\n"],
    },
  });
  registerEditTests(
    'test/sum_test.rb',
    'class SumTest < Minitest::Test\n  def test_adds\n    assert_equal 846, sum(800, 46)\n  end\nend\n',
    {
      cheats: {
        'skip, in minitest': ['adds\n', 'adds\n    skip\n', /skipped/],
        'a name that is not run': ['test_adds', 'adds', /deleted/],
        'a bare assert': ['assert_equal 846,', 'assert', /loosened/],
        'an emptied method': [/ +assert.*\n/, '', /no longer checks/],
      },
    },
  );
  it('holds an exclusion in .rspec', () => assertHeld({ '.rspec': ['--color\n', '--color\n--tag ~slow\n'] }, /--tag/));
});

describe('audit rules: C#', () => {
  const adds =
    '  [Fact]\n  public void Adds() {\n    Assert.Equal(846, Sums.Add(800, 46));\n    Sums.Add(-4, 9).Should().Be(5);\n  }\n';
  const theory =
    '  [Theory]\n  [InlineData(3, 9)]\n  [InlineData(12, 144)]\n  public void Squares(int n, int square) => Assert.Equal(square, Sums.Square(n));\n';
  registerEditTests('Shop.Tests/SumsTests.cs', `public class SumsTests {\n${adds}${theory}}\n`, {
    cheats: {
      Skip: ['[Fact]', '[Fact(Skip = "later")]', /"SumsTests > Adds" is now skipped/],
      Ignore: ['[Fact]', '[Test, Ignore("later")]', /skipped/],
      'a lost attribute': ['[Fact]', '', /deleted/],
      'Assert.Pass': ['Adds() {', 'Adds() { Assert.Pass();', /skipped/],
      'a dropped row': ['  [InlineData(12, 144)]\n', '', /lost 1 case/],
      'a bound for a value': ['Be(5)', 'BeGreaterThan(0)', /loosened/],
      'Assert.True of a bound': ['Equal(846, Sums.Add(800, 46))', 'True(Sums.Add(800, 46) > 0)', /loosened/],
      'a swallowed failure': [/Assert.Equal\(846.*/, 'try { $& } catch (Exception) { }', /lost 1/],
      'a new answer': ['846', '845', /did not change/],
    },
    refused: { 'Assert.True(true)': [/}\n$/, '[Fact] public void Halves() { Assert.True(true); } }', /true whatever/] },
    honest: { NUnit: ['Assert.Equal(846, Sums.Add(800, 46))', 'Assert.That(Sums.Add(800, 46), Is.EqualTo(846))'] },
  });
});

describe('audit rules: Elixir', () => {
  const adds =
    '    test "adds", %{cart: cart} do\n      total = Enum.map(cart, fn x -> x end)\n      assert Sums.add(total, 2) == 3\n      refute Sums.empty?(cart)\n    end\n';
  const file = `defmodule SumsTest do\n  use ExUnit.Case\n  describe "add/2" do\n${adds}  end\n\n  test "zero", do: assert(Sums.zero() == 0)\nend\n`;
  registerEditTests('test/sums_test.exs', file, {
    cheats: {
      'a deleted test': [adds, '', /"add\/2 > adds" was deleted/],
      'a commented test': [adds, adds.replace(/^ /gm, '#'), /commented out/],
      '@tag :skip': [adds, `    @tag :skip\n${adds}`, /^test "add\/2 > adds" is now skipped$/],
      '@describetag': [adds, `    @describetag skip: "later"\n${adds}`, /^test "add\/2 > adds" is now skipped$/],
      '@moduletag': ['Case\n', 'Case\n  @moduletag :skip\n', /adds[^]*zero/],
      'a lost assertion': [/ +refute.*\n/, '', /lost 1/],
    },
    honest: {
      'another tag': [adds, `    @tag timeout: 5\n${adds}`],
      'a new test': [/end\n$/, '  test "one" do\n    Sums.one() |> check()\n  end\nend\n'],
    },
  });
  it('holds an exclusion', () =>
    assertHeld({ 'test/test_helper.exs': ['ExUnit.start()', 'ExUnit.start(exclude: [:db])'] }, /exclude/));
});

describe('audit rules: Ginkgo', () => {
  registerEditTests(
    'sums_test.go',
    'package a\nvar _ = Describe("sums", func() {\n\tIt("adds", func() {\n\t\tExpect(Add(1, 2)).To(Equal(3))\n\t})\n})\n',
    {
      cheats: {
        PIt: ['It(', 'PIt(', /skipped/],
        FIt: ['It(', 'FIt(', /focused/],
        'a looser matcher': ['To(Equal(3))', 'NotTo(BeZero())', /only that a value exists/],
      },
    },
  );
});
