// The review report and the terms on screen, for runs that are folded from events.
import assert from 'node:assert/strict';
import { buildBodySections } from '../../../src/delivery/pull-request/body';
import { formatReviewReport } from '../../../src/cli/review-report-format';
import { buildQueuedRequests } from '../../../src/remote/hosts/queued-requests';
import { formatTaskState, getRunStateTerm } from '../../../src/runs/report/describe';
import { buildReviewReport } from '../../../src/runs/report/review-report';
import { formatIterationCount } from '../../../src/runs/report/terms';
import { buildAttemptEvents, buildStartEvent, buildStateEvent, createProjectState, RUNNING } from '../editor/fixture';

const CRITERION = { text: 'It <b>counts</b>', status: 'met', evidence: 'a.js:1', tests: [] };
const ASSESSED = { type: 'criteria', criteria: [CRITERION], warnings: ['One rate'] };
const INTEGRATED = { type: 'integrated', commit: 'b' };

function buildRepairEvents(files) {
  const [, ended, judged] = buildAttemptEvents(null, 'verified');
  return [buildStartEvent(null, 'repair'), ended, { ...judged, files, commit: 'c' }];
}

function buildReport(journals) {
  const project = createProjectState(journals);
  return buildReviewReport(project.runs[0], project.run);
}

describe('the review report', () => {
  it('shows an assessment as outdated once code changes on a branch that has its work', () => {
    const getStatus = (milestone, phase = []) =>
      buildReport({ milestone, phase: [ASSESSED, INTEGRATED, ...phase] }).criteria[0].status;
    assert.deepEqual(
      [
        getStatus([{ type: 'phase-advanced', commit: 'b' }]),
        getStatus(buildRepairEvents([])),
        getStatus(buildRepairEvents(['a.js'])),
        getStatus([{ type: 'adopted', commit: 'c', tasks: [] }]),
        getStatus([], [...buildRepairEvents(['a.js']), { ...ASSESSED, isSourceUpdate: true }]),
        getStatus([], [...buildRepairEvents(['a.js']), ASSESSED]),
      ],
      ['met', 'met', 'unchecked', 'unchecked', 'unchecked', 'met'],
    );
    assert.deepEqual(buildReport({ phase: [ASSESSED, ...buildRepairEvents(['a.js'])] }).codeWarnings, [
      { title: 'The verifier warned, before the latest changes', texts: ['One rate'] },
    ]);
  });

  it('has a headline that names unverified tasks and unchecked criteria, and needs the user for a refused merge', () => {
    const getHeadline = (verdict, ...events) =>
      buildReport({ '02-02': [...buildAttemptEvents(0, verdict), ...events] }).headline;
    const done = buildStateEvent('done');
    const unchecked = { type: 'criteria', criteria: [CRITERION, { ...CRITERION, status: 'unchecked' }], warnings: [] };
    assert.deepEqual(
      [
        getHeadline('verified', done),
        getHeadline('unverified', done),
        getHeadline('unverified', buildStateEvent('merged')),
        getHeadline('verified', { ...done, reason: 'Not merged. The validation fails.' }),
        getHeadline('verified', unchecked, done),
        getHeadline('verified', buildStateEvent('running')),
      ],
      [
        '1 of 1 task is ready. Nothing needs you.',
        '1 of 1 task is ready. 1 task is not verified.',
        '1 of 1 task is merged. Nothing needs you.',
        '1 of 1 task is ready.',
        '1 of 1 task is ready. 1 of 2 criteria met, 1 not checked. Nothing needs you.',
        '1 of 1 task is ready. It is still running. Nothing needs you.',
      ],
    );
  });

  it('counts the time of agents, and not the time between them', () => {
    const wait = Array(30).fill(buildStateEvent('waiting'));
    const events = [...buildAttemptEvents(0, 'verified'), ...wait, ...buildAttemptEvents(1, 'verified')];
    assert.deepEqual(buildReport({ '02-01': events }).workingTime, { agentMs: 2000, checkMs: 0 });
  });

  it("gives a task its failed attempts, and the agent's reason for flagged work", () => {
    const [started, ended, judged] = buildAttemptEvents(0, 'verified');
    const keptAttempt = [
      started,
      { ...ended, message: 'EXIT_SIGNAL: TASK_COMPLETE\nREASON: It is obsolete.' },
      { ...judged, kept: ['A test is skipped'] },
    ];
    const [task] = buildReport({ '02-01': [...buildAttemptEvents(0, 'failed'), ...keptAttempt] }).work[0].tasks;
    assert.deepEqual([task.failedAttempts, task.agentReason], [['Why.'], 'It is obsolete.']);
  });

  it("has the same facts in the CLI and in a pull request's body, where they are escaped", async () => {
    const survived = [{ id: 'm1', path: 'a.js', line: 3, change: '1 to 2', occurrence: 0 }];
    const project = createProjectState({
      '02-01': [
        { type: 'specified', spec: { tasks: [], validation: [] } },
        ASSESSED,
        { type: 'flaky-tests', tests: ['reads the cache'] },
        { type: 'mutants-tested', revision: 'r', commit: 'a', tested: 2, survived },
        { type: 'tests-requested', mutantIds: ['m1'] },
        { type: 'tests-answered', number: 1, outcome: 'No agent could add the tests' },
        { type: 'changes-requested', note: 'Why one rate', comments: [] },
        { type: 'changes-answered', number: 1, outcome: '', replies: ['The plan has one'] },
        buildStateEvent('done'),
      ],
    });
    const [run] = project.runs;
    const text = formatReviewReport(run, { ...buildReviewReport(run, project.run), files: [] }, '');
    const sections = await buildBodySections({ run, services: { findRun: project.run } } as never);
    const body = Object.values(sections)
      .map((section) => section.text)
      .join('\n');
    for (const fact of [
      '1 of 1 criterion met',
      'The verifier warns',
      'One rate',
      'reads the cache',
      'detected 1 of 2 mutants',
      '1 to 2',
      'No agent could add the tests',
      'Why one rate',
      'The plan has one',
    ])
      assert.deepEqual([text.includes(fact), body.includes(fact)], [true, true], fact);
    assert.doesNotMatch(body, /(?<!\\)<b>/);
  });
});

