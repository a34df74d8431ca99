import assert from 'node:assert/strict';
import { createRunFinder } from '../../../src/runs/model/tree';
import { listAvailableActions } from '../../../src/runs/policy/actions';
import { decideRequest } from '../../../src/runs/policy/decide';
import { buildPlanDependencies, listRequiredPlans } from '../../../src/runs/policy/dependencies';

const COMMON = {
  origin: { branch: 'main' },
  branch: 'work',
  parent: null,
  reason: '',
  code: null,
  iteration: 1,
  tasks: [{ state: 'failed' }],
  integrated: false,
  needsProgressUpdate: false,
  undoCommit: null,
  pushed: null,
  pullRequest: null,
  pullStatus: null,
  remoteSession: null,
};
const GROUP = { children: [], former: [], skipped: [] };
const buildPlanRun = (state, fields = {}) => ({
  ...COMMON,
  id: 'plan',
  kind: 'plan',
  plan: { id: '01-01' },
  state,
  ...fields,
});
const buildMilestoneRun = (id, state, fields = {}) => ({
  ...COMMON,
  ...GROUP,
  id,
  kind: 'milestone',
  milestone: {},
  state,
  ...fields,
});
const decide = (action, [run, ...others], observation = {}) =>
  decideRequest(action, { run, find: createRunFinder([run, ...others]), observation });
const listOffered = (runs) => listAvailableActions(runs[0], createRunFinder(runs));

describe('decideRequest', () => {
  it('refuses Merge until a halted plan has manual commits', () => {
    const runs = [buildPlanRun('stuck')];
    assert.match(decide('merge', runs), /01-01 is not finished: it is stuck/);
    assert.equal(decide('merge', runs, { hasFinishedWork: true }), null);
    assert.match(decide('merge', runs, { hasFinishedWork: true, isExecuting: true }), /not finished/);
  });

  it('tells the user to wait only for a run that continues without them', () => {
    for (const [state, advice] of [
      ['running', 'Let it finish'],
      ['waiting', 'Answer what its review lists'],
      ['stuck', 'Resume it'],
      ['interrupted', 'Resume it'],
    ])
      for (const action of ['merge', 'pr', 'request-changes'])
        assert.match(decide(action, [buildPlanRun(state)]), new RegExp(`\\. ${advice}, or `), `${action} ${state}`);
  });

  it('refuses Undo while a merged run depends on the work', () => {
    const runs = [buildPlanRun('merged')];
    assert.equal(decide('undo', runs), null);
    assert.match(decide('undo', runs, { mergedDependants: ['phase 02'] }), /^phase 02 depends on this work/);
  });

  it('refuses Discard while git or the planning files show the work as merged', () => {
    const runs = [buildPlanRun('done')];
    assert.equal(decide('discard', runs), null);
    assert.match(decide('discard', runs, { hasUnrecordedMerge: true }), /is on main/);
    assert.match(decide('discard', runs, { hasStaleProgress: true }), /still show it as done/);
  });
});

describe('the offered actions', () => {
  it('exclude a pull request after an undo', () => {
    assert.deepEqual(listOffered([buildPlanRun('done')]), ['merge', 'pr', 'rewind', 'discard']);
    assert.deepEqual(listOffered([buildPlanRun('done', { undoCommit: 'a' })]), ['merge', 'rewind', 'discard']);
  });

  it('include Undo until the planning files show a revert', () => {
    assert.ok(listOffered([buildPlanRun('done', { undoCommit: 'a', needsProgressUpdate: true })]).includes('undo'));
  });

  it('include Merge for a halted milestone only once a phase is integrated', () => {
    const buildRuns = (integrated) => [
      buildMilestoneRun('root', 'stuck', { children: ['first', 'second'] }),
      { id: 'first', integrated },
      { id: 'second', integrated: false },
    ];
    assert.deepEqual(
      [false, true].map((integrated) => listOffered(buildRuns(integrated)).includes('merge')),
      [false, true],
    );
  });

  it('exclude Undo and Discard for a partial merge that its milestone is built on', () => {
    const buildRuns = (state, milestoneState) => [
      buildMilestoneRun('part', state, { milestone: { part: { of: 'root', phases: ['01'] } } }),
      buildMilestoneRun('root', milestoneState),
    ];
    assert.deepEqual(listOffered(buildRuns('merged', 'paused')), ['undo']);
    assert.deepEqual(listOffered(buildRuns('merged', 'merged')), []);
    assert.deepEqual(listOffered(buildRuns('done', 'paused')), ['merge', 'pr']);
  });
});

describe('dependencies between plans', () => {
  it("combine depends_on with the roadmap's phases", () => {
    const plans = [
      { path: 'a/1', folder: 'a', dependencies: [] },
      { path: 'a/2', folder: 'a', dependencies: ['a/1'] },
      { path: 'b/1', folder: 'b', dependencies: [] },
    ];
    const phases = [
      { number: '01', folder: 'a', dependsOn: [] },
      { number: '02', folder: 'b', dependsOn: ['01'] },
    ];
    const listRequired = (...paths) => [...listRequiredPlans(paths, buildPlanDependencies(plans, phases))];
    assert.deepEqual(
      [listRequired('a/2'), listRequired('b/1'), listRequired('a/1', 'a/2')],
      [['a/1'], ['a/1', 'a/2'], []],
    );
  });
});
