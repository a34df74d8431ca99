import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { describeMissingTool } from '../../../src/checks/missing-tool';
import { runCheck } from '../../../src/checks/run-check';
import { runProcess } from '../../../src/process/run';
import { createTempDir, waitUntil } from '../../support/temp';

function runTestCheck(command, files = {}, options = {}) {
  const logFile = path.join(createTempDir(), 'check.log');
  return runCheck(command, {
    cwd: createTempDir(files),
    execute: runProcess,
    timeoutMinutes: 1,
    logFile,
    signal: new AbortController().signal,
    ...options,
  });
}

const buildSuite = (body) => ({ 'a.test.mjs': `import { test } from 'node:test';\n${body}` });
const FAILING_SUITE = buildSuite("test('adds', () => {}); test('a < b', () => { throw new Error('no'); });");
const REPORT =
  '<testsuite name="s"><testcase classname="s" name="red"><failure/></testcase><testcase name="green"/></testsuite>';

describe('runCheck', () => {
  it('runs unattended and strips colour', async () => {
    const { outcome, output, tests } = await runTestCheck('printf "\\033[31m$CI\\033[0m"');
    assert.deepEqual([outcome, output, tests], ['passed', 'true', null]);
  });

  for (const reporter of ['tap', 'spec']) {
    it(`counts node:test's ${reporter} report`, async () => {
      const command = `node --test --test-reporter=${reporter}`;
      const { outcome, detail, tests, failures } = await runTestCheck(command, FAILING_SUITE);
      assert.deepEqual([outcome, detail, tests, failures], ['failed', 'exit code 1', 2, ['a.test.mjs > a < b']]);
      assert.equal((await runTestCheck(command, buildSuite("test.skip('a', () => {});"))).tests, 0);
      assert.equal((await runTestCheck(command, buildSuite(''))).tests, null);
    });
  }

  it('fails a test run that exits with 0 before its summary', async () => {
    const finished = ' cart  • •   (2 / 2)\n\n  Total:     2\n  Passed:    2\n';
    const unfinished = ' cors  ✘   (0 / 1)\n http2  • ';
    const getOutcome = async (output) => (await runTestCheck('cat output', { output })).outcome;
    assert.equal(await getOutcome(finished), 'passed');
    assert.equal(await getOutcome(unfinished), 'failed');
    assert.equal(await getOutcome(finished + unfinished), 'failed');
  });

  it('does not trust a count of 0 from the end of a long output', async () => {
    assert.equal((await runTestCheck('seq 50000; echo "# pass 0"')).tests, null);
  });

  it('reads failures from a report on stdout, named in the command, or in a common report directory', async () => {
    const junit = 'node --test --test-reporter=junit';
    assert.deepEqual((await runTestCheck(junit, FAILING_SUITE)).failures, ['a.test.mjs > a < b']);
    assert.deepEqual(
      (await runTestCheck(`${junit} --test-reporter-destination=out/r.xml`, { ...FAILING_SUITE, 'out/keep': '' }))
        .failures,
      ['a.test.mjs > a < b'],
    );
    const files = { report: REPORT, 'run.sh': 'mkdir reports; cp report reports/s.xml; false' };
    assert.deepEqual((await runTestCheck('sh run.sh', files)).failures, ['s > red']);
  });

  it('distinguishes failing tests with the same name', async () => {
    const report = `<testsuites>${REPORT}${REPORT}</testsuites>`;
    assert.deepEqual((await runTestCheck('cat report; false', { report })).failures, ['s > red', 's > red (2)']);
  });

  it('ignores a stale or truncated report, and finds no failure in a passing one', async () => {
    const cwd = createTempDir({ 'junit.xml': REPORT });
    fs.utimesSync(path.join(cwd, 'junit.xml'), 1, 1);
    assert.equal((await runTestCheck('false', {}, { cwd })).failures, null);
    const readFailures = async (report) => (await runTestCheck('cat report; false', { report })).failures;
    assert.equal(await readFailures(REPORT.slice(0, -20)), null);
    assert.deepEqual(await readFailures(REPORT.replace('<failure/>', '')), []);
  });

  it('takes a pass as inconclusive if a server in it could not bind its port', async () => {
    const { outcome, inconclusive } = await runTestCheck('echo "Error: listen EADDRINUSE: address already in use"');
    assert.deepEqual([outcome, inconclusive], ['passed', true]);
  });

  it('names a missing tool', async () => {
    for (const command of ['no-such-tool --all', 'true && A=1 no-such-tool', 'env A=1 no-such-tool']) {
      const { outcome, detail } = await runTestCheck(command);
      assert.equal(outcome, 'missing-tool', command);
      assert.match(detail, /^no-such-tool is not installed.*worktree\.setup/);
    }
    assert.match(
      describeMissingTool('python3 -m pytest', '/usr/bin/python3: No module named pytest\n', '/app'),
      /^pytest is not/,
    );
  });

  it('reports a failure, not a missing tool, if the task is responsible for the missing program', async () => {
    const files = { 'run.sh': 'no-such-tool' };
    for (const command of ['./unwritten.sh', 'bash run.sh', 'echo "bash: jq: command not found"; exit 127']) {
      assert.equal((await runTestCheck(command, files)).outcome, 'failed', command);
    }
    assert.equal((await runTestCheck('no-such-tool || true')).outcome, 'passed');
    assert.equal(describeMissingTool('python3 -m shop', '/usr/bin/python3: No module named shop\n', '/app'), null);
  });

  it('explains a timeout', async () => {
    const { outcome, detail } = await runTestCheck('sleep 60', {}, { timeoutMinutes: 0.002 });
    assert.equal(outcome, 'timeout');
    assert.match(detail, /watch mode.*loop\.checkTimeoutMinutes/);
  });

  it("throws an abort's reason", async () => {
    const [cwd, stop] = [createTempDir(), new AbortController()];
    const running = runTestCheck('touch started; sleep 60', {}, { cwd, signal: stop.signal });
    await waitUntil(() => fs.existsSync(path.join(cwd, 'started')), 'the check to start');
    stop.abort(new Error('stopped by a person'));
    await assert.rejects(running, /stopped by a person/);
  });
});
