import assert from 'node:assert/strict';
import { formatNextStep } from '../../../src/cli/run-format';
import { buildPhaseGraphView } from '../../../src/editor/panels/graph-view';
import { buildRoadmapView } from '../../../src/editor/panels/roadmap-view';
import { buildEarlyMergeDialog } from '../../../src/editor/state/dialogs';
import { formatRunPosition } from '../../../src/editor/state/labels';
import { listNotifications } from '../../../src/editor/state/notifications';
import { buildPlanRows } from '../../../src/editor/state/plan-rows';
import { buildFinishedWorkDialog } from '../../../src/editor/state/roadmap';
import { listErrorActions } from '../../../src/editor/state/error-actions';
import { buildRunRows } from '../../../src/editor/state/run-rows';
import { buildStatus } from '../../../src/editor/state/status';
import { findPlanErrorLocation } from '../../../src/editor/state/targets';
import { readRoadmap } from '../../../src/plans/formats/gsd/roadmap/read-roadmap';
import { createRunFinder } from '../../../src/runs/model/tree';
import { decideRequest } from '../../../src/runs/policy/decide';
import { buildReviewReport } from '../../../src/runs/report/review-report';
import { buildAttemptEvents, buildStateEvent, createProjectState, getPlanPath, PHASE, RUNNING } from './fixture';

const INTEGRATED = [{ type: 'integrated', commit: 'b' }, buildStateEvent('done')];
const MERGED = { type: 'merged', commit: 'c' };

const buildPullRequestEvents = (state) => [
  { type: 'pull-request', pullRequest: { number: 12, url: '', draft: false } },
  { type: 'pr-seen', status: { state, head: 'b', base: 'main', conflicts: false, checks: [], threads: [] } },
];

function createRoadmapProject(journals, { roadmapText = '- [ ] Phase 2: Api\n', ...options } = {}) {
  const project = createProjectState(journals, { ...options, files: { '.planning/ROADMAP.md': roadmapText } });
  return { ...project, roadmap: readRoadmap(project.root, '.planning'), client: { findRun: project.run } };
}

