import assert from 'node:assert/strict';
import { readSignal } from '../../../src/agents/common/exit-signal';

describe('readSignal', () => {
  for (const [message, signal, stuckReason = null, expectedRed = null] of [
    ['EXIT_SIGNAL: TASK_COMPLETE', 'TASK_COMPLETE'],
    ['Done.\r\n**EXIT_SIGNAL:** `PLAN_COMPLETE`\r\n', 'PLAN_COMPLETE'],
    ['`EXIT_SIGNAL: PHASE_COMPLETE`', 'PHASE_COMPLETE'],
    ['- **EXIT_SIGNAL**: **TASK_COMPLETE**.', 'TASK_COMPLETE'],
    ['EXIT_SIGNAL: STUCK: `db` is down: port 5432', 'STUCK', '`db` is down: port 5432'],
    ['EXIT_SIGNAL: STUCK: cannot find `db`', 'STUCK', 'cannot find `db`'],
    ['**EXIT_SIGNAL: STUCK: <Cart> has no API | ask**', 'STUCK', '<Cart> has no API | ask'],
    ['EXIT_SIGNAL: STUCK\nREASON: no key', 'STUCK', 'no key'],
    ['EXIT_SIGNAL: STUCK', 'STUCK', 'No reason was given.'],
    ['I tried.\nSTUCK: no key', 'STUCK', 'no key'],
    ['EXIT_SIGNAL: STUCK: no key\nFound it.\nEXIT_SIGNAL: TASK_COMPLETE', 'TASK_COMPLETE'],
    ['EXIT_SIGNAL: TASK_COMPLETE\nEXPECTED_RED: tests come first', 'TASK_COMPLETE', null, 'tests come first'],
    ['EXPECTED_RED: old\nEXIT_SIGNAL: TASK_COMPLETE\nFixed.\nEXIT_SIGNAL: TASK_COMPLETE', 'TASK_COMPLETE'],
    ['EXIT_SIGNAL: TASK_COMPLETE\nEXPECTED_RED: <reason>', 'TASK_COMPLETE'],
    ['EXIT_SIGNAL: TASK_COMPLETE\nEXPECTED_RED: none', 'TASK_COMPLETE'],
    ['EXIT_SIGNAL: <signal>', null],
    ['EXIT_SIGNAL: STUCK: <reason>', null],
    ['STUCK: <reason>', null],
    ['EXIT_SIGNAL: TASK_COMPLETE | PLAN_COMPLETE | STUCK: why', null],
    ['EXIT_SIGNAL: `TASK_COMPLETE` or `PLAN_COMPLETE`', null],
    ['EXIT_SIGNAL: TASK_COMPLETED', null],
    ['EXIT_SIGNAL: true', null],
    ['I will say EXIT_SIGNAL: TASK_COMPLETE when done. Which port?', null],
    ['> EXIT_SIGNAL: TASK_COMPLETE', null],
    ['', null],
  ]) {
    it(`reads ${JSON.stringify(message)}`, () => {
      const result = readSignal(message);
      assert.deepEqual([result.signal, result.stuckReason, result.expectedRed], [signal, stuckReason, expectedRed]);
    });
  }

  it('removes the signal block, and nothing else, from the final message', () => {
    const finalText = 'Added the cart:\n```js\ncart();\n```';
    const block = 'EXIT_SIGNAL: TASK_COMPLETE\nITERATION: 2\nTASK: Cart\nNEXT: Totals';
    for (const delimiter of ['', '---', '```']) {
      assert.equal(readSignal(`${finalText}\n\n${delimiter}\n${block}\n${delimiter}\n`).finalMessage, finalText);
    }
    assert.equal(readSignal('Which port?').finalMessage, 'Which port?');
  });
});
