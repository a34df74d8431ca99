import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { prepareTestReport, readTestResults } from '../../../src/checks/reports/test-report';
import { createTempDir, writeFiles } from '../../support/temp';
import { runWithReport } from '../../support/test-reports';

/** The statuses by id, after a command that printed `stdout` and wrote `files`. */
function readStatuses({ stdout = '', files = {}, staleFiles = {}, command = 'make test' }) {
  const cwd = createTempDir(staleFiles);
  const report = prepareTestReport(command, cwd, createTempDir());
  report.onStdout(Buffer.from(stdout));
  writeFiles(cwd, files);
  const results = readTestResults(report);
  return results && Object.fromEntries(results.map(({ id, status }) => [id, status]));
}

const IMPORT = "const { test, describe, before } = require('node:test');\n";
const JUNIT =
  '<?xml version="1.0"?><testsuites><testsuite name="empty"/><testsuite name="cart">' +
  '<testcase classname="cart" name="a &lt; b"><failure><![CDATA[<testcase name="no"/>]]></failure></testcase>' +
  '<testcase name="adds"/><testcase name="adds"><error/></testcase>' +
  '<testcase name="later"><skipped/><failure/></testcase></testsuite></testsuites>';
const JUNIT_STATUSES = {
  'cart > a < b': 'failed',
  'cart > adds': 'passed',
  'cart > adds (2)': 'failed',
  'cart > later': 'skipped',
};

