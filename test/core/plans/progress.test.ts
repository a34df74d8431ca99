import assert from 'node:assert/strict';
import { updateRequirementsFile } from '../../../src/plans/formats/gsd/progress/requirements';
import { updateRoadmapFile } from '../../../src/plans/formats/gsd/progress/roadmap';
import { listMilestonePhases } from '../../../src/plans/formats/gsd/progress/roadmap-phases';
import { updateStateFile } from '../../../src/plans/formats/gsd/progress/state';

const createUpdate = (...done) => ({
  phase: '02',
  phaseName: 'Cart',
  plans: done.map((isDone, index) => ({ id: `02-0${index + 1}`, fileName: `02-0${index + 1}-PLAN.md`, done: isDone })),
  verified: true,
  date: '2026-03-01',
});

function listChangedLines(updateFile, text, progress) {
  const { text: edited } = updateFile(text, progress);
  assert.equal(updateFile(edited, progress).text, edited, 'a second edit changes nothing');
  return edited.split('\n').filter((line, index) => line !== text.split('\n')[index]);
}

describe('updating ROADMAP.md', () => {
  const ROADMAP = `- [ ] **Phase 2: Cart** - totals
- [ ] **Phase 2.1: Fix**
- [ ] **Phase 20: Later**

### Phase 2: Cart
**Plans:** 0/2 plans executed
- [ ] 02-01-PLAN.md — Totals
- [ ] 02-02: Page
- [ ] The cart adds up

### Phase 2.1: Fix
**Plans**: 0/1 plans
- [ ] 02.1-01: Fix

| Phase | Plans Complete | Status | Completed |
|---|---|---|---|
| 2. Cart | 0/2   | Not started | - |
| 2.1 Fix | 0/1   | Not started | - |
`;

  it('records one plan', () => {
    assert.deepEqual(listChangedLines(updateRoadmapFile, ROADMAP, createUpdate(true, false)), [
      '**Plans:** 1/2 plans executed',
      '- [x] 02-01-PLAN.md — Totals',
      '| 2. Cart | 1/2   | In progress | - |',
    ]);
  });

  it('records the whole phase', () => {
    assert.deepEqual(listChangedLines(updateRoadmapFile, ROADMAP, createUpdate(true, true)), [
      '- [x] **Phase 2: Cart** - totals',
      '**Plans:** 2/2 plans executed',
      '- [x] 02-01-PLAN.md — Totals',
      '- [x] 02-02: Page',
      '| 2. Cart | 2/2   | Complete | 2026-03-01 |',
    ]);
  });

  it('leaves the phase open while it lists an unwritten plan', () => {
    const { text, note } = updateRoadmapFile(ROADMAP, createUpdate(true));
    assert.match(text, /^- \[ \] \*\*Phase 2:/);
    assert.match(note, /also lists 02-02/);
  });

  it('leaves the phase open until it is verified', () => {
    const { text, note } = updateRoadmapFile(ROADMAP, { ...createUpdate(true, true), verified: false });
    assert.match(text, /^- \[ \] \*\*Phase 2:[^]*2\/2 +\| In progress/);
    assert.match(note, /nothing has verified/);
  });

  it('finds the progress table by its columns, and no other', () => {
    const text = `| Phase | Question | Status |
|---|---|---|
| 2. Cart | Tax | Open |

| Milestone | Phase | Plans | Status |
|---|---|---|---|
| v1 \\| old | 2. Cart | 0/2 | Not started |`;
    assert.deepEqual(listChangedLines(updateRoadmapFile, text, createUpdate(true, false)), [
      '| v1 \\| old | 2. Cart | 1/2 | In progress |',
    ]);
  });

  it("reads the current milestone's phases", () => {
    const text = `<details>\n### Phase 1: Old\n</details>\n- [x] **Phase 2: Cart**\n## v2 Shop\n### Phase 2: Cart
**Requirements**: [A-01, B-C-02]\n### Phase 2.1: Fix (INSERTED)\n## v3\n### Phase 3: Later\n### Phase 999.1: Idea`;
    assert.deepEqual(listMilestonePhases(text, 'v2'), [
      { number: '2', name: 'Cart', complete: true, requirements: ['A-01', 'B-C-02'] },
      { number: '2.1', name: 'Fix', complete: false, requirements: [] },
    ]);
    assert.equal(listMilestonePhases(text, null).length, 3);
  });

  it('reads no phase in a comment, and no status in a name or in a table of requirements', () => {
    const text = `<!--\n- [ ] Phase 1: Example\n-->\n- [ ] Phase 2: Cart\n\n| Phase | Name | Status |\n|-|-|-|
| 2 | Complete cart | Open |\n\n| Requirement | Phase | Status |\n|-|-|-|\n| A-01 | 2 | Complete |\n`;
    assert.deepEqual(listMilestonePhases(text, null), [
      { number: '2', name: 'Cart', complete: false, requirements: [] },
    ]);
  });

  it('treats a single bare PLAN.md as the whole phase', () => {
    const singlePlanUpdate = { ...createUpdate(), plans: [{ id: '02-01', fileName: 'PLAN.md', done: true }] };
    assert.deepEqual(
      updateRoadmapFile(ROADMAP, singlePlanUpdate),
      updateRoadmapFile(ROADMAP, createUpdate(true, true)),
    );
  });

  it('distinguishes two phases with the same number by name, or updates neither', () => {
    const text = '- [ ] Phase 2: Login\n- [ ] Phase 2: Cart\n';
    assert.deepEqual(listChangedLines(updateRoadmapFile, text, createUpdate(true)), ['- [x] Phase 2: Cart']);
    assert.match(updateRoadmapFile(text, { ...createUpdate(true), phaseName: '' }).note, /more than one/);
  });

  it('leaves an unknown layout alone, with a note', () => {
    const { text, note } = updateRoadmapFile('Next: the cart.\n', createUpdate(true));
    assert.equal(text, 'Next: the cart.\n');
    assert.match(note, /left alone/);
  });
});

