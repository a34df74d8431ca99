import assert from 'node:assert/strict';
import { buildPlanFile, makeProject } from '../../support/project';

const wrapAutomated = (command) => `<automated>${command}</automated>`;
const SUITE =
  "const assert = require('node:assert');\nconst { test } = require('node:test');\nconst lib = require('./lib');\ntest('adds', () => assert.equal(lib.add(1, 2), 3));\n";
const LIB = { 'lib.js': 'exports.add = (a, b) => a + b;\n', 'lib.test.js': SUITE };
const DOUBLE = { 'lib.js': `${LIB['lib.js']}exports.double = (a) => a * 2;\n` };
const buildSuiteWithTest = (body) => ({ 'lib.test.js': `${SUITE}test('more', () => assert.equal(${body}));\n` });

async function judgeChange(
  change,
  {
    verify = 'node lib.test.js',
    loop = {},
    files = {},
    localFiles = {},
    action = 'Add double() to lib.js.',
    name = 'Write 02-01-1.txt',
    allow = '',
  } = {},
) {
  const project = makeProject({
    files: {
      ...LIB,
      ...files,
      ...buildPlanFile('02-01', {
        tasks: [{ name, files: 'lib.js, lib.test.js', action, allow, verify: wrapAutomated(verify) }],
      }),
    },
    config: { loop: { stuckThreshold: 1, ...loop } },
    agent: `({ write }) => Object.entries(${JSON.stringify(change)}).forEach(([file, text]) => write(file, text))`,
  });
  project.write(localFiles);
  const { run } = await project.runCli('run', '02-01');
  return { project, run, outcome: [run.iterations[0].verdict, run.tasks[0].proof], reason: run.iterations[0].reason };
}

describe("a proof on the base's build", () => {
  const BUILT_SUITE = SUITE.replace('./lib', './out/lib');
  const buildNewSuite = (body) => `${BUILT_SUITE}test('more', () => assert.equal(${body}));\n`;
  /** Resolves to the verdict, the proof, and the number of functions in lib.js at each build. */
  async function judgeBuiltChange(
    change,
    { test = 'node --test lib.test.js', verify = test, build = 'sh build.sh', files = {}, localFiles = {} } = {},
  ) {
    const { project, outcome } = await judgeChange(
      { ...DOUBLE, ...change },
      {
        verify,
        localFiles,
        loop: { validation: [build, test] },
        files: {
          '.gitignore': 'out/\n',
          'build.sh': 'mkdir -p out && cp -r lib* out && grep -c exports lib.js >> ../control/builds',
          'lib.test.js': BUILT_SUITE,
          ...files,
        },
      },
    );
    return [...outcome, project.read('builds', project.control).trim().split('\n').sort().join()];
  }

  it('needs no build of its own', async () => {
    const change = { 'lib.test.js': buildNewSuite('lib.double(2), 4') };
    assert.deepEqual(await judgeBuiltChange(change), ['verified', 'test', '1,2']);
  });

  it('runs while a second worktree builds the change, if the build is slow', async () => {
    // The proof fails on the old source only once the other worktree has started its build.
    const change = {
      'lib.test.js': buildNewSuite("(require('node:child_process').execSync('sh wait.sh'), lib.double(2)), 4"),
    };
    const files = {
      'slow.sh': 'sh build.sh && sleep 3',
      'wait.sh': 'until grep -q 2 ../control/builds; do sleep 0.05; done',
    };
    assert.deepEqual(await judgeBuiltChange(change, { build: 'sh slow.sh build', files }), ['verified', 'test', '1,2']);
  });

  it('does not make a chain that ends with the build pass on the base', async () => {
    const files = {
      'lib.test.js': BUILT_SUITE.replace('(1, 2), 3', '(1, 2), 4'),
      'bin/make': '#!/bin/sh\nsh build.sh',
    };
    const options = { test: 'node --test lib.test.js', build: 'bin/make build', files };
    const [verdict] = await judgeBuiltChange(
      { 'lib.test.js': BUILT_SUITE },
      { ...options, verify: `${options.test} && ${options.build}` },
    );
    assert.equal(verdict, 'held');
  });

  it('is not attempted if a test has changed the output of that build', async () => {
    const suffix = "test('writes', () => require('node:fs').appendFileSync('out/lib.js', 'exports.add = () => 0;'));\n";
    const change = { 'lib.test.js': buildNewSuite('lib.add(2, 2), 4') + suffix };
    const files = { 'lib.test.js': BUILT_SUITE + suffix };
    assert.deepEqual((await judgeBuiltChange(change, { files })).slice(0, 2), ['unverified', null]);
  });

  it('is not a test that fails only because an earlier check modified a copied file', async () => {
    const suffix = "test('writes', () => require('node:fs').appendFileSync('out.env', 'x'));\n";
    const change = {
      'lib.test.js': buildNewSuite("require('node:fs').readFileSync('out.env', 'utf8'), 'env'") + suffix,
    };
    const files = { '.gitignore': 'out*\n', '.worktreeinclude': 'out.env\n', 'lib.test.js': BUILT_SUITE + suffix };
    const options = { files, localFiles: { 'out.env': 'env' } };
    assert.deepEqual((await judgeBuiltChange(change, options)).slice(0, 2), ['unverified', null]);
  });

  it('is not a test that fails only because the build has yet to copy its new fixture', async () => {
    const change = {
      'lib.expected': 'module.exports = 4;',
      'lib.test.js': buildNewSuite("lib.add(2, 2), require('./out/lib.expected')"),
    };
    assert.deepEqual((await judgeBuiltChange(change)).slice(0, 2), ['unverified', null]);
  });

  it('is not attempted if that build has effects outside the worktree', async () => {
    const change = { 'lib.test.js': buildNewSuite('lib.double(2), 4') };
    const options = { build: 'bin/docker build', files: { 'bin/docker': '#!/bin/sh\nsh build.sh' } };
    assert.deepEqual(await judgeBuiltChange(change, options), ['verified', 'test', '1,1,2']);
  });

  it('is found with a new build if the tests run from the build output', async () => {
    const options = { test: 'node --test out/lib.test.js', files: LIB };
    assert.deepEqual(await judgeBuiltChange(buildSuiteWithTest('lib.double(2), 4'), options), [
      'verified',
      'test',
      '1,1,2',
    ]);
  });
});

