import assert from 'node:assert/strict';
import path from 'node:path';
import { Client } from '../../../src/client/client';
import { loadConfig } from '../../../src/config/load';
import { buildPhaseGraphView, loadPhasePlans } from '../../../src/editor/panels/graph-view';
import { executeIntent } from '../../../src/editor/panels/intents';
import { Memo } from '../../../src/editor/state/memo';
import { buildRoadmapView } from '../../../src/editor/panels/roadmap-view';
import { listControls } from '../../../src/editor/state/commands';
import { listNotifications } from '../../../src/editor/state/notifications';
import { listPhaseOffers, listRunOffers } from '../../../src/editor/state/offers';
import { buildPlanRows } from '../../../src/editor/state/plan-rows';
import { countProjectOpenItems } from '../../../src/editor/state/project-state';
import { buildMilestoneDialog, findRoadmapRun } from '../../../src/editor/state/roadmap';
import { buildRunRows } from '../../../src/editor/state/run-rows';
import { buildStatus } from '../../../src/editor/state/status';
import { readPlans } from '../../../src/plans/project';
import { readRoadmap } from '../../../src/plans/formats/gsd/roadmap/read-roadmap';
import { groupPlansIntoPhases } from '../../../src/plans/model/phases';
import { createTempDir } from '../../support/temp';
import { createUnattendedRun } from '../../support/unattended-run';
import { buildGateEvents, buildPlanText, buildStateEvent, createProjectState, getPlanPath, RUNNING } from './fixture';

const formatRows = (rows) => rows.map(({ label, description }) => `${label} | ${description}`);

async function loadProject(root) {
  const client = await Client.open(root, 'no runner');
  const [plans, runs, roadmap] = [readPlans(root), client.list(), readRoadmap(root, '.planning')];
  return { ...createProjectState(), root, client, plans, runs, roadmap, run: client.findRun };
}

