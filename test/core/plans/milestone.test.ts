import assert from 'node:assert/strict';
import { renderUat } from '../../../src/plans/formats/gsd/documents/uat';
import {
  isDeferrableCheckpoint,
  listHumanChecks,
  parseManualTests,
} from '../../../src/plans/formats/gsd/plan/human-checks';
import { readPlans } from '../../../src/plans/project';
import {
  findRoadmapRoot,
  listOpenPhases,
  listSkippedWorkNotes,
  readRoadmap,
} from '../../../src/plans/formats/gsd/roadmap/read-roadmap';
import { createTempDir } from '../../support/temp';

const readRoadmapText = (text, files = {}) =>
  readRoadmap(createTempDir({ '.planning/ROADMAP.md': text, ...files }), '.planning');
const buildPhaseSection = (number, name, dependsOn?) =>
  `### Phase ${number}: ${name}\n**Goal**: Build it\n${dependsOn ? `**Depends on**: ${dependsOn}\n` : ''}\n`;

describe("a roadmap's phases", () => {
  const EARLIER_PHASES =
    buildPhaseSection(1, 'Core') +
    buildPhaseSection(2, 'Cart') +
    buildPhaseSection(2.1, 'Hot fix (INSERTED)') +
    buildPhaseSection(3, 'Tax');
  const dependencyCases = {
    'Phase 1': ['01'],
    'Nothing (first phase)': [],
    'None - can start at once': [],
    'Phases 1, 3': ['01', '03'],
    'Phase 1 and Phase 02': ['01', '02'],
    'Phases 1–3': ['01', '02', '02.1', '03'],
    'Phase 2.1.': ['02.1'],
    '1 & 2': ['01', '02'],
    'Phase 1 (the v1.5 base; Phase 2 is not needed': ['01'],
    'Phase 1, can run in parallel with Phase 3': ['01'],
    'Phase 2 -- needs the 3 tables': ['02'],
    'The cart being finished': ['02'],
    'All earlier phases': ['01', '02', '02.1', '03'],
    'v1.0 shipped': ['03'],
    '': ['03'],
    '\n- Phase 1 (the base)\n- Phase 3\n\n**Plans**:\n- 2 plans': ['01', '03'],
    'Phase 1\n- Phase 2': ['01', '02'],
    'Phase 1\n- 2 things to mind': ['01'],
    '\n- Phase 1\n- 8 test accounts': ['01'],
    '\n- 1 and 2': ['01', '02'],
    '\nPhase 1': ['01'],
    '\n**Requirements**: all of phase 1': ['03'],
  };
  for (const [line, expected] of Object.entries(dependencyCases)) {
    it(`depend on [${expected}] where the line is ${JSON.stringify(line)}`, () => {
      assert.deepEqual(
        readRoadmapText(EARLIER_PHASES + buildPhaseSection(4, 'Receipt', line)).phases.at(-1).dependsOn,
        expected,
      );
    });
  }

  it('are marked done by a checkbox, a table row or a shipped milestone, and exclude the backlog', () => {
    const { phases, title } = readRoadmapText(
      `# Roadmap: Shop\n<details>\n<summary>v1 - SHIPPED</summary>\n\n- [ ] Phase 1: Old\n</details>\n\n` +
        `- [x] **Phase 2: Ticked** - text\n- [ ] **Phase 3: Tabled** - text\n\n${buildPhaseSection(3, 'Tabled')}${buildPhaseSection(10, 'Open one')}` +
        `${buildPhaseSection(999.1, 'Idea')}\`\`\`\n### Phase 11: Quoted\n\`\`\`\n<!--\n### Phase 12: Dropped\n-->\n` +
        `| Phase | Status |\n|---|---|\n| 3. Tabled | ✓ Complete |\n| 10. Open one | Not started |\n`,
    );
    assert.equal(title, 'Shop');
    assert.deepEqual(
      phases.map(({ number, done }) => [number, done]),
      [
        ['01', true],
        ['02', true],
        ['03', true],
        ['10', false],
      ],
    );
    assert.equal(phases[3].folder, '.planning/phases/10-open-one');
  });

  for (const [before, done, after = ''] of [
    ['<details><summary>v1 SHIPPED</summary>Old</details>', false],
    ['## v2 (not yet shipped)', false],
    ['## 🚧 v1.1 Archived Orders', false],
    ['## v1.1 Shipped orders', false],
    ['## v2: get it shipped', false],
    ['## Phases (✅ = done)', false],
    ['', false, '| Phase | Requirement | Status |\n|-|-|-|\n| 4 | PAY-1 | Complete |'],
    ['', false, '| Phase | Plan | Status |\n|-|-|-|\n| 4 | 04-01 | Complete |\n| 4 | 04-02 | Pending |'],
    ['', true, '| Phase | Plan | Status |\n|-|-|-|\n| 4 | 04-01 | Complete |\n| 4 | 04-02 | Done |'],
    ['| Phase | Status |\n|-|-|\n| 4. Search | Complete |\n', false, '| Phase | Status |\n|-|-|\n| 4. Pay | Planned |'],
    ['| Phase | Status |\n|-|-|\n| 4. Search | Planned |\n', true, '| Phase | Status |\n|-|-|\n| 4. Pay | Complete |'],
    ['', true, '| Phase | Status |\n|-|-|\n| 4. Billing | Complete |'],
    ['| Phase | Status |\n|-|-|\n| 4. Search | Complete |\n', false, '| Phase | Status |\n|-|-|\n| 4 | Planned |'],
    ['| Phase | Goal |\n|-|-|\n| 4. Pay | Money |\n', true, '| Phase | Status |\n|-|-|\n| 4. Billing | Complete |'],
    ['', true, '| Phase | Status |\n|-|-|\n|\u00a04.\u00a0Pay | Complete |'],
    ['## ✅ v1.0 MVP', true],
    ['## v1.0 MVP Shipped 2026-01-05', true],
    ['## v1.0 MVP (shipped in March)', true],
    ['## Archived milestones', true],
    ['## Shipped so far', true],
    ['<details><summary>Archived work</summary>', true],
    ['## v1.0 (shipped to customers)', true],
    ['## v1.0 shipped 2026-01-05, not yet archived', true],
    ['## ✅ v1.0 (to be archived)', true],
    ['## v2 (not shipped or archived)', false],
  ]) {
    it(`are ${done ? 'done' : 'open'} beside ${JSON.stringify(before + after)}`, () =>
      assert.equal(readRoadmapText(`${before}\n${buildPhaseSection(4, 'Pay')}${after}`).phases[0].done, done));
  }

  it('are done by a word in their heading only where that is a status', () => {
    const names = [
      'A (complete rewrite)',
      'B (done-for-you)',
      'C (Complete)',
      'D [completed 2026-01-05]',
      'E ✅',
      'F (completed via a hotfix)',
      'G (complete to-do list)',
    ];
    const { phases } = readRoadmapText(names.map((name, index) => buildPhaseSection(index + 1, name)).join(''));
    assert.deepEqual(
      phases.map(({ done }) => done),
      [false, false, true, true, true, true, false],
    );
  });

  it('are rejected with the line number if one would be skipped', () => {
    const shipped = '- ✅ v1 (shipped)\n';
    const buildStatusTable = (status) => `| Phase | Status |\n|-|-|\n| 5. Polish | ${status} |\n`;
    assert.throws(
      () => readRoadmapText(buildPhaseSection(4, 'A') + buildStatusTable('Not started')),
      /ROADMAP\.md:6: Phase 5 has no heading/,
    );
    assert.throws(() => readRoadmapText(`${shipped}**Phase 5: X**\n`), /ROADMAP\.md:2: Phase 5 has no heading/);
    assert.throws(
      () => readRoadmapText(`${buildPhaseSection(4, 'A')}1. Phase 5 - X\n`),
      /ROADMAP\.md:4: Phase 5 has no heading/,
    );
    assert.throws(() => readRoadmapText(`${shipped}### Fase 5: X\n`), /ROADMAP\.md:2: No phase was found/);
    assert.throws(() => readRoadmapText('Nothing is shipped yet.\n'), /ROADMAP\.md:1: No phase was found/);
    const harmless = `${buildStatusTable('Deferred')}- Phase 1: Old\n- Phase 4: a note\n- Phase 6: Gone (dropped)\n## Future\n- Phase 7: X`;
    assert.deepEqual(
      [readRoadmapText(buildPhaseSection(4, 'A') + harmless).phases.length, readRoadmapText(shipped).phases.length],
      [1, 0],
    );
  });

  for (const text of [
    '- ~~Phase 5: Export~~',
    '- Phase 5: Export (skipped)',
    '- Phase 5: folded into phase 4',
    '- Phase 5: moved to v2',
    '- Phase 4a: the server\n- Phase 4b: the page',
    '| Phase | Status |\n|-|-|\n| 5. Export (deferred) | Not started |',
    '**Phase 5: Export**\n\n| Phase | Status |\n|-|-|\n| 5. Export | Complete |',
  ]) {
    it(`are not refused for ${JSON.stringify(text)}`, () =>
      assert.equal(readRoadmapText(buildPhaseSection(4, 'A') + text).phases.length, 1));
  }

  it('list each plan that is skipped despite a summary warning', () => {
    const dir = createTempDir({
      '.planning/ROADMAP.md': buildPhaseSection(1, 'Core'),
      '.planning/phases/01-core/01-01-PLAN.md': '- [x] Do it',
      '.planning/phases/01-core/01-01-SUMMARY.md': '---\nstatus: failed\n---\n',
    });
    assert.match(
      listSkippedWorkNotes(dir, readRoadmap(dir, '.planning'), readPlans(dir)).join(),
      /^Plan 01-01 is skipped, though its summary gives its status as "failed".*01-01-SUMMARY\.md\.$/,
    );
  });

  it('may restart numbering at 1 after a shipped milestone', () => {
    const { phases } = readRoadmapText(`## v1 (shipped)\n- [x] Phase 1: Old\n\n## v2\n${buildPhaseSection(1, 'New')}`);
    assert.deepEqual(
      phases.map(({ name, done }) => [name, done]),
      [['New', false]],
    );
  });

  it('are not open once every plan has its summary', () => {
    const dir = createTempDir({
      '.planning/ROADMAP.md': buildPhaseSection(1, 'Core') + buildPhaseSection(2, 'Cart'),
      '.planning/phases/1-base/1-01-PLAN.md': '- [x] Do it',
      '.planning/phases/1-base/1-01-SUMMARY.md': '# Done\nIt is done.',
    });
    assert.deepEqual(
      listOpenPhases(readRoadmap(dir, findRoadmapRoot(dir)), readPlans(dir)).map(({ number, dependsOn }) => [
        number,
        dependsOn,
      ]),
      [['02', ['1']]],
    );
  });

  it('are rejected with the line number if they cannot be parsed', () => {
    assert.throws(() => readRoadmapText('# Ideas\n'), /ROADMAP\.md:1: No phase was found/);
    assert.throws(
      () => readRoadmapText(buildPhaseSection(1, 'A') + buildPhaseSection(2, 'B', 'Phase 7')),
      /ROADMAP\.md:6: .*phase 7, which the roadmap does not have/,
    );
    assert.throws(
      () => readRoadmapText(buildPhaseSection(1, 'A', 'Phase 2') + buildPhaseSection(2, 'B')),
      /ROADMAP\.md:1: Phases 01, 02 wait for each other/,
    );
    assert.throws(
      () => readRoadmapText(buildPhaseSection(1, 'Alpha') + buildPhaseSection(1, 'Beta')),
      /ROADMAP\.md:4: Line 1 has a phase 1 too/,
    );
  });
});