describe('per-test results', () => {
  describe('node:test', () => {
    it('reports nested, duplicate and skipped tests, and a file that fails to load', async () => {
      const cwd = createTempDir({
        'test/a.test.js': `${IMPORT}describe('cart', () => {
          test('adds', () => {});
          test('adds', () => { throw new Error('no'); });
          test('later', { skip: true }, () => {});
          test('planned', { todo: true }, () => { throw new Error('no'); });
        });
        test('parent', (t) => t.test('child', () => {}));`,
        'test/b.test.js': "require('./absent');",
      });
      const { exitCode, results, statuses } = await runWithReport('node --test', cwd);
      assert.equal(exitCode, 1);
      assert.deepEqual(statuses, {
        'test/a.test.js > cart > adds': 'passed',
        'test/a.test.js > cart > adds (2)': 'failed',
        'test/a.test.js > cart > later': 'skipped',
        'test/a.test.js > cart > planned': 'skipped',
        'test/a.test.js > parent > child': 'passed',
        'test/a.test.js > parent': 'passed',
        'test/b.test.js': 'failed',
      });
      assert.deepEqual([results[0].name, results[0].file], ['cart > adds', 'test/a.test.js']);
    });

    it("reports each runner of a chain, and keeps the command's reporter", async () => {
      const source = `${IMPORT}test('adds', () => {});`;
      const cwd = createTempDir({ 'a.test.js': source, 'api/a.test.js': source });
      const command = 'node --test --test-reporter=dot a.test.js && cd api && node --test-reporter=dot a.test.js';
      const { output, statuses } = await runWithReport(command, cwd);
      assert.equal(output, '.\n.\n');
      assert.deepEqual(statuses, { 'a.test.js > adds': 'passed', 'api/a.test.js > adds': 'passed' });
    });

    it('ignores a runner that a test starts', async () => {
      const cwd = createTempDir({
        'fixture.js': `${IMPORT}test('inner', () => { throw new Error('no'); });`,
        'a.test.js': `${IMPORT}test('outer', () => {
          delete process.env.NODE_TEST_CONTEXT;
          require('child_process').spawnSync(process.execPath, ['fixture.js']);
        });`,
      });
      assert.deepEqual((await runWithReport('node --test', cwd)).statuses, { 'a.test.js > outer': 'passed' });
    });

    it('gives no results if the runner is killed', async () => {
      const source = `${IMPORT}test('adds', () => {}); test('crashes', () => process.kill(process.pid, 'SIGKILL'));`;
      assert.equal((await runWithReport('node a.js', createTempDir({ 'a.js': source }))).results, undefined);
    });
  });

  it('are withheld if a failure may have ended the command before another package', () => {
    const scripts = { lint: 'jest && eslint .', all: 'turbo run test' };
    const hasResults = (command, stdout = '1..1\nnot ok 1 adds\n') =>
      readStatuses({ command, stdout, staleFiles: { 'package.json': JSON.stringify({ scripts }) } }) !== undefined;
    for (const command of ['pnpm -r test', 'yarn all'])
      assert.deepEqual([hasResults(command), hasResults(command, '1..1\nok 1 adds\n')], [false, true], command);
    for (const command of ['npm run lint', 'npm test --workspaces', 'pnpm -r --no-bail test', 'pnpm -F api test'])
      assert.ok(hasResults(command), command);
  });

  describe('JUnit XML', () => {
    it('is read from a new file, from a path in the command, and from stdout', () => {
      assert.deepEqual(readStatuses({ files: { 'reports/a.xml': JUNIT, 'pom.xml': '<project>' } }), JUNIT_STATUSES);
      assert.deepEqual(readStatuses({ command: 'check --out=x/y.xml', files: { 'x/y.xml': JUNIT } }), JUNIT_STATUSES);
      assert.deepEqual(readStatuses({ stdout: `> check\n${JUNIT}\ndone\n` }), JUNIT_STATUSES);
    });

    it('gives no results if it is missing, stale or truncated', () => {
      assert.equal(readStatuses({ stdout: 'ok\n' }), undefined);
      assert.equal(readStatuses({ staleFiles: { 'junit.xml': JUNIT } }), undefined);
      for (const length of [JUNIT.indexOf('<testcase name="adds"'), JUNIT.length - 5])
        assert.equal(readStatuses({ files: { 'a.xml': JUNIT, 'b.xml': JUNIT.slice(0, length) } }), undefined);
    });

    it('gives no results if it exceeds the size limit', () => {
      const cwd = createTempDir();
      const report = prepareTestReport('make test', cwd, createTempDir());
      writeFiles(cwd, { 'junit.xml': JUNIT });
      fs.truncateSync(path.join(cwd, 'junit.xml'), 65 * 2 ** 20);
      assert.equal(readTestResults(report), undefined);
    });
  });

  it('installs no reporter for a command that only inspects files, and still reads its output', () => {
    const hasReporters = (command) => {
      const reportDirectory = createTempDir();
      prepareTestReport(command, createTempDir(), reportDirectory);
      return fs.readdirSync(reportDirectory).length > 0;
    };
    assert.deepEqual(['test -f a && grep -q b a', 'test "$(npm test)"'].map(hasReporters), [false, true]);
    assert.deepEqual(readStatuses({ command: 'cat a.tap', stdout: '1..1\nok 1 adds\n' }), { adds: 'passed' });
  });

  describe('TAP', () => {
    it('reads subtests, directives and consecutive documents, and skips diagnostics', () => {
      const stdout = [
        'TAP version 14',
        '# Subtest: cart',
        '    ok 1 - adds \\# items # time=3ms',
        '    not ok 2 - removes',
        '      ---',
        '      output: |',
        '        ok 1 - quoted',
        '      ...',
        '    1..2',
        'not ok 1 - cart',
        'not ok 2 - planned # TODO later',
        '1..2',
        '1..1',
        'ok 1 legacy # skip no network',
      ].join('\r\n');
      assert.deepEqual(readStatuses({ stdout }), {
        'cart > adds # items': 'passed',
        'cart > removes': 'failed',
        planned: 'skipped',
        legacy: 'skipped',
      });
    });

    it('gives no results if it is truncated or bails out', () => {
      for (const stdout of ['1..2\nok 1 a\n', 'TAP version 13\nok 1 a\n', '1..1\nok 1 a\nBail out!\n', 'ok 1 a\n'])
        assert.equal(readStatuses({ stdout }), undefined, stdout);
    });
  });
});
