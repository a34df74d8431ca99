import assert from 'node:assert/strict';
import * as fc from 'fast-check';
import { buildDenial } from '../../../src/agents/claude/rules';
import { listGuardedRules } from '../../../src/agents/claude/settings';
import { LineSplitter } from '../../../src/agents/common/line-splitter';
import { readResetTime } from '../../../src/agents/common/reset-time';
import { splitCommandParts } from '../../../src/shell/syntax';

describe('LineSplitter', () => {
  it('emits the lines within the limit, for any chunk boundaries', async () => {
    const text = fc.string({ unit: fc.constantFrom('a', 'é', '語', '\n'), size: 'medium' });
    const property = fc.property(text, fc.integer({ min: 1, max: 20 }), (input, chunkSize) => {
      const lines = [];
      const splitter = new LineSplitter(8, (line) => lines.push(line));
      const bytes = Buffer.from(input);
      for (let offset = 0; offset < bytes.length; offset += chunkSize)
        splitter.write(bytes.subarray(offset, offset + chunkSize));
      splitter.flush();
      assert.deepEqual(
        lines,
        input.split('\n').filter((line) => line && Buffer.byteLength(line) <= 8),
      );
    });
    await fc.assert(property, { seed: 1 });
  });
});

describe('commandParts', () => {
  for (const [command, ...parts] of [
    ['cd a && npm test 2>&1 | tail -5', 'cd a', 'npm test', 'tail -5'],
    [`grep "a;b" 'c|d' e\\;f || (x > log; y) # z; w`, `grep "a;b" 'c|d' e\\;f`, 'x', 'y'],
    ['if test $(a | b) = 1; then c; fi', 'test $(a | b) = 1', 'c'],
    ['for f in *; do lint $f; done', 'lint $f'],
    ["cat <<'EOF' > f\nit's; text\nEOF\nls", "cat <<'EOF'", 'ls'],
  ]) {
    it(`splits ${JSON.stringify(command)}`, () => assert.deepEqual(splitCommandParts(command), parts));
  }
});

describe('denialOf', () => {
  it('ignores operations that the runner performs, unless the command does more', () => {
    for (const command of ['git add . && git commit -m "a; b"', 'cd a && gh pr create | tail -1', 'npm publish']) {
      assert.equal(buildDenial('Bash', { command }), null);
    }
    const command = 'git add . && docker build .';
    assert.deepEqual(buildDenial('Bash', { command }), {
      command,
      rules: [`Bash(${command})`, 'Bash(docker build .)'],
    });
  });

  it('builds rules for other tools', () => {
    assert.deepEqual(buildDenial('WebFetch', { url: 'https://example.com/a' }).rules, ['WebFetch(domain:example.com)']);
    assert.deepEqual(buildDenial('Write', { file_path: 'C:\\a\\b' }).rules, ['Edit(//c/a/b)']);
    assert.deepEqual(buildDenial('WebSearch', {}).rules, ['WebSearch']);
    assert.equal(buildDenial('AskUserQuestion', {}), null);
  });

  it("allows WebSearch only to GSD's planner, whose researcher uses it", () => {
    const request = { config: { allow: [] }, allowedCommands: [], allowedRules: [] };
    assert.deepEqual(
      [request, { ...request, gsdDirectory: '/gsd' }].map((each) => listGuardedRules(each).includes('WebSearch')),
      [false, true],
    );
  });
});

describe('readResetTime', () => {
  const now = new Date(2027, 0, 10, 5, 0).getTime();
  for (const [message, expectedTime] of [
    ['try again at 7:19 AM.', new Date(2027, 0, 10, 7, 20).getTime()],
    ['Try again at 12:05 PM.', new Date(2027, 0, 10, 12, 6).getTime()],
    ['try again at Feb 2nd, 2027 12:30 AM.', new Date(2027, 1, 2, 0, 31).getTime()],
    ['try again in 1 day 2 hours 3 minutes.', now + (26 * 60 + 3) * 60_000],
    ['Please try again in 1.5s.', now + 1500],
    ['try again at 4:59 AM.', null],
    ['try again later.', null],
  ]) {
    it(`reads "${message}"`, () => assert.equal(readResetTime(message, now), expectedTime));
  }
});
