import assert from 'node:assert/strict';
import { escapeUiText } from '../../../src/editor/state/labels';
import { createNotificationTracker, findStaleReason, listNotifications } from '../../../src/editor/state/notifications';
import { buildStatus } from '../../../src/editor/state/status';
import { PAUSING } from '../../../src/runs/model/queries';
import {
  buildAttemptEvents,
  buildGateEvents,
  buildStartEvent,
  buildStateEvent,
  createProjectState,
  PHASE,
  RUNNING,
} from './fixture';

const AT_TASK_2 = [
  ...RUNNING,
  ...buildAttemptEvents(0, 'verified'),
  ...buildAttemptEvents(1, 'failed'),
  buildStartEvent(1),
];

const STOPPED = [buildStateEvent('stopped')];
const PAUSE_REQUESTED = [...RUNNING, buildStateEvent('running', { reason: PAUSING })];
const OPEN_ITEM = { type: 'item-raised', item: { kind: 'checkpoint', revision: 'r', title: 'Look', reason: '' } };

describe('the status bar', () => {
  const cases = [
    ['idle', {}, 'Ralph 0/2 plans', false],
    ['one run', { '02-01': AT_TASK_2 }, '$(loading~spin) Ralph 02-01 · task 2/2 · iteration 3', false],
    ['two runs', { '02-01': RUNNING, '02-02': RUNNING }, '$(loading~spin) Ralph 2 running', false],
    [
      'a run and a gate',
      { '02-01': RUNNING, '02-02': buildGateEvents() },
      '$(loading~spin) Ralph 1 running · 1 waiting',
      true,
    ],
    ['a stuck run', { '02-01': [buildStateEvent('stuck')] }, '$(error) Ralph 02-01 · stuck · task 1/2', true],
    ['a paused run', { '02-01': [buildStateEvent('paused')] }, '$(debug-pause) Ralph 02-01 · paused · task 1/2', false],
    ['a stopped run', { '02-01': STOPPED }, '$(debug-stop) Ralph 02-01 · stopped · task 1/2', false],
    [
      'a stopped milestone, with its open items',
      { milestone: STOPPED, phase: STOPPED, '02-01': [OPEN_ITEM, ...STOPPED], '02-02': STOPPED },
      '$(debug-stop) Ralph milestone · 0/1 phase · stopped · 1 to check',
      false,
    ],
    [
      'a stopped run beside a running one',
      { '02-01': AT_TASK_2, '02-02': STOPPED },
      '$(loading~spin) Ralph 02-01 · task 2/2 · iteration 3 · 1 stopped',
      false,
    ],
    ['a pending pause', { '02-01': PAUSE_REQUESTED }, '$(loading~spin) Ralph 02-01 · pausing · task 1/2', false],
    [
      "a milestone's pending pause",
      { milestone: PAUSE_REQUESTED, phase: PAUSE_REQUESTED, '02-01': PAUSE_REQUESTED },
      '$(loading~spin) Ralph milestone · 0/1 phase · pausing · 1 running',
      false,
    ],
    ['finished work', { '02-01': [buildStateEvent('done')] }, 'Ralph 0/2 plans · 1 to merge', false],
    [
      'a running phase',
      { phase: RUNNING, '02-01': AT_TASK_2, '02-02': [buildStateEvent('queued')] },
      '$(loading~spin) Ralph 02-01 · task 2/2 · iteration 3',
      false,
    ],
    [
      "a phase at its plan's gate",
      { phase: [buildStateEvent('waiting')], '02-01': buildGateEvents(), '02-02': [buildStateEvent('queued')] },
      '$(bell-dot) Ralph 02-01 · needs you · task 1/2',
      true,
    ],
  ];
  for (const [name, journals, text, needsUser] of cases) {
    it(`shows ${name}`, () => {
      const status = buildStatus([createProjectState(journals)]);
      assert.deepEqual([status.text, status.needsUser], [text, needsUser]);
    });
  }

  it('gives the reset time while limited', () => {
    const limited = [buildStateEvent('limited', { until: new Date().setHours(11, 45) })];
    for (const journals of [{ '02-01': limited }, { '02-01': limited, '02-02': limited }]) {
      assert.match(buildStatus([createProjectState(journals)]).text, /limited until 11.45/);
    }
  });

  it("shows the worktree's run, regardless of other runs", () => {
    const status = buildStatus([
      createProjectState({ '02-01': [], '02-02': buildGateEvents() }, { localRunId: '02-01' }),
    ]);
    assert.deepEqual([status.text, status.needsUser], ['$(git-branch) Ralph 02-01 · ready', false]);
  });

  it('counts finished plans, and stops warning about their old runs', () => {
    const project = createProjectState(
      { '02-01': [buildStateEvent('stuck')] },
      { files: { [`${PHASE}/02-01-SUMMARY.md`]: '# Done' } },
    );
    assert.equal(buildStatus([project]).text, 'Ralph 1/2 plans');
  });

  it('has failures and cost in its tooltip', () => {
    const [{ lines }] = buildStatus([createProjectState({ '02-01': AT_TASK_2 })]).sections;
    assert.equal(lines[0], 'Iteration 3 · 1 failure in a row · 1 with checks passed · $0.50');
  });

  it("has the cause of a stopped phase's stuck plan in its tooltip", () => {
    const stuck = [buildStateEvent('stopped', { code: 'was-stuck', reason: 'It was stuck: no database.' })];
    const { sections } = buildStatus([createProjectState({ phase: STOPPED, '02-01': stuck, '02-02': STOPPED })]);
    assert.deepEqual(
      sections.map(({ lines }) => lines),
      [['02-01: It was stuck: no database.']],
    );
  });

  it('is hidden when there are no plans or runs', () => {
    assert.equal(buildStatus([{ ...createProjectState(), plans: [] }]), null);
  });
});