describe('a milestone in the views', () => {
  it('offers Run Phase where the plans are all merged, until the phase is verified', () => {
    const directory = '.planning/phases/01-cart';
    const getOffers = (extraFiles) => {
      const mergedPlanFiles = { [`${directory}/01-01-PLAN.md`]: 'Do it', [`${directory}/01-01-SUMMARY.md`]: 'Done' };
      const root = createTempDir({
        '.planning/ROADMAP.md': '- [ ] Phase 1: Cart\n',
        ...mergedPlanFiles,
        ...extraFiles,
      });
      const [plans, roadmap] = [readPlans(root), readRoadmap(root, '.planning')];
      return listPhaseOffers({ root, plans, roadmap, runs: [] }, groupPlansIntoPhases(plans)[0]);
    };
    assert.deepEqual(getOffers({}), ['runPhase', 'graph']);
    assert.deepEqual(getOffers({ [`${directory}/01-VERIFICATION.md`]: '---\nstatus: passed\n---\n' }), ['graph']);
    assert.deepEqual(getOffers({ '.planning/ROADMAP.md': '- [x] Phase 1: Cart\n' }), ['graph']);
  });

  it('is shown in the trees, the status bar, one notification and the graph', async () => {
    const project = await loadProject(createUnattendedRun(createTempDir()).root);
    const milestone = project.client.findSummary('milestone');

    assert.deepEqual(formatRows(buildPlanRows(project)).slice(2), [
      'Phase 03: Accounts | in the milestone branch',
      'Phase 04: Checkout | needs you · 2/5 plans',
      'Phase 05: Launch | no plans yet',
    ]);
    const [rootRow, ...others] = buildRunRows(project);
    const [gate, review, phase] = rootRow.children();
    assert.deepEqual(
      [others, gate.click, formatRows([review]), phase.children()[0].label],
      [[], 'reviewGate', ['Review | 8 things to check'], '01-01'],
    );
    assert.equal(countProjectOpenItems(project), 8);
    const status = buildStatus([project]);
    assert.equal(status.text, '$(bell-dot) Ralph milestone · 3/5 phases · 1 waiting · 1 stuck · 8 to check');
    assert.equal(status.review.runId, 'milestone');
    const [notification, ...otherNotifications] = listNotifications(project, milestone, undefined);
    assert.match(notification.text, /^Milestone has gone as far as it can: 3\/5 phases · 8 things to check · \$/);
    assert.deepEqual([notification.buttons, otherNotifications], [{ 'Show Review': 'showReview' }, []]);
    assert.deepEqual(
      buildRoadmapView(project, '.planning').nodes.map((node) => `${node.state} ${node.dependencies.length}`),
      ['done 0', 'done 1', 'done 1', 'waiting 2', 'queued 1'],
    );
  });

  it('is not confused with a partial merge that is split off it', async () => {
    const project = await loadProject(createUnattendedRun(createTempDir()).root);
    const milestoneRun = project.client.findSummary('milestone');
    const milestone = { ...milestoneRun.milestone, part: { of: 'milestone', phases: ['01', '02'] } };
    const partialRun = { ...milestoneRun, id: 'part', milestone, state: 'done', code: undefined, children: [] };
    project.runs = [partialRun, ...project.runs];
    assert.deepEqual(
      buildRunRows(project).map(({ label }) => label),
      ['Milestone', 'Phase 01, 02'],
    );
    assert.deepEqual(listNotifications(project, partialRun, { ...partialRun, state: 'ready' }), []);
    assert.equal(findRoadmapRun(project, project.roadmap).id, 'milestone');
    assert.ok(!listRunOffers(project, { ...partialRun, state: 'stopped' }).includes('mayRunOnActions'));
    assert.match(buildStatus([{ ...project, runs: [{ ...partialRun, state: 'running' }] }]).text, /Ralph phase 01, 02/);
  });

  it('has its own gate in its graph', async () => {
    const { root, runs } = createUnattendedRun(createTempDir());
    const listBlockerTitles = async () =>
      buildRoadmapView(await loadProject(root), '.planning').blockers.map(({ title }) => title);
    assert.deepEqual(await listBlockerTitles(), []);
    runs.milestone.add(...buildGateEvents('It conflicts with main', { kind: 'conflict' }));
    assert.deepEqual(await listBlockerTitles(), ['It conflicts with main']);
  });

  it("opens an agent's plan in its phase's worktree, and any other in the checkout", async () => {
    const [agentPlan, checkoutPlan] = [getPlanPath('02-03'), getPlanPath('02-01')];
    const copies = { [agentPlan]: buildPlanText(['A']), [checkoutPlan]: buildPlanText(['A']) };
    const project = createProjectState({ '02-01': [], '02-02': [], phase: [] });
    const [, member, phase] = project.runs;
    Object.assign(member, { worktree: createTempDir(copies), plan: { ...member.plan, path: agentPlan } });
    phase.worktree = createTempDir(copies);
    const opened = [];
    for (const file of [agentPlan, checkoutPlan])
      await executeIntent({ type: 'open-plan', path: file }, {}, project, {
        workbench: { openFile: (filePath) => opened.push(filePath) },
      });
    assert.deepEqual(opened, [path.join(phase.worktree, agentPlan), path.join(project.root, checkoutPlan)]);
  });

  it('has Show Review among the controls of an idle run, even with no open items', () => {
    const countReviewControls = (events) => {
      const project = createProjectState({ '02-01': events });
      return listControls(listRunOffers(project, project.runs[0])).filter(({ command }) => command === 'showReview')
        .length;
    };
    assert.deepEqual(
      [[], RUNNING, [...RUNNING, buildStateEvent('done')], [buildStateEvent('stuck')]].map(countReviewControls),
      [0, 0, 1, 1],
    );
  });

  it('opens a phase into the plans that only its worktree has, and an unplanned one at its heading', async () => {
    const directory = '.planning/phases/03-own-name';
    const worktree = createTempDir({
      [`${directory}/03-01-PLAN.md`]: buildPlanText(['A']),
      [`${directory}/03-02-PLAN.md`]: buildPlanText(['B'], ['03-01']),
    });
    const files = { '.planning/ROADMAP.md': '### Phase 3: Pay\n### Phase 4: Ship\n' };
    const project = { ...createProjectState({ phase: [] }, { files }), client: null };
    Object.assign(project.runs[0], { worktree, phase: { number: '03', name: 'Pay', folder: directory } });
    const calls = [];
    const workbench = {
      execute: (name, { runId }) => calls.push([name, runId]),
      openFile: (_, line) => calls.push(line),
    };
    for (const { path } of buildRoadmapView(project, '.planning').nodes)
      await executeIntent({ type: 'open-phase', folder: path }, { roadmap: '.planning' }, project, { workbench });
    assert.deepEqual(calls, [['showPhaseGraph', 'phase'], 2]);
    const { nodes } = buildPhaseGraphView(await loadPhasePlans(project, directory, new Memo()), directory);
    assert.deepEqual(
      nodes.map(({ id, dependencies }) => `${id} ${dependencies.length}`),
      ['03-01 0', '03-02 1'],
    );
  });

  it('distinguishes a run that waits only for its review from one at a gate', () => {
    const item = { type: 'item-raised', item: { kind: 'unverified', revision: 'r', title: 'It', reason: '' } };
    const project = createProjectState({ '02-01': [item, buildStateEvent('waiting', { code: 'review' })] });
    const [run] = project.runs;
    const { text, review } = buildStatus([project]);
    assert.deepEqual([text, review.runId], ['$(bell-dot) Ralph 02-01 · 1 to check', '02-01']);
    assert.match(listNotifications(project, run, undefined)[0].text, /^02-01 is ready for your review/);
    const offers = listRunOffers(project, run);
    assert.deepEqual(
      ['toCheck', 'merge', 'review', 'stop'].filter((offer) => offers.includes(offer)),
      ['toCheck', 'merge'],
    );
  });

  it('lists what will run and what will halt it before starting, and asks only about unwritten plans', () => {
    const buildDialog = (roadmap, config = '') => {
      const decision = '<task type="checkpoint:decision"><name>Which store?</name></task>';
      const files = {
        '.planning/ROADMAP.md': roadmap,
        [getPlanPath('02-03')]: decision,
        'ralph-worktrees.yaml': config,
      };
      const project = createProjectState({}, { files });
      return buildMilestoneDialog(project, readRoadmap(project.root, '.planning'), loadConfig(project.root));
    };
    const twoPhaseRoadmap = '# Roadmap: Shop\n### Phase 2: Api\n### Phase 3: Pay\n';
    const { question, detail, choices } = buildDialog(twoPhaseRoadmap);
    assert.equal(question, 'Run 2 phases of Shop?');
    assert.match(
      detail,
      /Api \(3 plans\)\n.*Pay \(no plans yet\)[^]*02-03 asks "Which store\?"[^]*\$25[^]*plan phase 03/,
    );
    assert.deepEqual(Object.values(choices), ['gate', 'auto']);
    assert.deepEqual(buildDialog(twoPhaseRoadmap, 'loop: { planning: never }').choices, { 'Run Milestone': undefined });
    assert.deepEqual(buildDialog('### Phase 2: Api\n').choices, { 'Run Milestone': undefined });
  });
});
