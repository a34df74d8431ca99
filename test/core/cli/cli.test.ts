import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, CLI, getPlanFixturePath, makeProject } from '../../support/project';
import { createTempDir } from '../../support/temp';

describe('the CLI', () => {
  it('lists plans without git, including an unreadable plan with its error', () => {
    const decision =
      '<task type="checkpoint:decision"><decision>Which store?</decision><options><option id="a"><name>SQLite</name></option></options></task>';
    const cwd = createTempDir({
      ...buildPlanFile('02-01', { tasks: [{}, decision] }),
      [getPlanFixturePath('02-02')]: Buffer.from([0, 0, 0, 1, 2]),
    });
    const { plans } = JSON.parse(
      execFileSync(process.execPath, [CLI, 'plans', '--json'], { cwd, env: {}, encoding: 'utf8' }),
    );
    assert.deepEqual(plans[0], {
      ...{
        path: getPlanFixturePath('02-01'),
        id: '02-01',
        phase: '02',
        title: 'Build part 02-01',
        wave: null,
        dependsOn: [],
      },
      ...{ done: false, archived: false, form: 'xml', problems: [] },
      ...{ format: 'gsd', items: { total: 2, done: 0 } },
      tasks: [
        {
          name: 'Task 1: Write 02-01-1.txt',
          title: 'Task 1: Write 02-01-1.txt',
          type: 'auto',
          human: false,
          verify: ['test -f 02-01-1.txt'],
        },
        { name: 'SQLite', title: 'Which store?', type: 'checkpoint:decision', human: true, verify: [] },
      ],
    });
    assert.match(plans[1].problems[0].message, /binary/);
  });

  it('reports invalid usage and invalid config with exit code 2 and one JSON error', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    const codes = [];
    for (const args of [
      ['frobnicate'],
      ['run'],
      ['reject', '02-01'],
      ['rewind', '02-01', 'x'],
      ['run', '09'],
      ['status', 'nope'],
      ['prp'],
    ]) {
      codes.push((await project.expect(2, ...args)).error.code);
    }
    assert.deepEqual(codes, ['usage', 'usage', 'usage', 'usage', 'unknown-target', 'unknown-run', 'usage']);
    project.write({ 'ralph-worktrees.yaml': 'loop:\n  maxIteration: 3\n' });
    assert.match((await project.expect(2, 'run', '02-01')).error.message, /ralph-worktrees\.yaml:2: .*maxIteration/);
    assert.deepEqual((await project.expect(0, 'status', '02-01')).runs, []);
  });

  it("prints the warnings of a target's open plans before it starts them", async () => {
    const misspelledTask = '<task type="auto"><name>A</name>\n<verfy>npm test</verfy></task>';
    const project = makeProject({
      files: {
        '.planning/ROADMAP.md': '# Roadmap\n',
        ...buildPlanFile('01-01', { tasks: [misspelledTask] }),
        ...buildPlanFile('02-01', { tasks: [misspelledTask] }),
        ...buildPlanFile('02-02', { tasks: [misspelledTask] }),
        ...buildPlanFile('02-03', { tasks: [misspelledTask] }),
        [getPlanFixturePath('02-03').replace('PLAN', 'SUMMARY')]: 'Done.\n',
      },
    });
    // An invalid config ends the command before any agent starts.
    project.write({ 'ralph-worktrees.yaml': 'unknownKey: 1\n' });
    for (const [targets, expectedIds] of [
      [['02-01'], ['02-01']],
      [['2'], ['02-01', '02-02']],
      [['2..3'], ['02-01', '02-02']],
      [['milestone'], ['01-01', '02-01', '02-02']],
      [
        ['01-01', '02-02'],
        ['01-01', '02-02'],
      ],
    ]) {
      const { stdout } = await project.start(['run', ...targets]).done;
      assert.deepEqual(stdout.match(/[\d-]+(?=-PLAN\.md:\d+: warning: <verfy> is not run)/g), expectedIds);
    }
  });

  it('checks the set-up, with a remediation for each problem', async () => {
    const project = makeProject({ files: buildPlanFile('02-01') });
    await project.expect(0, 'doctor');
    project.configure({
      agent: { kind: 'claude', command: [path.join(project.root, 'no-claude')] },
      prp: { enabled: true },
    });
    fs.rmSync(path.join(project.repositoryRoot, '.git'), { recursive: true });
    const { checks } = await project.expect(1, 'doctor');
    const failedChecks = checks.filter(({ status }) => status !== 'ok');
    assert.deepEqual(
      failedChecks.map(({ name }) => name),
      ['Repository', 'Agent', 'Validation', 'GitHub', 'PRP plugin'],
    );
    for (const { name, cure: remediation } of failedChecks) assert.ok(remediation, `${name} has no remediation`);
  });

  it('runs the sample through to merge, with one attempt retried', () => {
    const TMPDIR = createTempDir();
    const output = execFileSync(process.execPath, [CLI, 'sample'], {
      env: { PATH: process.env.PATH, HOME: TMPDIR, TMPDIR },
      encoding: 'utf8',
    });
    assert.match(
      output,
      /scripted[^]*failed\.[^]*Plan phase 02[^]*2 of 2 phases are ready\. 4 of 4 criteria met\. 2 things to check[^]*merged into main[^]*install-extension/,
    );
    const sampleDirectory = /is in (.*)\.\n/.exec(output)[1];
    assert.match(
      fs.readFileSync(path.join(sampleDirectory, '.planning/ROADMAP.md'), 'utf8'),
      /\[x\] \*\*Phase 1[^]*3\/3 \| Complete/,
    );
    assert.ok(fs.existsSync(path.join(sampleDirectory, 'src/receipt.mjs')));
  });
});
