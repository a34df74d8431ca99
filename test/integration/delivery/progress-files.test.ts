import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { parse } from 'yaml';
import { buildPlanFile, makeProject } from '../../support/project';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

const PHASES = [
  ['1', 'Cart', 'A-01, A-02', ['01-01', '01-02']],
  ['2', 'Page', 'B-01', ['02-01']],
  ['3', 'Pay', 'C-01', ['03-01']],
];
const formatPhases = (formatLine) => PHASES.map((phase) => formatLine(...phase)).join('\n');
const IDS = ['A-01', 'A-02', 'B-01', 'C-01'];

const PROGRESS_FILES = {
  '.planning/ROADMAP.md': `# Roadmap\n\n## Phases\n\n${formatPhases((number, name) => `- [ ] **Phase ${number}: ${name}** - it`)}\n\n## Phase Details\n
${formatPhases((number, name, ids, plans) => `### Phase ${number}: ${name}\n**Goal**: It\n**Depends on**: Nothing\n**Requirements**: ${ids}\n\n${plans.map((id) => `- [ ] ${id}-PLAN.md\n`).join('')}`)}
## Progress\n\n| Phase | Plans Complete | Status | Completed |\n|---|---|---|---|
${formatPhases((number, name, _, plans) => `| ${number}. ${name} | 0/${plans.length} | Not started | - |`)}\n`,
  '.planning/REQUIREMENTS.md': `${IDS.map((id) => `- [ ] **${id}**: It\n`).join('')}\n## Traceability\n
| Requirement | Phase | Status |\n|---|---|---|\n${IDS.map((id) => `| ${id} | Phase ${' ABC'.indexOf(id[0])} | Pending |\n`).join('')}`,
  '.planning/STATE.md': `---\ngsd_state_version: '1.0'\ncurrent_phase: 1\nstatus: planning\nprogress:
  total_phases: 3\n  completed_phases: 0\n  total_plans: 0\n  completed_plans: 0\n  percent: 0\n---\n
## Current Position\n\nPhase: 1 of 3 (Cart)\nPlan: 1 of 2 in current phase\nStatus: Ready to execute
Last activity: 2026-01-05 — Planned\n\nProgress: [░░░░░░░░░░] 0%\n`,
};
const SETUP = 'user_setup:\n  - service: stripe\n    env_vars:\n      - name: STRIPE_KEY\n        source: Dashboard';
const FILES = {
  ...PROGRESS_FILES,
  ...buildPlanFile('01-01', { frontmatter: `requirements: [A-01, A-02]\n${SETUP}` }),
  ...buildPlanFile('01-02', { frontmatter: `requirements: [A-02]\n${SETUP.replace(/stripe/gi, 'MAIL')}` }),
  ...buildPlanFile('02-01'),
  ...buildPlanFile('03-01', { frontmatter: 'requirements: [C-01]' }),
};
const listCompletedIds = (text) => text.match(/(?<=\[x\] (\*\*)?)(Phase \d|\w+-\d+)/g) ?? [];

describe("GSD's progress files after a merge", () => {
  it("match what GSD's own tool would have written, phase after phase", async function () {
    const tool = requireTool(this, 'gsd');
    const project = makeProject({ files: FILES });
    const runGsd = (cwd, ...args) =>
      JSON.parse(execFileSync(process.execPath, [tool, ...args, '--cwd', cwd], { env: project.env, encoding: 'utf8' }));
    const readStateFile = (dir) => parse(project.read('.planning/STATE.md', dir).split('---\n')[1]);

    for (const [number] of PHASES) {
      const before = Object.fromEntries(Object.keys(PROGRESS_FILES).map((file) => [file, project.read(file)]));
      await project.expect(0, 'run', number, '--merge');
      assert.equal(project.git('status', '--porcelain'), '');

      // The same summaries and report, with the progress files updated by GSD.
      const referenceClone = createTempDir();
      project.git('clone', '-q', '.', referenceClone);
      project.write(before, referenceClone);
      runGsd(referenceClone, 'phase', 'complete', number);
      assert.deepEqual(readStateFile(project.dir).progress, readStateFile(referenceClone).progress);
      assert.equal(
        Number(readStateFile(project.dir).current_phase),
        Number(readStateFile(referenceClone).current_phase),
      );
      for (const file of ['.planning/ROADMAP.md', '.planning/REQUIREMENTS.md']) {
        const readTableRows = (dir) =>
          project
            .read(file, dir)
            .replace(/ +/g, ' ')
            .match(/^\| \w.*/gm);
        assert.deepEqual(listCompletedIds(project.read(file)), listCompletedIds(project.read(file, referenceClone)));
        assert.deepEqual(readTableRows(project.dir), readTableRows(referenceClone));
      }
      const gsdState = runGsd(project.dir, 'state', 'json');
      assert.equal(gsdState.status, readStateFile(project.dir).status);
      assert.equal(Number(gsdState.progress.percent), readStateFile(project.dir).progress.percent);
    }
    assert.match(project.read('.planning/STATE.md'), /Phase: 3 of 3 \(Pay\)[^]*All phases complete[^]*█\] 100%/);
    const summary = runGsd(project.dir, 'summary-extract', '.planning/phases/01-api/01-01-SUMMARY.md');
    assert.deepEqual(summary.requirements_completed, ['A-01', 'A-02']);
    assert.match(
      project.read('.planning/phases/01-api/01-USER-SETUP.md'),
      /Incomplete[^]*\[ \] STRIPE_KEY — Dashboard[^]*MAIL_KEY/,
    );
  });

  for (const [trackingMode, files] of [
    ['in git', {}],
    ['ignored', { '.gitignore': '.planning/\n' }],
  ]) {
    it(`claim no more than one plan did, whatever its agent marked complete, and keep its deviation (${trackingMode})`, async () => {
      const project = makeProject({
        files: { ...FILES, ...files },
        agent: ({ honest, read: gsdState, write }) => {
          honest();
          for (const file of ['.planning/ROADMAP.md', '.planning/REQUIREMENTS.md'])
            write(file, gsdState(file).replaceAll('[ ]', '[x]'));
          return 'Done. I used a Map instead of a list.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---';
        },
      });
      await project.expect(0, 'run', '01-01', '--merge');
      assert.deepEqual(
        listCompletedIds(project.read('.planning/ROADMAP.md') + project.read('.planning/REQUIREMENTS.md')),
        ['01-01', 'A-01'],
      );
      assert.match(
        project.read('.planning/phases/01-api/01-01-SUMMARY.md'),
        /## Deviations from Plan\n\n- .*a Map instead/,
      );
      assert.match(project.read('.planning/phases/01-api/01-USER-SETUP.md'), /STRIPE_KEY/);
      assert.equal(project.git('status', '--porcelain'), '');
    });

    it(`unmark an undone phase, keep a later phase complete, and are restored by Merge (${trackingMode})`, async () => {
      const project = makeProject({ files: { ...FILES, ...files } });
      const readProgressFiles = () => Object.keys(PROGRESS_FILES).map((file) => project.read(file));
      for (const phase of ['1', '2']) await project.expect(0, 'run', phase, '--merge');
      const [roadmap, requirements] = readProgressFiles();

      await project.expect(0, 'undo', '1');
      const undone = readProgressFiles().join('\n');
      assert.deepEqual(listCompletedIds(undone), ['Phase 2', '02-01', 'B-01']);
      assert.match(undone, /1\. Cart \| 0\/2 \| Not started \| - \|[^]*A-02 \| Phase 1 \| Pending/);
      assert.match(undone, /completed_phases: 1[^]*completed_plans: 1[^]*Phase: 1 of 3 \(Cart\)[^]*Undid 01-01/);
      assert.equal(project.git('status', '--porcelain'), '');

      const callCount = project.listAgentCalls().length;
      await project.expect(0, 'merge', '1');
      assert.deepEqual(
        [...readProgressFiles().slice(0, 2), project.listAgentCalls().length],
        [roadmap, requirements, callCount],
      );
      assert.match(readProgressFiles()[2], /completed_phases: 2[^]*Phase: 3 of 3 \(Pay\)/);
    });
  }

  it('keep a plan marked until its merges into two branches are both undone (ignored)', async () => {
    const project = makeProject({ files: { ...FILES, '.gitignore': '.planning/\n' } });
    const readProgress = () => [
      listCompletedIds(project.read('.planning/ROADMAP.md') + project.read('.planning/REQUIREMENTS.md')),
      fs.readdirSync(path.join(project.dir, '.planning/phases/01-api')).filter((name) => !name.endsWith('PLAN.md')),
    ];
    const mergeInto = async (branch) => {
      project.git('switch', '-q', branch);
      return (await project.expect(0, 'run', '01-01', '--merge')).run.id;
    };
    project.git('branch', 'feature');
    const [olderId, newerId] = [await mergeInto('feature'), await mergeInto('main')];
    const { notices } = (await project.expect(0, 'undo', olderId)).run;
    assert.deepEqual(readProgress(), [
      ['01-01', 'A-01'],
      ['01-01-SUMMARY.md', '01-USER-SETUP.md'],
    ]);
    assert.doesNotMatch(notices.join(), /changed on both sides/);
    await project.expect(0, 'undo', newerId);
    assert.deepEqual(readProgress(), [[], []]);
  });

  it('are reported as missing manually merged work, until Merge adds it', async () => {
    const project = makeProject({ files: FILES });
    const { run } = await project.expect(0, 'run', '01-01');
    project.git('merge', '--no-edit', run.branch);
    const status = await project.getStatus(run.id);
    assert.match(`${status.state} ${status.reason}`, /^merged .*files do not show it yet/);
    assert.doesNotMatch((await project.expect(0, 'merge', run.id)).run.reason, /records/);
    assert.deepEqual(listCompletedIds(project.read('.planning/ROADMAP.md')), ['01-01']);
    await project.expect(0, 'undo', run.id);
    assert.deepEqual([project.read('01-01-1.txt'), listCompletedIds(project.read('.planning/ROADMAP.md'))], [null, []]);
  });

  it('cover every phase of a milestone that is merged at once', async () => {
    const project = makeProject({ files: FILES });
    await project.expect(0, 'run', '1..2', '--merge');
    assert.match(
      project.read('.planning/STATE.md'),
      /completed_phases: 2[^]*completed_plans: 3[^]*Phase: 3 of 3 \(Pay\)/,
    );
    assert.deepEqual(listCompletedIds(project.read('.planning/REQUIREMENTS.md')), ['A-01', 'A-02', 'B-01']);
  });

  it('leave a phase open whose other plan has a partial summary', async () => {
    const project = makeProject({
      files: { ...FILES, '.planning/phases/01-api/01-01-SUMMARY.md': '---\nstatus: partial\n---\n' },
    });
    await project.expect(0, 'run', '1', '--merge');
    assert.deepEqual(listCompletedIds(project.read('.planning/ROADMAP.md')), ['01-02']);
  });

  it('do not recreate a phase directory that was deleted', async () => {
    const project = makeProject({ files: FILES });
    const { runs } = await project.expect(0, 'run', '02-01');
    project.git('rm', '-r', '.planning/phases/02-api');
    project.git('commit', '-m', 'Archive');
    await project.expect(0, 'merge', runs[0].id);
    assert.deepEqual([project.read('02-01-1.txt'), project.git('ls-files', '.planning/phases/02-api')], ['done\n', '']);
  });
});
