import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { readCommand, readVerify } from '../../../src/plans/parsing/verify';
import { createTempDir } from '../../support/temp';

const readAutomatedCommands = (text) => readVerify(`<automated>${text}</automated>`);
const listCommandTexts = (commands) => commands.map(({ command }) => command);

describe('verify commands', () => {
  for (const command of [
    'true',
    'exit 1',
    'frobnicate',
    'frobnicate check all',
    './script.sh',
    'scripts/check',
    'bin/rails test',
    'CI=1 npm test',
    'node -e "if (a < b) throw 1"',
    '! grep -r TODO src',
    '[ -f x ]',
    '[[ $a =~ (b|c) && -f x ]]',
    'grep -q hello out.txt',
    'echo ran >> log',
    'grep -q passes out.txt',
    'pytest -k works',
    'make clean all',
    'test -f done',
    '(cd web && npm test)',
    'test $(wc -l < a) -lt 9 && echo the file is small',
    'for f in a b; do test -f $f || exit 1; done',
    'diff <(ls a) <(ls b)',
    'npm test # all should pass',
    'ls | head -1 | grep a',
    'a1 || (echo FAIL; exit 1)',
    'Rscript t.R',
    'go test ./...',
    '"$HOME/bin/check"',
    '(( 1 < 2 ))',
    'cat a.txt b.txt',
    'sleep 1',
    'verify --all',
    'mkdir shared',
    'test "$(cat a)" = ok',
    'grep -qx "a | tail" f',
    'node check.js one',
    'sh check.sh a',
  ]) {
    it(`runs ${command}`, () => assert.deepEqual(readAutomatedCommands(command), [{ command, evidence: true }]));
  }

  for (const prose of [
    'make build succeeds',
    'grep -n X f shows the field',
    'MISSING - add tests first',
    'File exists and is valid.',
    'test passes',
    'Run `make test`, all pass',
    '`npm test` passes',
    'make verify (lint + test)',
    'npm test -> green',
    'npm test - all green',
    'npx tsc --noEmit passes',
    'go test ./... -v passes',
    'src/a.ts exists',
    'N/A',
    'none',
    'manual check',
    '',
    'login page renders',
    "it doesn't crash",
    'npm run build with no errors',
    'curl localhost returns 200',
    'cat <your file>',
    'npm test — 12 tests',
    'Проверить вручную',
    '- ls a\n- ls b',
    'grep -c x f\nShould return 0',
  ]) {
    it(`never runs ${JSON.stringify(prose)}`, () => {
      assert.deepEqual([readAutomatedCommands(prose), readVerify(prose), readCommand(prose)], [[], [], null]);
    });
  }

  for (const [text, command, evidence] of [
    ['cd a &amp;&amp; npm test 2>&1 | tail -5', 'cd a && npm test 2>&1', true],
    ['tsc | head -20 && npm test | tail | head', 'tsc && npm test', true],
    ['<![CDATA[grep "&amp;" a]]>', 'grep "&amp;" a', true],
    ['`npm test`', 'npm test', true],
    ['```bash\nnpm test\n```\nAll green.', 'npm test', true],
    ['npm test\nAll of them pass.', 'npm test', true],
    ['rm a || true && npm test', 'rm a || true && npm test', true],
    ['npm test || true', 'npm test || true', false],
    ['ls | tail -1 > last', 'ls | tail -1 > last', false],
    ['find . -name x -exec grep -q y {} \\;', 'find . -name x -exec grep -q y {} \\;', false],
    ['true || true', 'true || true', false],
    ['test -f a && echo yes || echo no', 'test -f a && echo yes || echo no', false],
    ['npm test; echo $?', 'npm test; echo $?', false],
    ['if ls a; then echo y; else echo n; fi', 'if ls a; then echo y; else echo n; fi', false],
  ]) {
    it(`reads ${JSON.stringify(text)}`, () => assert.deepEqual(readAutomatedCommands(text), [{ command, evidence }]));
  }

  it('takes every <automated>, and no human check', () => {
    const text = '<automated>ls a</automated>\n<human-check>ls b</human-check> Then <automated>ls c</automated>';
    assert.deepEqual(listCommandTexts(readVerify(text)), ['ls a', 'ls c']);
  });

  for (const [bare, commands] of [
    ['go vet ./...', ['go vet ./...']],
    ['```bash\nnpm test\n```', ['npm test']],
    ['Build it:\n```bash\nnpm test\n```', []],
    ['frobnicate check', []],
    ['npm run dev', []],
    ['npx jest --watch', []],
    ['npm run lint\nnpm run dev &\ncurl localhost', ['npm run lint']],
    ['grep -r old src # should find nothing', []],
  ]) {
    it(`reads the bare ${JSON.stringify(bare)}`, () => assert.deepEqual(listCommandTexts(readVerify(bare)), commands));
  }

  for (const [script, status] of [
    ['false\ntrue', 1],
    ['false && true\ntrue', 1],
    ['! true # a remark\ntrue', 1],
    ['false | tail -1\ntrue', 1],
    ['true &&\n  true \\\n  again\ntrue', 0],
    ['for f in nowhere .; do\n  test -e $f\ndone', 1],
    ['if false; then\n  exit 3\nfi\ntrue', 0],
    ['false && exit 3\ntrue', 0],
    ['false\ntest $? -eq 1', 0],
    ["cat > a <<'END' && true\nIt's prose, and it passes.\nEND\ngrep -q prose a", 0],
    ['case a in\n  a) true;;\n  *) false;;\nesac\ntrue', 0],
    ['probe() {\n  false\n}\nprobe\ntrue', 1],
    ['true && no-such-tool\ntrue', 127],
  ]) {
    it(`exits ${status} for ${JSON.stringify(script)}`, () => {
      assert.equal(spawnSync('bash', ['-c', readCommand(script).command], { cwd: createTempDir() }).status, status);
    });
  }
});