describe('updating STATE.md', () => {
  const STATE = `## Current Position

Phase: 2 of 5 (Cart)
Plan: 1 of 2 in current phase
**Status:** Ready to execute
Last activity: 2026-02-01 — Planned
Progress: 20%

## Session
Status: other
`;

  const createPhaseStatus = (number, name, plans, overrides = {}) => ({
    number,
    name,
    plans,
    complete: false,
    touched: false,
    ...overrides,
  });
  const createStateUpdate = (cartPhase, page = createPhaseStatus('3', 'Page', [])) => ({
    phases: [createPhaseStatus('1', 'Base', [true], { complete: true }), cartPhase, page],
    merged: ['02-01'],
    date: '2026-03-01',
    time: '2026-03-01T10:00:00.000Z',
  });
  const createCartPhase = (plans, complete = false) =>
    createPhaseStatus('2', 'Cart', plans, { touched: true, complete });
  const ACTIVITY = 'Last activity: 2026-03-01 — Completed 02-01';

  it('advances the position', () => {
    assert.deepEqual(listChangedLines(updateStateFile, STATE, createStateUpdate(createCartPhase([true, false]))), [
      'Plan: 2 of 2 in current phase',
      '**Status:** In progress',
      ACTIVITY,
      'Progress: 33%',
    ]);
    assert.equal(
      listChangedLines(updateStateFile, STATE, createStateUpdate(createCartPhase([true, true])))[1],
      '**Status:** Phase complete — ready for verification',
    );
    assert.deepEqual(
      listChangedLines(updateStateFile, STATE, createStateUpdate(createCartPhase([true, true], true))).slice(0, 3),
      ['Phase: 3 of 5 (Page)', 'Plan: Not started', '**Status:** Ready to plan'],
    );
  });

  it("edits the frontmatter's own keys, and adds none", () => {
    const head =
      '---\nstatus: planning # now\nlast_activity: 2026-01-01\nstopped_at: >\n  lunch\nprogress:\n  percent: 0\n---\n';
    assert.deepEqual(
      listChangedLines(updateStateFile, head + STATE, createStateUpdate(createCartPhase([true, false]))).slice(0, 4),
      ['status: executing # now', 'last_activity: 2026-03-01', '  percent: 33', 'Plan: 2 of 2 in current phase'],
    );
  });

  it("leaves another phase's position and an unknown layout alone", () => {
    const otherPhaseUpdate = createStateUpdate(
      createPhaseStatus('2', 'Cart', [false]),
      createPhaseStatus('3', 'Page', [true], { touched: true }),
    );
    assert.deepEqual(listChangedLines(updateStateFile, STATE, otherPhaseUpdate), [ACTIVITY, 'Progress: 33%']);
    assert.match(updateStateFile('# State\n', createStateUpdate(createCartPhase([true]))).note, /left alone/);
  });
});

describe('updating REQUIREMENTS.md', () => {
  const TEXT = `- [ ] **A-1**: one
- [ ] **A-10**: ten

| Requirement | Phase | Status |
|---|---|---|
| A-1 | Phase 2 | Pending |
| A-10 | Phase 2 | Pending |
| A-2 | Phase 2 | Deferred |`;

  it('marks only those that are met, and names one that it cannot find', () => {
    assert.deepEqual(listChangedLines(updateRequirementsFile, TEXT, ['A-1', 'A-2']), [
      '- [x] **A-1**: one',
      '| A-1 | Phase 2 | Complete |',
    ]);
    assert.match(updateRequirementsFile(TEXT, ['A-1', 'B-1']).note, /for B-1,/);
  });
});
