import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import * as fc from 'fast-check';
import { isGsdPath } from '../../../src/plans/formats/gsd/paths';
import { findAuthorRoots, relocateCommand, relocateText } from '../../../src/plans/parsing/author-root';
import { readSinglePlan } from './fixtures';

describe("the author's root", () => {
  for (const [text, roots] of [
    ['cd /Users/sam/app && ls', ['/Users/sam/app']],
    ['cd ~/code/app && ls; cd $HOME/code/app/ && ls', ['~/code/app', '$HOME/code/app']],
    ['cd "C:/Users/sam/My Drive/app" && ls', ['C:/Users/sam/My Drive/app']],
    ['cd C:\\work\\app && ls', ['C:\\work\\app']],
    ['cd /Users/sam/My\\ App && ls', ['/Users/sam/My App']],
    ['grep x /home/sam/app/web/src/a.ts', ['/home/sam/app']],
    ['@/home/sam/app/.planning/STATE.md', ['/home/sam/app']],
    ['cd /home/sam/app/web && ls', ['/home/sam/app']],
    ['cd /home/sam/app/docs && ls', ['/home/sam/app']],
    ['cd /home/sam/web && ls', ['/home/sam/web']],
    ['cd /home/sam/other && ls; cd /home/sam/shop && ls', ['/home/sam/shop']],
    ['/usr/bin/python3 a.py; cd /tmp/x && ls; cd ~/.claude/x && ls; cd ~ && ls', []],
    ['@~/.claude/gsd/README.md https://example.com/a/README.md /tmp/x/README.md /api/README.md', []],
  ]) {
    it(`in ${text}`, () => {
      assert.deepEqual(
        findAuthorRoots(text, ['web/src/a.ts', 'README.md'], { name: 'shop', entries: ['docs'] }, isGsdPath),
        roots,
      );
    });
  }

  it('is stripped from listed files', () => {
    const text = '<task>\n<files>/Users/sam/app/a.ts</files>\n<verify>cd /Users/sam/app && ls</verify>\n</task>';
    assert.deepEqual(readSinglePlan(text).files, ['a.ts']);
  });

  it('is replaced only as whole path segments', () => {
    const others = '/x/shop-p2-01 /x/shop.old /y/x/shop /x/shopé';
    assert.equal(relocateText(`/x/shop/a ${others} /x/shop.`, ['/x/shop'], '/$&'), `/$&/a ${others} /$&.`);
    assert.equal(relocateCommand('ls C:\\app\\src\\a.ts C:/app', ['C:/app'], '/w'), 'ls /w/src/a.ts /w');
    assert.equal(relocateCommand('cd /My\\ App && ls', ['/My App'], '/w'), 'cd /w && ls');
  });

  it('reaches bash unchanged, for any new path and any position in the command', async () => {
    const script = [
      "# it's a comment",
      `printf '%s\\n' /x/shop/a "/x/shop/a" '/x/shop/a' "$(printf %s /x/shop/a)" ~/shop/a "$HOME/shop/a"`,
      'cat <<END\n/x/shop/a\nEND',
      "cat <<'END'\n/x/shop/a\nEND",
      `bash -c "cd() { printf '%s\\n' \\"\\$1\\"; }; cd /x/shop/a"`,
    ].join('\n');
    const name = fc.string({ unit: fc.constantFrom(...' &$"\'`\\;*()!#é'), minLength: 1 });
    const property = fc.property(name, (directory) => {
      const command = relocateCommand(script, ['/x/shop', '~/shop', '$HOME/shop'], `/w/${directory}`);
      assert.equal(execFileSync('bash', ['-c', command], { encoding: 'utf8' }), `/w/${directory}/a\n`.repeat(9));
    });
    await fc.assert(property, { seed: 7, numRuns: 30 });
  });
});
