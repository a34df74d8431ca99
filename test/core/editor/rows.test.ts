import assert from 'node:assert/strict';
import { buildPlanRows } from '../../../src/editor/state/plan-rows';
import { buildProjectRows, createRowLookup } from '../../../src/editor/state/row';
import { buildRunRows } from '../../../src/editor/state/run-rows';
import {
  buildAttemptEvents,
  buildGateEvents,
  buildPlanText,
  buildProvenEvents,
  buildStartEvent,
  buildStateEvent,
  createProjectState,
  formatOutline,
  getPlanPath,
  PHASE,
  RUNNING,
} from './fixture';

const listPlanRows = (project) => buildPlanRows(project)[0].children();

describe('the Plans tree', () => {
  it('shows the progress of each phase, plan and task', () => {
    const project = createProjectState({
      '02-01': [...RUNNING, ...buildAttemptEvents(0, 'verified'), buildStartEvent(1)],
    });
    assert.deepEqual(formatOutline(buildPlanRows(project)), [
      'Phase 02: Api | 0/2',
      '  02-01 | task 2/2 · Build it',
      '    A | checks passed',
      '    B | running',
      '  02-02 | waits for 02-01 · Build it',
      '    C',
    ]);
  });

  it('distinguishes proven work from verified and deferred, here and in the Runs tree', () => {
    const project = createProjectState({
      '02-01': [...buildProvenEvents(0), ...buildAttemptEvents(1, 'verified'), buildStateEvent('done')],
    });
    assert.deepEqual(formatOutline(listPlanRows(project)[0].children()), [
      'A | verified by tests',
      'B | checks passed',
    ]);
    assert.match(
      formatOutline(buildRunRows(project)).join('\n'),
      /ready to merge · 1 verified by tests, 1 with checks passed.*\n {2}1. Work \| verified by tests/,
    );
    project.runs[0].tasks[1].state = 'deferred';
    assert.deepEqual(formatOutline(listPlanRows(project)[0].children()), ['A | verified by tests', 'B | needs review']);
    assert.match(buildRunRows(project)[0].description, /1 verified by tests, 1 needs review/);
  });

  it("opens the file at a task's line", () => {
    const [, second] = listPlanRows(createProjectState())[0].children();
    assert.deepEqual(second.click, { file: getPlanPath('02-01'), line: 10 });
  });

  it('groups quick tasks, workstreams and archived milestones, the last collapsed', () => {
    const planPrefixes = [
      'quick/001-fix/001',
      'milestones/v1.0-phases/01-old/01-01',
      'workstreams/web/phases/01-ui/01-01',
    ];
    const files = Object.fromEntries(
      planPrefixes.map((prefix) => [`.planning/${prefix}-PLAN.md`, buildPlanText(['X'])]),
    );
    const rows = buildPlanRows(createProjectState({}, { files }));
    assert.deepEqual(
      rows.map(({ label, expanded }) => `${label} ${expanded}`),
      ['Phase 02: Api true', 'Quick tasks true', 'Milestone v1.0 false', 'web true'],
    );
  });

  it('offers only the actions that the state allows', () => {
    const getOffers = (events, files?) =>
      listPlanRows(createProjectState(events && { '02-01': events }, { files }))[0].offers;
    const getStateOffers = (events, files?) =>
      getOffers(events, files).filter((offer) => ['start', 'pause', 'resume', 'review', 'undo'].includes(offer));
    assert.deepEqual(getStateOffers(undefined), ['start']);
    assert.deepEqual(getStateOffers(RUNNING), ['pause']);
    assert.deepEqual(getStateOffers([buildStateEvent('stuck')]), ['resume']);
    assert.deepEqual(getStateOffers(buildGateEvents()), ['review']);
    assert.deepEqual(getStateOffers([{ type: 'merged', commit: 'c' }], { [`${PHASE}/02-01-SUMMARY.md`]: '# Done' }), [
      'undo',
    ]);
    assert.deepEqual(getStateOffers([{ type: 'merged', commit: 'c' }]), ['start'], 'merged, and its summary deleted');
    assert.ok(!listPlanRows(createProjectState())[1].offers.includes('start'));
  });

  it('offers to accept a stuck task, and to restart a discarded run', () => {
    const stuck = createProjectState({
      '02-01': [...buildAttemptEvents(0, 'verified'), ...buildAttemptEvents(1, 'failed'), buildStateEvent('stuck')],
    });
    assert.deepEqual(
      listPlanRows(stuck)[0]
        .children()
        .map(({ offers }) => offers),
      [[], ['accept']],
    );
    const discarded = createProjectState({ phase: [{ type: 'discarded' }], '02-01': [{ type: 'discarded' }] });
    assert.ok(
      buildPlanRows(discarded)[0].offers.includes('runPhase') && listPlanRows(discarded)[0].offers.includes('start'),
    );
  });

  it('offers to merge a generated worktree only once there is work in it', () => {
    const isMergeOffered = (manuallyChangedRunIds) =>
      listPlanRows(createProjectState({ '02-01': [] }, { manuallyChangedRunIds }))[0].offers.includes('merge');
    assert.deepEqual([isMergeOffered([]), isMergeOffered(['02-01'])], [false, true]);
  });

  it('shows why a plan cannot run, and links to that line', () => {
    const [row] = listPlanRows(
      createProjectState({}, { files: { [getPlanPath('02-01')]: buildPlanText(['A'], ['09-09']) } }),
    );
    assert.match(row.description, /^cannot run/);
    assert.match(row.tooltip, /Line 2: .*09-09/);
    assert.deepEqual([row.click.line, row.offers], [2, ['preview']]);
  });

  it('ignores a stuck run once its plan is finished manually', () => {
    const project = createProjectState(
      { '02-01': [buildStateEvent('stuck')] },
      { files: { [`${PHASE}/02-01-SUMMARY.md`]: '# Done' } },
    );
    assert.match(listPlanRows(project)[0].description, /^merged/);
  });

  it('keeps verdicts with their tasks when the plan is edited', () => {
    const project = createProjectState({ '02-01': [...buildAttemptEvents(0, 'verified'), buildStateEvent('paused')] });
    project.plans = createProjectState(
      {},
      { files: { [getPlanPath('02-01')]: buildPlanText(['New', 'A', 'B']) } },
    ).plans;
    assert.deepEqual(formatOutline(listPlanRows(project)[0].children()), ['New', 'A | checks passed', 'B']);
  });

  it('does not wait for a dependency that its phase has integrated', () => {
    const integrated = [buildStateEvent('done'), { type: 'integrated', commit: 'c' }];
    const project = createProjectState({ phase: RUNNING, '02-01': integrated, '02-02': [buildStateEvent('queued')] });
    assert.deepEqual(
      formatOutline(buildPlanRows(project)).filter((line) => line.includes('02')),
      ['Phase 02: Api | 1/2 · running', '  02-01 | in the phase branch · Build it', '  02-02 | queued · Build it'],
    );
  });

  it("builds a row's ancestors once, however many rows are expanded", () => {
    const project = createProjectState();
    let buildCount = 0;
    const getRows = createRowLookup(() => (buildCount++, buildPlanRows(project)));
    const listLabels = (keyPath) => getRows(keyPath).map(({ label }) => label);
    assert.deepEqual(
      getRows([PHASE]).map(({ key }) => listLabels([PHASE, key])),
      [['A', 'B'], ['C']],
    );
    assert.deepEqual([listLabels(['missing', '0']), buildCount], [[], 1]);
  });

  it('names the projects only where there are several', () => {
    const listLabels = (projects) => buildProjectRows(projects, buildPlanRows).map(({ label }) => label);
    assert.deepEqual(listLabels([createProjectState()]), ['Phase 02: Api']);
    assert.deepEqual(listLabels([createProjectState(), { ...createProjectState(), name: 'blog' }]), ['shop', 'blog']);
  });
});

