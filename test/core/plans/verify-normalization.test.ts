import assert from 'node:assert/strict';
import path from 'node:path';
import { runCheck } from '../../../src/checks/run-check';
import { readVerify } from '../../../src/plans/parsing/verify';
import { runProcess } from '../../../src/process/run';
import { isEvidence } from '../../../src/shell/normalize/evidence';
import { createTempDir } from '../../support/temp';

const buildShellScript = (body) => `#!/bin/sh\n${body}\n`;
const FILES = {
  'a.txt': 'new\nnew\n',
  'green.sh': buildShellScript('echo "2 passed, 0 failed: total"'),
  'red.sh': buildShellScript('echo "1 passed, 1 failed: total"; exit 1'),
  'refuses.sh': buildShellScript('echo "usage: the cart is empty" >&2; exit 2'),
  'long.sh': buildShellScript('seq 1 200000 || exit 1'),
};

/** Runs a verify command in a real bash. Resolves to `pass`, `fail`, or `none` for no evidence. */
async function runVerifyCommand(verify, task = '', trailingText = '') {
  const [{ command, evidence }] = readVerify(`<automated>${verify}</automated>${trailingText}`, task);
  const cwd = createTempDir(FILES);
  const options = {
    execute: runProcess,
    cwd,
    timeoutMinutes: 1,
    logFile: path.join(createTempDir(), 'log'),
    signal: new AbortController().signal,
  };
  const { outcome, inconclusive, output } = await runCheck(command, options);
  assert.doesNotMatch(output, /syntax error/, command);
  return !evidence || inconclusive ? 'none' : outcome === 'passed' ? 'pass' : 'fail';
}

describe('a normalized verify command exits as its author intended', () => {
  for (const form of [
    'X; test -f a.txt',
    'X; echo done',
    'cd .; X && true; ls',
    '(X; ls) && ls',
    '{ X; ls; } > log',
    'X 2>&1 | tee log',
    'X | sed s/a/b/ | tail -1',
    'X 2>&1 | grep passed',
    'X | grep -q passed && echo PASS || echo FAIL',
    'for f in 1 2; do test $f = 2 || X; done',
    'for f in 1 2; do test $f = 2 || X; done && ls',
    'printf "1\\n2\\n" | while read f; do test $f = 2 || X; done',
    'for f in 1 2; do\n  X && echo $f\n  ls\ndone',
    'if true; then X; ls; fi',
    "bash -c 'X; ls'",
    'X && echo PASS || echo FAIL',
    'X && echo "all OK" || echo "something is off"',
    'X || echo "FAIL: the suite"; ls',
    'X || echo FAIL && ls',
    'if X; then echo PASS; else echo FAIL; fi',
    'if ! X; then\n  echo "FAILED"\nfi',
    'X && grep -q old a.txt && echo "FAIL: old found" || echo "PASS: no old"',
    'X && grep -q old a.txt && exit 1 || echo clean',
    'X && grep old a.txt && echo FAIL',
    'X && grep -c old a.txt  # expect 0',
    'X && grep -q old a.txt && echo FAIL || echo PASS; ls',
    'X; ls || exit $?',
    'X\nls || exit $?',
    'X; test "$(ls; echo $?)"',
    "X; grep -v '$?' a.txt",
    'X; if [ $? -ne 0 ]; then exit 1; fi',
    'X\ncase $? in 0) ls;; *) exit 1;; esac',
    'X; set +e; ls nothing; test $? -ne 0',
    'set +e\nls nothing\ncode=$?\nset -e\nX\ntest $code -ne 0',
    'set +e; X',
    "bash -c 'ls || true' && X",
    'git --version; X; find .',
    'rm nothing; X',
    'rm nothing\nn=$(grep -c old a.txt)\nX\ntest "$n" -eq 0',
    'for i in 1 2; do test $i = 2 && break; done; X',
  ]) {
    it(`propagates the result of X in ${JSON.stringify(form)}`, async () => {
      const results = ['sh green.sh', 'sh red.sh'].map((suite) => runVerifyCommand(form.replace('X', suite)));
      assert.deepEqual(await Promise.all(results), ['pass', 'fail']);
    });
  }

  for (const [verify, result, task, trailingText] of [
    ['grep -c new a.txt  # expect 0', 'fail'],
    ['grep -r old . --include=*.txt # should return nothing', 'pass'],
    ['# No matches expected\ngrep new a.txt\nls', 'fail'],
    ['grep old a.txt | wc -l # should be 0', 'pass'],
    ['grep new a.txt | wc -l # should be 0', 'fail'],
    ['grep -c new a.txt # expect 3', 'fail'],
    ['grep -c new a.txt # at least 1', 'pass'],
    ['find . -name "*.txt" # should be empty', 'fail'],
    ['grep -c old a.txt | grep -qx 0 # no matches', 'pass'],
    ['grep new a.txt # handles the empty cart', 'pass'],
    ['grep -c old a.txt', 'pass', '', ' returns 0'],
    ['grep -c old a.txt', 'none', 'Remove every use of `old`.'],
    ['grep -c old a.txt', 'fail', 'Replace new with old.'],
    ['grep new a.txt | wc -l', 'none'],
    ['sh refuses.sh # should fail', 'none'],
    ['make build 2>&1 | grep -c error', 'none'],
    ['grep -c error a.txt', 'none'],
    ['./green.sh | grep -ciE "error|warning"', 'none'],
    ['grep -c ValidationError a.txt', 'fail'],
    ['grep -q new a.txt && echo FAIL || echo PASS', 'fail'],
    ['grep -q new a.txt && echo "error handling is there"', 'pass'],
    ['sh red.sh || echo "FAILED as expected"', 'none'],
    ['sh red.sh & wait', 'none'],
    ['sh red.sh; true', 'none'],
    ['set +e; sh red.sh; echo done', 'none'],
    ['set +e; sh green.sh; echo done', 'none'],
    ['set +e\ncd . && sh red.sh\nls', 'none'],
    ['set +e\nsh green.sh\nls', 'pass'],
    ['set +e\nsh <<EOF\nexit 3\nEOF\nls', 'none'],
    ['node --test nothing.js; echo "exit: $?"; ls', 'none'],
    ['sh refuses.sh; echo "exit: $?"; ls', 'pass'],
    ['grep old a.txt # expect 0 matches\nls || exit $?', 'pass'],
    ["bash -c 'sh red.sh || true'", 'none'],
    ['sh green.sh | grep -q total', 'pass'],
    ['sh red.sh | grep -q total', 'none'],
    ['sh red.sh | grep -E "passed|failed"', 'none'],
    ['out=$(sh red.sh); echo "$out" | grep -q total', 'none'],
    ['sh red.sh && echo yes || echo no; ls', 'none'],
    ['sh refuses.sh 2>&1 | grep -q "cart is empty"', 'none'],
    ['sh refuses.sh 2>&1 | grep -q usage', 'pass'],
    ['sh refuses.sh; test $? -eq 2', 'pass'],
    ['sh long.sh | grep -qx 4', 'pass'],
    ['sh green.sh | grep -q absent', 'fail'],
    [`node -e "console.log(1 > 2 ? 'PASS' : 'FAIL')"`, 'fail'],
    [`node -e "console.log(2 > 1 ? 'PASS' : 'FAIL')"`, 'pass'],
  ]) {
    it(`is ${result} for ${JSON.stringify(verify)} ${task ?? ''}${trailingText ?? ''}`, async () =>
      assert.equal(await runVerifyCommand(verify, task, trailingText), result));
  }
});

