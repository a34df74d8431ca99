import assert from 'node:assert/strict';
import { createRunFinder, inheritMergeState } from '../../../src/runs/model/tree';

describe('inheritMergeState', () => {
  it("shows a merged root's members as merged, but not a run that was removed from it", () => {
    const runs = [
      { id: 'milestone', parent: null, state: 'merged', children: ['phase'] },
      { id: 'phase', parent: 'milestone', state: 'done', children: ['plan'] },
      { id: 'plan', parent: 'phase', state: 'done' },
      { id: 'removed', parent: 'phase', state: 'stopped' },
    ];
    const states = runs.map((run) => inheritMergeState(run, createRunFinder(runs)).state);
    assert.deepEqual(states, ['merged', 'merged', 'merged', 'stopped']);
  });
});