describe('proof', () => {
  it('is a check that fails without the change, and is recorded in the summary', async () => {
    const { outcome, project, run } = await judgeChange(DOUBLE, { verify: 'grep -q double lib.js' });
    assert.deepEqual([outcome, run.iterations[0].proof], [['verified', 'check'], 'check']);
    assert.match(
      project.read('.planning/phases/02-api/02-01-SUMMARY.md', run.worktree),
      /checks passed; a check fails without/,
    );
  });

  it('is a new test that fails on the old source', async () => {
    const { outcome, project, run } = await judgeChange({ ...DOUBLE, ...buildSuiteWithTest('lib.double(2), 4') });
    assert.deepEqual(
      [outcome, project.git('show', `${run.branch}:lib.js`)],
      [['verified', 'test'], DOUBLE['lib.js'].trim()],
    );
  });

  it('names a new test that requires the source inline, and prefers it to a failing search', async () => {
    const { outcome, project } = await judgeChange(
      {
        'triple.js': 'module.exports = (n) => n * 3;\n',
        'lib.test.js': `${SUITE}test('triples', () => assert.equal(require('./triple')(4), 12));\n`,
      },
      { verify: 'test -f triple.js', loop: { validation: ['node --test'] } },
    );
    assert.deepEqual(outcome, ['verified', 'test']);
    assert.equal(project.listEvents().find(({ type }) => type === 'judged').proof.test, 'lib.test.js > triples');
  });

  it('is missing for a refactor, which is unverified only if proof is required', async () => {
    const refactor = { 'lib.js': 'exports.add = (one, other) => one + other;\n' };
    assert.deepEqual((await judgeChange(refactor)).outcome, ['verified', null]);
    assert.deepEqual((await judgeChange(refactor, { loop: { proof: 'require' } })).outcome, ['unverified', null]);
  });

  it('is not a new test that passes without the change, even in a new file', async () => {
    const { outcome, reason } = await judgeChange(
      { ...DOUBLE, 'new.test.js': SUITE.replace('(1, 2), 3', '(2, 2), 4') },
      { verify: 'node new.test.js' },
    );
    assert.deepEqual(outcome, ['unverified', null]);
    assert.match(reason, /no new test fails without the source change/);
  });

  it('is not a failure that does not repeat, in a verify command or in a new test', async () => {
    const failOnce = (marker) =>
      `test('${marker}', () => { if (!lib.double) assert.throws(() => require('node:fs').mkdirSync('../control/${marker}')); assert.equal(lib.add(2, 2), 4); });\n`;
    const { outcome, run } = await judgeChange(
      { ...DOUBLE, 'lib.test.js': `${SUITE}${failOnce('old')}${failOnce('new')}` },
      { verify: 'node --test', files: { 'lib.test.js': `${SUITE}${failOnce('old')}` } },
    );
    assert.deepEqual(
      [outcome, run.flakyTests],
      [
        ['unverified', null],
        ['lib.test.js > old', 'lib.test.js > new'],
      ],
    );
  });

  it('is not required of the new tests of a task that allows that', async () => {
    const files = {
      'lib.js': 'exports.add = (x, y) => x + y;\n',
      'new.test.js': SUITE.replace('(1, 2), 3', '(2, 2), 4'),
    };
    const options = { name: 'Migrate the sum to short names', verify: 'node new.test.js' };
    assert.deepEqual((await judgeChange(files, options)).outcome, ['unverified', null]);
    assert.deepEqual((await judgeChange(files, { ...options, allow: 'unproven-test' })).outcome, ['verified', null]);
  });

  it('does not verify a comment that has none', async () => {
    assert.deepEqual((await judgeChange({ 'lib.js': `${LIB['lib.js']}// double() comes here\n` })).outcome, [
      'unverified',
      null,
    ]);
  });

  it('holds a suppression only where a check needs it', async () => {
    const suppressedChange = {
      'lib.js': `${DOUBLE['lib.js']}// eslint-disable-next-line no-undef\nexports.half = (a) => a / two;\n`,
    };
    const lint = "! grep -q 'a / two' lib.js || grep -q eslint-disable lib.js";
    assert.equal((await judgeChange(suppressedChange, { loop: { validation: [lint] } })).outcome[0], 'held');
    assert.equal((await judgeChange(suppressedChange)).outcome[0], 'verified');
  });

  it('is confirmed once for all attempts, and leaves no files behind', async () => {
    const verify =
      'echo "$(cat n.txt)" >> ../control/seen; test -f n.txt || mkdir -p left/behind; test -f n.txt || touch left/behind/it ignored.log; grep -q 2 n.txt';
    const project = makeProject({
      files: {
        '.gitignore': '*.log\n',
        'check.sh': verify,
        ...buildPlanFile('02-01', { tasks: [{ files: 'n.txt', verify: wrapAutomated('sh check.sh') }] }),
      },
      agent: ({ write, iteration }) => write('n.txt', String(iteration)),
    });
    const { run } = await project.expect(0, 'run', '02-01');
    assert.equal(run.tasks[0].proof, 'check');
    assert.match(project.read('seen', project.control), /^\n\n1\n1\n(2\n)+$/);
    assert.doesNotMatch(
      project.git('-C', run.worktree, 'status', '--porcelain', '-uall', '--ignored'),
      /left|ignored\.log/,
    );
  });

  it('is never attempted with a command that has effects outside the worktree, nor when it is off', async () => {
    const files = { curl: '#!/bin/sh\necho called >> ../control/seen; grep -q double lib.js\n', 'local.sh': 'sh curl' };
    for (const options of [
      { verify: 'PATH=.:$PATH curl -f example.invalid' },
      { verify: 'sh local.sh', loop: { proof: 'off' } },
    ]) {
      const { project, outcome } = await judgeChange(DOUBLE, { ...options, files });
      assert.deepEqual(outcome, ['verified', null]);
      assert.ok(project.listEvents().every(({ without }) => !without));
    }
  });
});