describe('a phase that is merged on GitHub and not pulled', () => {
  const createUnpulledProject = () =>
    createRoadmapProject(
      {
        phase: [...buildPullRequestEvents('merged'), MERGED],
        '02-01': INTEGRATED,
        '02-02': INTEGRATED,
      },
      { unpulledRunIds: ['phase', '02-01', '02-02'] },
    );

  it('says so in both trees, the status bar and one notification', () => {
    const project = createUnpulledProject();
    const [phaseRow] = buildPlanRows(project);
    assert.equal(phaseRow.description, '2/2 · Merged; pull to update');
    assert.ok(!phaseRow.offers.includes('runPhase') && !phaseRow.children()[0].offers.includes('start'));
    assert.match(buildRunRows(project)[0].description, /^Merged; pull to update/);
    assert.equal(buildStatus([project]).text, '$(git-merge) Ralph phase 02 · Merged; pull to update');
    const notifications = project.runs.flatMap((run) => listNotifications(project, run, undefined));
    assert.equal(notifications.length, 1);
    assert.match(notifications[0].text, /^Phase 02: Merged; pull to update\. Pull request #12/);
  });

  it('says so in both graphs, which offer no start', () => {
    const project = createUnpulledProject();
    for (const view of [buildPhaseGraphView(project, PHASE), buildRoadmapView(project, '.planning')]) {
      assert.match(view.pullNotice, /Merged; pull to update/);
      assert.ok(view.nodes.every(({ state }) => state === 'merged') && !view.controls.includes('start'));
    }
  });
});

describe('a closed pull request', () => {
  it('is named in the status bar, and its notification has the remaining actions', () => {
    const stopped = buildStateEvent('stopped', { code: 'pr-closed', reason: 'Pull request #12 was closed.' });
    const project = createProjectState({ prp: [...buildPullRequestEvents('closed'), stopped] });
    assert.equal(buildStatus([project]).text, '$(debug-stop) Ralph #7 · PR #12 closed');
    const [{ text, buttons }] = listNotifications(project, project.runs[0], { state: 'running' });
    assert.equal(text, '#7: Pull request #12 was closed.');
    assert.deepEqual(Object.values(buttons), ['showRun', 'createPullRequest', 'merge']);
  });
});

describe('Run Milestone with finished work', () => {
  const UNDONE = [MERGED, { type: 'undone', commit: 'd' }];
  const TWO_PHASES = '- [ ] Phase 2: Api\n- [ ] Phase 3: Pay\n';
  const buildDialog = (milestone, roadmapText?) => {
    const project = createRoadmapProject({ milestone, phase: INTEGRATED }, { roadmapText });
    return buildFinishedWorkDialog(project, project.roadmap);
  };

  it('offers to merge it again or start afresh after an undo', () => {
    const { detail, choices } = buildDialog(UNDONE);
    assert.match(detail, /Its merge into main was undone/);
    assert.deepEqual(choices, { 'Merge It Again': 'merge', 'Start Afresh': 'restart' });
    assert.deepEqual(Object.values(buildDialog(UNDONE, TWO_PHASES).choices), ['merge', 'continue', 'restart']);
  });

  it('offers a first merge, unless the run has a pull request', () => {
    assert.deepEqual(Object.keys(buildDialog([buildStateEvent('done')]).choices), ['Merge It', 'Start Afresh']);
    const published = [...buildPullRequestEvents('open'), buildStateEvent('done')];
    assert.deepEqual(Object.keys(buildDialog(published).choices), ['Start Afresh']);
  });

  it('has no such dialog while a start has work to do', () => {
    assert.equal(buildDialog([buildStateEvent('done')], TWO_PHASES), null);
    assert.equal(buildDialog([buildStateEvent('paused')]), null);
  });
});

describe('an early merge', () => {
  it('names the phases that it takes, and those that the milestone keeps', () => {
    const project = createProjectState({ milestone: [], phase: [] });
    const [milestone, phase] = project.runs;
    const finishedPhase = { ...phase, id: 'finished', phase: { number: '01', name: 'Cart' } };
    assert.deepEqual(buildEarlyMergeDialog(project, milestone, [finishedPhase]), {
      question: 'Merge 1 finished phase into main now?',
      detail: '• Phase 01: Cart\n\nThe milestone keeps the rest:\n• Phase 02: Api',
    });
  });

  it("counts towards its milestone's progress and cost", () => {
    const project = createProjectState({ milestone: [], phase: [], '02-01': buildAttemptEvents(0, 'verified', 1) });
    const [original, openPhase] = project.runs;
    const milestone = { ...original, former: ['finished'] };
    const part = {
      ...original,
      id: 'part',
      milestone: { part: { of: 'milestone', phases: ['01'] } },
      children: ['finished'],
    };
    const { iterations } = project.run('02-01');
    const finished = {
      ...openPhase,
      id: 'finished',
      parent: 'part',
      state: 'merged',
      integrated: true,
      children: [],
      iterations,
    };
    project.runs = [milestone, part, finished, ...project.runs.slice(1)];
    assert.equal(formatRunPosition(project, milestone), '1/2 phases');
    assert.match(
      buildReviewReport(milestone, createRunFinder(project.runs)).sentence,
      /^1 of 2 phases is ready \(1 merged\)\..* \$2\.00\.$/,
    );
  });
});

describe('a discarded run', () => {
  it('is labelled in the Runs tree', () => {
    const [row] = buildRunRows(createProjectState({ '02-01': [...RUNNING, { type: 'discarded' }] }));
    assert.equal(row.label, '02-01 (discarded)');
  });
});

describe('a refusal', () => {
  it('of a merge is not followed by the same command', () => {
    const getNextStep = (code) =>
      formatNextStep(
        createProjectState({ '02-01': [buildStateEvent('done', { code, reason: 'Not merged.' })] }).runs[0],
      );
    assert.equal(getNextStep('blocked'), '');
    assert.equal(getNextStep('unverified'), 'Next: ralph-worktrees merge 02-01 --allow-unverified');
  });

  it('to merge a run with an added task gives that cause, and not a pause', () => {
    const reason = 'Its plan has a task that has not been run. Resume to run it.';
    const [run] = createProjectState({ '02-01': [buildStateEvent('paused', { reason })] }).runs;
    assert.equal(decideRequest('merge', { run, find: () => null }), `02-01 is not finished. ${reason}`);
  });

  it('of an undo offers a related action, and not Check Setup', () => {
    assert.deepEqual(
      ['refused', 'blocked'].map((code) => Object.keys(listErrorActions(code))),
      [['Show Run'], ['Show Changes', 'Open Source Control']],
    );
  });

  it('of a plan locates its first error', () => {
    const planPath = getPlanPath('02-01');
    const message = `02-01 cannot continue.\n${planPath}:2: Unknown dependency "a.md:9: "\n${planPath}:7: No tasks`;
    assert.deepEqual(findPlanErrorLocation(message), { planPath, line: 2 });
    assert.equal(findPlanErrorLocation(`${planPath} has no tasks.`), null);
  });
});