describe('the Runs tree', () => {
  it('lists runs that need the user first, and nests each changed file under its run', () => {
    const finished = [
      ...buildAttemptEvents(0, 'failed'),
      ...buildAttemptEvents(0, 'verified'),
      ...buildAttemptEvents(1, 'unverified'),
      buildStateEvent('done'),
    ];
    assert.deepEqual(
      formatOutline(buildRunRows(createProjectState({ '02-01': finished, '02-02': buildGateEvents() }))),
      [
        '02-02 | needs you · task 1/1 · Build it',
        '  Review a checkpoint | Look at it',
        '02-01 | ready to merge · 1 with checks passed, 1 not verified · $0.75 · Build it',
        ...['1. Work | failed', '2. Work | checks passed', '3. Work | not verified'].flatMap((line) => [
          `  ${line} · 1.0 s · $0.25`,
          '    a.js | src',
        ]),
      ],
    );
  });

  it("shows a pull request's checks and threads, worst first, and opens only web links", () => {
    const finished = [
      ...buildAttemptEvents(0, 'verified'),
      ...buildAttemptEvents(1, 'verified'),
      buildStateEvent('done'),
    ];
    assert.ok(buildRunRows(createProjectState({ '02-01': finished }))[0].offers.includes('pr'));
    const thread = { author: 'ann', place: 'a.js:1', excerpt: 'Rename it', url: 'https://example.invalid/t' };
    const status = {
      state: 'open',
      checks: [
        { name: 'lint', state: 'passed', url: 'command:workbench.action.quit' },
        { name: 'test', state: 'failed', url: 'https://example.invalid/job' },
      ],
      threads: [
        { ...thread, key: 'a', state: 'answered' },
        { ...thread, key: 'b', state: 'open' },
      ],
    };
    const pullRequest = { number: 8, url: 'https://example.invalid/pull/8', draft: true };
    const events = [...finished, { type: 'pull-request', pullRequest }, { type: 'pr-seen', status }];
    const [run] = buildRunRows(createProjectState({ '02-01': events }));
    const [row] = run.children();
    assert.deepEqual(formatOutline([row]), [
      'Pull request #8 | draft · 1 check failed, 1 check passed, 1 open thread',
      '  test | failed',
      '  lint | passed',
      '  Rename it | open · ann · a.js:1',
      '  Rename it | answered · ann · a.js:1',
    ]);
    assert.deepEqual(
      row
        .children()
        .slice(0, 2)
        .map(({ click }) => click),
      [{ url: 'https://example.invalid/job' }, undefined],
    );
    assert.deepEqual(
      run.offers.filter((offer) => ['pr', 'merge', 'rewind'].includes(offer)),
      [],
    );
  });

  it("lists a phase's plans under it, with the gate once", () => {
    const project = createProjectState({
      phase: [buildStateEvent('waiting')],
      '02-01': buildGateEvents(),
      '02-02': [buildStateEvent('queued')],
    });
    assert.deepEqual(formatOutline(buildRunRows(project)), [
      'Phase 02 | needs you · 0/2 plans · Api',
      '  Review a checkpoint | 02-01: Look at it',
      '  02-01 | needs you · task 1/2 · Build it',
      '  02-02 | waits for 02-01 · Build it',
    ]);
  });

  it("keeps a row's key stable throughout its run, as a click on a replaced row is lost", () => {
    const journals = [
      [],
      RUNNING,
      [...buildAttemptEvents(0, 'verified'), ...buildGateEvents()],
      [buildStateEvent('done')],
    ];
    const rows = journals.map((events) => buildRunRows(createProjectState({ '02-01': events }))[0]);
    assert.deepEqual([...new Set(rows.map(({ key, expanded }) => `${key} ${expanded}`))], ['02-01 true']);
  });

  it('shows a PRP run as its stages and their artifacts', () => {
    const artifact = { type: 'artifact', kind: 'investigation', path: '.claude/PRPs/issues/issue-7.md' };
    const events = [
      ...RUNNING,
      buildStartEvent(null, 'investigate'),
      artifact,
      { type: 'prp-phase', phase: 'planning' },
      buildStartEvent(null, 'plan'),
    ];
    const lines = formatOutline(buildRunRows(createProjectState({ prp: events }))).filter(
      (line) => !line.includes('Work'),
    );
    assert.deepEqual(lines, [
      '#7 | planning · Build it',
      '  Investigate',
      '    issue-7.md | .claude/PRPs/issues',
      '  Plan | running',
      '  Implement',
      '  Review',
    ]);
  });

  it('labels a written document as done, as no check has proven it', () => {
    const buildStageEvents = (stage) => [
      buildStartEvent(null, stage),
      ...buildAttemptEvents(null, 'verified').slice(1),
    ];
    const events = [...RUNNING, ...['investigate', 'plan', 'implement', 'review'].flatMap(buildStageEvents)];
    const lines = formatOutline(buildRunRows(createProjectState({ prp: events }))).filter((line) =>
      line.includes('Work'),
    );
    assert.deepEqual(
      lines.map((line) => /\| (\w+)/.exec(line)[1]),
      ['done', 'done', 'checks', 'done'],
    );
  });

  it("shows the next task's position during a task's checks, and its iteration as cancelled if they fail", () => {
    const [started, ended, failed] = buildAttemptEvents(0, 'failed');
    const speculation = { type: 'speculation-started', iteration: 1, commit: 'p', files: [] };
    const events = [...RUNNING, started, ended, speculation, buildStartEvent(1)];
    const listStates = (journal) =>
      formatOutline(buildRunRows(createProjectState({ '02-01': journal }))).map((line) => line.split(' · ')[0]);
    assert.deepEqual(listStates(events), ['02-01 | task 2/2', '  1. Work | checking', '  2. Work | running']);
    const taskRows = listPlanRows(createProjectState({ '02-01': events }))[0].children();
    assert.deepEqual(
      taskRows.map(({ icon, description }) => `${icon.id} ${description}`),
      ['beaker checking', 'loading~spin running'],
    );
    assert.deepEqual(
      listStates([...events, { type: 'speculation-cancelled', snapshot: 's' }, { ...failed, iteration: 1 }]),
      ['02-01 | task 1/2', '  1. Work | failed', '    a.js | src', '  2. Work | cancelled'],
    );
  });

  it('collapses old runs into one row', () => {
    const project = createProjectState({ '02-01': [buildStateEvent('done')] });
    project.runs = Array.from({ length: 500 }, (_, index) => ({ ...project.runs[0], id: `run-${index}` }));
    const rows = buildRunRows(project);
    assert.deepEqual([rows.length, rows.at(-1).description], [21, '480 runs']);
  });
});
