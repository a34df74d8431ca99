import assert from 'node:assert/strict';
import { formatRewindDetail } from '../../../src/editor/state/dialogs';
import { listIssueChoices, resolveSubject } from '../../../src/editor/state/issue-choices';
import { formatChoicePrompt, inferChoice } from '../../../src/editor/state/targets';
import { buildAttemptEvents, buildStateEvent, createProjectState, getPlanPath, RUNNING } from './fixture';

describe('a command with no target', () => {
  const journals = { '02-01': [buildStateEvent('stuck')], '02-02': RUNNING };
  const buildChoices = ({ root }, ...ids) => ids.map((runId) => ({ target: { root, runId } }));
  const inferRunId = (projects, choices, commandContext = {}) =>
    inferChoice(choices, projects, commandContext)?.target.runId;

  it("targets the worktree's run in its window, and never another", () => {
    const project = createProjectState(journals, { localRunId: '02-01' });
    const otherChoices = buildChoices(project, '02-02');
    assert.equal(inferRunId([project], buildChoices(project, '02-02', '02-01')), '02-01');
    assert.ok(inferChoice([{ target: { root: project.root, planPath: getPlanPath('02-01') } }], [project], {}));
    assert.equal(inferRunId([project], otherChoices), undefined);
    assert.equal(
      formatChoicePrompt('Which?', otherChoices, [project]),
      'Which? This does not apply to 02-01 (stuck · task 1/2).',
    );
  });

  it('targets the only choice in a checkout, unless the active editor shows something else', () => {
    const project = createProjectState(journals);
    const { root } = project;
    const singleChoice = buildChoices(project, '02-02');
    assert.equal(inferRunId([project], singleChoice), '02-02');
    assert.equal(inferRunId([project], singleChoice, { activeTarget: { root, runId: '02-02' } }), '02-02');
    assert.equal(
      inferRunId([project], singleChoice, { activeTarget: { root, planPath: getPlanPath('02-01') } }),
      undefined,
    );
    assert.equal(inferRunId([project], buildChoices(project, '02-01', '02-02')), undefined);
  });

  it('infers no target when its row argument is missing, or when another project has a choice too', () => {
    const [worktreeProject, checkoutProject] = [
      createProjectState(journals, { localRunId: '02-01' }),
      createProjectState(journals),
    ];
    assert.equal(
      inferRunId([worktreeProject], buildChoices(worktreeProject, '02-01'), { isRowMissing: true }),
      undefined,
    );
    assert.equal(
      inferRunId([checkoutProject], buildChoices(checkoutProject, '02-01'), { isRowMissing: true }),
      undefined,
    );
    assert.equal(
      inferRunId(
        [worktreeProject, checkoutProject],
        [...buildChoices(worktreeProject, '02-01'), ...buildChoices(checkoutProject, '02-01')],
      ),
      undefined,
    );
    assert.equal(inferRunId([worktreeProject, checkoutProject], buildChoices(checkoutProject, '02-01')), undefined);
  });
});

describe("Rewind's dialog", () => {
  it('names the tasks that reopen, and says that their work is saved', () => {
    const run = createProjectState({
      '02-01': [...buildAttemptEvents(0, 'verified'), ...buildAttemptEvents(1, 'unverified')],
    }).run('02-01');
    assert.match(formatRewindDetail(run, 1), /^This reopens 1 task:\n• B\n\nNothing is lost.*refs\/ralph-worktrees/);
    assert.match(formatRewindDetail(run, 0), /2 tasks:\n• A\n• B/);
    assert.match(formatRewindDetail(run, 2), /^No finished task/);
  });
});

describe('the choice of an issue', () => {
  const issues = [120, 12, 5].map((number) => ({ number, title: 'Follows #12 and #1', labels: [] }));
  const listSubjects = (typed) => listIssueChoices(issues, typed).map(({ subject }) => subject);

  it('matches a number to that issue only, whether listed or not', () => {
    assert.deepEqual(['#12', ' 12 ', '#1', '', 'tax'].map(listSubjects), [
      [12],
      [12],
      [1],
      [120, 12, 5],
      [120, 12, 5, 'tax'],
    ]);
  });

  it('uses the typed text when the list is out of date', () => {
    const [first, , , freeTextChoice] = listIssueChoices(issues, 'Round');
    assert.deepEqual(
      [resolveSubject(first, '#12'), resolveSubject(freeTextChoice, 'Round once'), resolveSubject(first, 'Fol')],
      [12, 'Round once', 120],
    );
  });
});