describe('a manual check', () => {
  it('is deferrable only if it is a verification whose gate is not blocking-human', () => {
    const isDeferrable = (type, gate) =>
      isDeferrableCheckpoint({ type, text: `<task type="${type}" gate="${gate}">\n</task>` });
    assert.deepEqual(
      [
        isDeferrable('checkpoint:human-verify', 'blocking'),
        isDeferrable('checkpoint:human-verify', 'blocking-human'),
        isDeferrable('checkpoint:decision', 'blocking'),
      ],
      [true, false, false],
    );
  });

  it("is read from a task, and from a report's frontmatter or headings", () => {
    assert.deepEqual(listHumanChecks({ human: false, text: '<verify><human-check>Look</human-check></verify>' }), [
      'Look',
    ]);
    const parseTests = (report) => parseManualTests(report).map(({ test, expected }) => [test, expected]);
    assert.deepEqual(
      parseTests('---\nhuman_verification:\n  - test: Log in\n    expected: It works\n  - Log out\n---\n'),
      [
        ['Log in', 'It works'],
        ['Log out', ''],
      ],
    );
    assert.deepEqual(parseTests('### Human Verification Required\n#### 1. Log in\nTry it.\n### Gaps\n#### No'), [
      ['Log in', 'Try it.'],
    ]);
  });

  it("is written once, alongside the tests of GSD's own sessions", () => {
    const metadata = { phase: '01-core', summaries: [], started: 'a', updated: 'b' };
    const existingUat =
      '---\nstatus: complete\n---\n\n## Tests\n\n### 1. Theirs\nexpected: x\nresult: pass\n\n## Summary\n';
    const buildOurTests = (result) => [{ id: 'a.1', name: 'Ours', expected: 'y\nresult: pass', result, history: [] }];
    const pendingUat = renderUat(existingUat, metadata, buildOurTests('[pending]'));
    assert.match(pendingUat, /status: partial[^]*### 1\. Theirs[^]*### 2\. Ours[^]*passed: 1\nissues: 0\npending: 1/);
    assert.match(renderUat(pendingUat, metadata, buildOurTests('pass')), /status: complete[^]*total: 2\npassed: 2/);
  });
});
