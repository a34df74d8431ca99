import assert from 'node:assert/strict';
import { isInspection } from '../../../src/shell/inspection';

describe('isInspection', () => {
  it('accepts commands that only read files', () => {
    const commands = ['test -f a && grep -q b a', '[ "$(cat a | wc -l)" -gt 3 ]', 'ls a >/dev/null 2>&1 || echo none'];
    assert.deepEqual(commands.filter(isInspection), commands);
  });

  it('rejects any command that may write', () => {
    const commands = [
      ...['echo a > b', 'cat a >>b', 'echo a >/dev/null.txt', 'echo a >&1b', 'ls | tee a', 'test -f a && rm a'],
      ...['test -n "$(touch a)"', 'echo `touch a`', 'cat <(touch a)', 'cat <<END\n$(touch a)\nEND', 'cat < $(touch a)'],
      ...['echo ${a:-$(touch a)}', '[[ -n $(touch a) ]]', 'echo $(($(touch a)))', 'for a in $(touch a); do true; done'],
      ...['./grep a', 'PATH=. grep a', 'npx cat a', 'cat "'],
    ];
    assert.deepEqual(commands.filter(isInspection), []);
  });
});