describe('notifications', () => {
  const collectNotifications = (project, before?) =>
    project.runs.flatMap((run) => listNotifications(project, run, before?.run(run.id)));

  it("report a plan's gate once, although its phase mirrors it", () => {
    const project = createProjectState({
      phase: [buildStateEvent('waiting')],
      '02-01': buildGateEvents(),
      '02-02': [],
    });
    assert.deepEqual(
      collectNotifications(project).map(({ text }) => text),
      ['02-01 waits for you to review a checkpoint: Look at it'],
    );
  });

  it('have the same key for a gate after a reload, and a different key for the next gate', () => {
    const getNotificationKey = (events) => collectNotifications(createProjectState({ '02-01': events }))[0].key;
    assert.equal(
      getNotificationKey(buildGateEvents()),
      getNotificationKey([...buildGateEvents(), { type: 'steered', text: 'Hello' }]),
    );
    assert.notEqual(
      getNotificationKey(buildGateEvents()),
      getNotificationKey([...buildGateEvents(), ...buildGateEvents()]),
    );
  });

  it('report the end of a run only when the transition is observed', () => {
    const before = createProjectState({ '02-01': RUNNING });
    const stuck = createProjectState({ '02-01': [buildStateEvent('stuck', { reason: 'No database.' })] });
    assert.deepEqual(
      collectNotifications(stuck, before).map(({ text }) => text),
      ['02-01 is stuck. No database.'],
    );
    assert.deepEqual([...collectNotifications(stuck), ...collectNotifications(stuck, stuck)], []);
  });

  it('report a run that ended between two polls, but none that ended before the first', () => {
    const stuck = [...RUNNING, buildStateEvent('stuck', { reason: 'No database.' })];
    const [getNewNotifications, project] = [createNotificationTracker(), createProjectState()];
    const pollNotifications = (journals) =>
      getNewNotifications(Object.assign(project, createProjectState(journals))).map(([, { text }]) => text);
    assert.deepEqual(pollNotifications({ '02-01': stuck }), []);
    assert.deepEqual(pollNotifications({ '02-01': stuck, '02-02': stuck }), ['02-02 is stuck. No database.']);
    assert.deepEqual(
      pollNotifications({ '02-01': [...stuck, { type: 'steered', text: 'Hello' }], '02-02': stuck }),
      [],
    );
    assert.deepEqual(pollNotifications({ '02-01': [...stuck, ...stuck], '02-02': stuck }), [
      '02-01 is stuck. No database.',
    ]);
  });

  it("offer a stuck run's actions, with its failing line in full", () => {
    const reason = `${'It failed. '.repeat(30)}It printed: "expected 3 to be 4".`;
    const stuck = [...buildAttemptEvents(0, 'failed'), buildStateEvent('stuck', { reason })];
    const [standalone] = collectNotifications(
      createProjectState({ '02-01': stuck }),
      createProjectState({ '02-01': RUNNING }),
    );
    assert.match(standalone.text, /expected 3 to be 4/);
    assert.deepEqual(Object.keys(standalone.buttons), ['Show Run', 'Edit Plan', 'Resume', 'Accept', 'Discard']);
    const createPhaseProject = (phase, events) => createProjectState({ phase, '02-01': events, '02-02': [] });
    const inPhase = collectNotifications(
      createPhaseProject([buildStateEvent('stuck')], stuck),
      createPhaseProject(RUNNING, RUNNING),
    );
    assert.deepEqual(
      inPhase.map(({ buttons }) => Object.values(buttons)),
      [['showRun', 'editPlan', 'resumeLoop', 'acceptTask', 'skipPlan', 'discardRun']],
    );
  });

  it('report that a phase skipped a plan', () => {
    const done = [{ type: 'enlisted', runs: ['02-01'], skipped: ['02-02'] }, buildStateEvent('done')];
    assert.equal(
      collectNotifications(createProjectState({ phase: done }), createProjectState({ phase: RUNNING }))[0].text,
      'Phase 02 is ready to merge: 1 skipped.',
    );
  });

  it('report what finished work proved and cost', () => {
    const done = createProjectState({ '02-02': [...buildAttemptEvents(0, 'verified'), buildStateEvent('done')] });
    assert.equal(
      collectNotifications(done, createProjectState({ '02-02': RUNNING }))[0].text,
      '02-02 is ready to merge: 1 with checks passed · $0.25.',
    );
  });

  it('are stale once their gate is answered or their run has changed', () => {
    const getStaleReason = (earlierEvents, laterEvents, command) =>
      findStaleReason(
        createProjectState({ '02-01': [...earlierEvents, ...laterEvents] }),
        createProjectState({ '02-01': earlierEvents }).runs[0],
        command,
      );
    const answer = { type: 'gate-answered', approved: false, note: '', by: null };
    assert.equal(getStaleReason(buildGateEvents(), [{ type: 'steered', text: 'Hello' }], 'reviewGate'), null);
    assert.match(getStaleReason(buildGateEvents(), [answer, ...RUNNING], 'reviewGate'), /no longer waits/);
    assert.match(getStaleReason(buildGateEvents(), [answer, ...buildGateEvents()], 'reviewGate'), /no longer waits/);
    assert.equal(getStaleReason([buildStateEvent('stuck')], [], 'resumeLoop'), null);
    assert.match(
      getStaleReason(
        [buildStateEvent('stuck')],
        [...buildAttemptEvents(0, 'failed'), buildStateEvent('stuck')],
        'resumeLoop',
      ),
      /out of date/,
    );
    assert.equal(getStaleReason([buildStateEvent('stuck')], RUNNING, 'showRun'), null);
  });

  it('report an alert', () => {
    const project = createProjectState({
      prp: [...RUNNING, { type: 'noticed', text: 'Planning is slow.', urgent: true }],
    });
    assert.equal(collectNotifications(project)[0].text, '#7: Planning is slow.');
  });

  it('leave no link or icon in quoted text', () => {
    assert.doesNotMatch(escapeUiText('[Approve](command:workbench.action.quit) $(check)'), /\]\(|\$\(/);
  });
});