describe('a command is evidence', () => {
  it('unless it only reports', () => {
    const hasEvidence = (command) => readVerify(`<automated>${command}</automated>`)[0].evidence;
    const reports = [
      'find src -name "*.ts"',
      'find . -name "*.js" -exec node --check {} \\;',
      'cd web && git -C . status --short; git log -1',
      'git diff --stat | cat',
      'gofmt -l .',
      'jq .scripts.test package.json',
      'curl -s localhost:3000 | jq .',
      'sed -n 1,5p a.txt',
      "awk '/x/' a.txt",
      'ls src | sort',
      "bash -c 'git status'",
      'echo "look at it"',
      'cd web\nexport A=1\nprintf done',
    ];
    const checks = [
      'find . -name "*.js" -exec node --check {} +',
      'find src -name "*.ts" | grep -q cart',
      'git status --porcelain # should be empty',
      'git diff --exit-code',
      'git diff --check',
      'git log -1; npm test',
      'test -z "$(gofmt -l .)"',
      'jq -er .name package.json',
      'jq empty package.json',
      'jq . package.json',
      'curl -sf localhost:3000 | jq .name',
      'curl --fail-with-body localhost:3000',
      "awk '/x/ { exit 1 }' a.txt",
      'npm test | jq .total',
      'true',
      'sleep 1',
      'echo ran >> log',
    ];
    assert.deepEqual([reports.filter(hasEvidence), checks.filter((command) => !hasEvidence(command))], [[], []]);
  });

  it('according to its exit code as written, if it is not normalized', () => {
    const nonEvidenceCommands = [
      'npm test || true',
      'npm test; echo done',
      'npm test\necho done',
      'sh -c "$CHECK; echo"',
    ];
    const evidenceCommands = [
      'npm test',
      'true',
      'npm test || exit; echo done',
      'set -eu\nnpm test\necho done',
      'make | tail',
    ];
    assert.deepEqual(
      [nonEvidenceCommands.filter(isEvidence), evidenceCommands.filter(isEvidence)],
      [[], evidenceCommands],
    );
  });
});