describe('a failing test that passes after a change', () => {
  const files = { 'lib.js': 'exports.add = (a, b) => a - b;\n' };
  const task = { files, name: 'Fix the sum', action: 'It subtracts.', verify: 'node --test' };
  const testOnlyFix = { 'lib.test.js': SUITE.replace('./lib', './test/copy'), 'test/copy.js': LIB['lib.js'] };

  it('is held if only the test change made it pass, with or without an edit of the source', async () => {
    for (const edit of [{}, { 'lib.js': 'exports.add = (x, y) => x - y;\n' }]) {
      const { outcome, reason } = await judgeChange({ ...testOnlyFix, ...edit }, task);
      assert.deepEqual(outcome, ['held', null]);
      assert.match(reason, /a failing test now passes because of the change to lib\.test\.js/);
    }
  });

  it('is verified if the source change also fixes it', async () => {
    assert.deepEqual((await judgeChange({ ...LIB, ...testOnlyFix }, task)).outcome, ['verified', 'check']);
  });

  it('is verified if it needed both the source change and a corrected test', async () => {
    const broken = { ...files, 'lib.test.js': SUITE.replace('./lib', './lbi') };
    assert.deepEqual((await judgeChange(LIB, { ...task, files: broken })).outcome, ['verified', 'check']);
  });

  it('is not inferred from a check that required a test to be written', async () => {
    const verify = 'node --test && grep -q more lib.test.js';
    assert.deepEqual((await judgeChange(buildSuiteWithTest('lib.add(2, 2), 4'), { verify })).outcome, [
      'verified',
      'check',
    ]);
  });
});