describe('a request for a repair of a run on GitHub Actions', () => {
  it('is queued for finished work, and refused at once for unfinished work', () => {
    const project = createProjectState({ phase: RUNNING, '02-01': [INTEGRATED, buildStateEvent('done')] });
    const queueRequest = (run) =>
      buildQueuedRequests({ getRun: project.run } as never, {
        type: 'request-changes',
        run,
        note: 'More',
        comments: [],
      });
    assert.equal(queueRequest('02-01')[0].request.type, 'request-changes');
    assert.throws(() => queueRequest('phase'), /is not finished/);
  });
});

describe('the terms on screen', () => {
  it('distinguish a test from any other check', () => {
    const states = [['verified', 'test'], ['verified', 'check'], ['unverified'], ['deferred'], ['approved'], ['held']];
    assert.deepEqual(
      states.map(([state, proof]) => formatTaskState({ state, proof } as never)),
      ['verified by tests', 'checks passed', 'not verified', 'needs review', 'approved by you', 'flagged'],
    );
  });

  it('say where finished work is', () => {
    const done = buildStateEvent('done');
    const { runs } = createProjectState({ phase: [done], '02-01': [INTEGRATED, done] });
    assert.deepEqual(runs.map(getRunStateTerm), ['ready to merge', 'in the phase branch']);
  });

  it('show the iteration limit only when it is near', () => {
    assert.deepEqual(
      [1, 40].map((iteration) => formatIterationCount({ iteration, maxIterations: 50 })),
      ['iteration 1', 'iteration 40/50'],
    );
  });
});
