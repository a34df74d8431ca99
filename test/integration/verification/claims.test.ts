// The claims that an agent may make about its task, and the findings that a reviewer may report about a plan.
import assert from 'node:assert/strict';
import { listRejectableOptions, removeRejectedOption } from '../../../src/checks/rejected-option';
import { buildPlanFile, buildRoadmapFile, listTaskStates, makeProject } from '../../support/project';

const buildInvalidCheckTask = (file) => ({ verify: `<automated>ls --no-such-flag ${file}</automated>` });
const TWO_INVALID_CHECKS = buildPlanFile('02-01', {
  tasks: [buildInvalidCheckTask('02-01-1.txt'), buildInvalidCheckTask('02-01-2.txt')],
});
const vitest = '#!/bin/sh\n[ "$2" != -x ] || { echo "CACError: Unknown option \\`-x\\`"; exit 1; }\ntest -f "$1"\n';
const offerCorrection = ({ honest, task }) => (
  honest(),
  `EXIT_SIGNAL: TASK_COMPLETE\nCHECK_WRONG: ls has no such flag\nCHECK_INSTEAD: ls 02-01-${task}.txt`
);

describe('a verify command that is wrong', () => {
  it('opens one gate for all tasks with the same correction, and starts no further agent', async () => {
    const project = makeProject({ files: TWO_INVALID_CHECKS, agent: offerCorrection });
    assert.equal((await project.expect(3, 'run', '02-01')).run.gate.kind, 'check');
    const { run } = await project.expect(0, 'approve', '02-01');
    assert.deepEqual([listTaskStates(run), project.listAgentCalls().length], [['verified', 'verified'], 2]);
    assert.match(project.listAgentCalls()[1].prompt, /ls --no-such-flag 02-01-1.txt` became `ls 02-01-1.txt/);
    await project.expect(0, 'reject', '02-01', '--note', 'Why ls?');
    assert.doesNotMatch(project.listAgentCalls()[2].prompt, /Corrected checks/);
  });

  it('can be corrected if its program is missing', async () => {
    const files = buildPlanFile('02-01', { tasks: [{ verify: '<automated>no-such-ls 02-01-1.txt</automated>' }] });
    const project = makeProject({ files, agent: offerCorrection });
    assert.equal((await project.expect(3, 'run', '02-01')).run.gate.kind, 'check');
    const { run } = await project.expect(0, 'approve', '02-01');
    assert.deepEqual([listTaskStates(run), project.listAgentCalls().length], [['verified'], 1]);
  });

  it('is one item under review later, and its tasks are verified once that is passed', async () => {
    const project = makeProject({ files: TWO_INVALID_CHECKS, agent: offerCorrection });
    const { run } = await project.expect(3, 'run', '02-01', '--review', 'later');
    assert.deepEqual(
      [listTaskStates(run), run.review.map(({ kind }) => kind)],
      [['unverified', 'unverified'], ['check']],
    );
    assert.deepEqual(listTaskStates((await project.expect(0, 'approve', run.id, '--item', run.review[0].id)).run), [
      'verified',
      'verified',
    ]);
  });

  it('leaves a task unverified for another reason, even though its item is passed', async () => {
    const files = {
      ...buildPlanFile('02-01', { tasks: [buildInvalidCheckTask('02-01-1.txt')] }),
      '02-01-1.txt': 'there already\n',
    };
    const project = makeProject({
      files,
      agent: offerCorrection,
      config: { loop: { proof: 'require', review: 'later' } },
    });
    const [item] = (await project.expect(3, 'run', '02-01')).run.review;
    const { run } = await project.expect(3, 'approve', '02-01', '--item', item.id);
    assert.match(`${run.tasks[0].state}: ${run.tasks[0].reason}`, /^unverified: .*loop\.proof requires/);
    assert.equal(run.review.at(-1).kind, 'unverified');
  });

  it('drops an option that its tool rejects, without another attempt, and proves the task with the result', async () => {
    const tasks = [1, 2].map((task) => ({ verify: `<automated>./vitest 02-01-${task}.txt -x</automated>` }));
    const project = makeProject({ files: { vitest, ...buildPlanFile('02-01', { tasks }) } });
    const { run } = await project.expect(3, 'run', '02-01');
    assert.deepEqual([run.gate.kind, project.listAgentCalls().length], ['check', 1]);
    const { run: approvedRun } = await project.expect(0, 'approve', '02-01');
    assert.deepEqual(
      approvedRun.tasks.map(({ state, proof }) => `${state} ${proof}`),
      ['verified check', 'verified check'],
    );
    assert.equal(project.listAgentCalls().length, 2);

    const findProposal = (command) => removeRejectedOption(command, 'Unknown option `-x`')?.proposed;
    assert.equal(findProposal('npx vitest run -x && npx tsc --noEmit'), 'npx vitest run && npx tsc --noEmit');
    for (const command of ['node cli.js -x', 'grep -x a b && vitest -x', 'vitest run', 'vitest "-x"'])
      assert.equal(findProposal(command), undefined, command);
    assert.deepEqual(listRejectableOptions('grep -q a b && npx vitest run a.ts -x && npx tsc --noEmit && npm test'), [
      'vitest -x',
      'tsc --noEmit',
    ]);
  });

  it('is corrected in a task that leaves it failing on purpose', async () => {
    const tasks = [{ verify: '<automated>./vitest 02-01-2.txt -x</automated>' }, {}];
    const project = makeProject({
      files: { vitest, ...buildPlanFile('02-01', { tasks }) },
      config: { loop: { review: 'later', stuckThreshold: 1 } },
      agent: ({ honest, task }) => (
        honest(),
        `EXIT_SIGNAL: TASK_COMPLETE${task === 1 ? '\nEXPECTED_RED: test first' : ''}`
      ),
    });
    const [item] = (await project.expect(3, 'run', '02-01')).run.review;
    const { run } = await project.expect(0, 'approve', '02-01', '--item', item.id);
    assert.deepEqual([item.kind, listTaskStates(run)], ['check', ['verified', 'verified']]);
  });

  it('leaves a task unverified while the validation fails, even though its item is passed', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [buildInvalidCheckTask('02-01-1.txt')] }),
      agent: offerCorrection,
      config: { loop: { review: 'later', validation: ['test -f missing.txt'] } },
    });
    const item = (await project.expect(3, 'run', '02-01')).run.review.find(({ kind }) => kind === 'check');
    const { run } = await project.runCli('approve', '02-01', '--item', item.id);
    assert.match(`${run.tasks[0].state}: ${run.tasks[0].reason}`, /^unverified: .*was already failing/);
  });

  it('requires the original command to pass once the correction is rejected', async () => {
    const project = makeProject({
      files: TWO_INVALID_CHECKS,
      agent: offerCorrection,
      config: { loop: { stuckThreshold: 1 } },
    });
    await project.expect(3, 'run', '02-01');
    assert.equal((await project.expect(1, 'reject', '02-01', '--note', 'The flag is real')).run.state, 'stuck');
    assert.match(project.listAgentCalls()[1].prompt, /stays as the plan has it[^]*The flag is real/);
  });

  it('still fails the task if the proposed command or the validation fails', async () => {
    const failingProposal = makeProject({
      files: TWO_INVALID_CHECKS,
      config: { loop: { stuckThreshold: 1 } },
      agent: ({ write }) => (
        write('other.txt', 'x'),
        'EXIT_SIGNAL: TASK_COMPLETE\nCHECK_WRONG: no\nCHECK_INSTEAD: ls 02-01-1.txt'
      ),
    });
    const failingValidation = makeProject({
      files: TWO_INVALID_CHECKS,
      config: { loop: { stuckThreshold: 1, validation: ['test ! -f 02-01-1.txt'] } },
      agent: offerCorrection,
    });
    for (const project of [failingProposal, failingValidation])
      assert.equal((await project.expect(1, 'run', '02-01')).run.iterations[0].verdict, 'failed');
  });

  it('never runs a different program before the user has approved it', async () => {
    const offerOtherProgram = ({ honest, control }) => (
      honest(),
      `EXIT_SIGNAL: TASK_COMPLETE\nCHECK_WRONG: no\nCHECK_INSTEAD: touch ${control}/ran`
    );
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [buildInvalidCheckTask('02-01-1.txt')] }),
      agent: offerOtherProgram,
    });
    await project.expect(3, 'run', '02-01');
    assert.equal(project.read('ran', project.control), null);
    await project.expect(0, 'approve', '02-01');
    assert.equal(project.read('ran', project.control), '');
  });
});

describe('a corrected command in the review', () => {
  const files = {
    ...buildRoadmapFile('Nothing'),
    ...buildPlanFile('01-01', { tasks: [{ files: 'a.txt', verify: '<automated>grep -q Hello a.txt</automated>' }] }),
  };
  const DONE = 'EXIT_SIGNAL: TASK_COMPLETE';
  const formatProposal = (command) => `${DONE}\nCHECK_WRONG: the case differs\nCHECK_INSTEAD: ${command}`;
  const buildWritingAgent = (text, message = DONE) =>
    `({ stage, honest, write }) => stage === 'verify' ? honest() : (write('a.txt', ${JSON.stringify(text)}), ${JSON.stringify(message)})`;
  const getFirstTask = ({ runs }) => runs.find(({ kind }) => kind === 'plan').tasks[0];
  const readReviewReport = async (project) => (await project.start(['review']).done).stdout;

  async function runUntilReview(proposed) {
    const project = makeProject({
      files,
      agent: buildWritingAgent('hello', formatProposal(proposed)),
      config: { loop: { stuckThreshold: 1 } },
    });
    const [{ id }] = (await project.expect(3, 'run', 'milestone')).run.review;
    return { project, id };
  }

  it('is not repaired while the original fails, whatever the agent says or proposes', async () => {
    const { project, id } = await runUntilReview('grep -qi Hello a.txt');
    for (const message of [`It passes now.\n${DONE}`, formatProposal('grep -q there a.txt')]) {
      project.setAgent(buildWritingAgent('hello there', message));
      const answered = await project.expect(3, 'reject', 'milestone', '--item', id, '--note', 'The plan is right');
      assert.equal(getFirstTask(answered).state, 'unverified');
      assert.match(
        await readReviewReport(project),
        /No agent could repair it.*`grep -q Hello a.txt` failed.*approves the correction/,
      );
    }
  });

  it('stays refused once a repair has made the original pass, and proves nothing', async () => {
    const { project, id } = await runUntilReview('grep -qi Hello a.txt');
    project.setAgent(buildWritingAgent('Hello'));
    await project.expect(3, 'reject', 'milestone', '--item', id, '--note', 'The plan is right');
    assert.doesNotMatch(await readReviewReport(project), /which fails|grep -qi/);
    const { run, runs } = await project.expect(0, 'approve', 'milestone', '--item', id);
    const { state, reason, proof } = getFirstTask({ runs });
    assert.deepEqual([state, reason, proof], ['verified', 'Passed, as the plan has it: `grep -q Hello a.txt`.', null]);

    project.commit({ 'a.txt': 'hello' }, 'Lower the case', run.worktree);
    await project.runCli('merge', 'milestone');
    assert.equal(project.read('a.txt'), null);
  });

  it('opens an item if it is approved and then fails, and the repair must make it pass', async () => {
    const { project, id } = await runUntilReview('test -f b.txt');
    const item = (await project.expect(3, 'approve', 'milestone', '--item', id)).run.review.at(-1);
    assert.deepEqual([item.kind, item.state], ['unverified', 'open']);
    assert.match(await readReviewReport(project), /1 thing to check[^]*`test -f b.txt`, does not pass/);

    const reportIssue = () => project.expect(3, 'reject', 'milestone', '--item', item.id, '--note', 'Fix it');
    project.setAgent(buildWritingAgent('still no b'));
    await reportIssue();
    assert.match(await readReviewReport(project), /No agent could repair it/);
    project.setAgent(({ write }) => write('b.txt', 'b'));
    assert.equal(getFirstTask(await reportIssue()).state, 'verified');
  });

  it('merges a task that the user approves, even though its correction fails', async () => {
    const { project, id } = await runUntilReview('test -f b.txt');
    const item = (await project.expect(3, 'approve', 'milestone', '--item', id)).run.review.at(-1);
    await project.expect(0, 'approve', 'milestone', '--item', item.id);
    assert.equal(getFirstTask(await project.expect(0, 'merge', 'milestone')).state, 'approved');
  });
});

describe('ALREADY_DONE', () => {
  const claimAlreadyDone = () => 'EXIT_SIGNAL: TASK_COMPLETE\nALREADY_DONE: plan 1 wrote it';

  it('is unverified with its reason where the checks pass, and fails where they do not', async () => {
    const { run } = await makeProject({
      files: { ...buildPlanFile('02-01'), '02-01-1.txt': 'x' },
      agent: claimAlreadyDone,
    }).expect(0, 'run', '02-01');
    assert.match(`${run.tasks[0].state}: ${run.tasks[0].reason}`, /^unverified: .*plan 1 wrote it/);
    const undone = makeProject({
      files: buildPlanFile('02-01'),
      agent: claimAlreadyDone,
      config: { loop: { stuckThreshold: 1 } },
    });
    assert.equal((await undone.expect(1, 'run', '02-01')).run.state, 'stuck');
  });
});

describe('the reviewer', () => {
  it('triggers one repair for blocking findings, raises the rest as items, and changes no files', async () => {
    const runReviewAndRepair = ({ stage, honest, write, fs }) => {
      if (stage === 'repair') return write('fixed.txt', 'yes');
      if (stage !== 'review') return honest();
      write('meddling.txt', '');
      return `${fs.existsSync('fixed.txt') ? '' : 'BLOCKING: it overflows\n'}- **MINOR**: it is slow`;
    };
    const project = makeProject({
      files: buildPlanFile('02-01'),
      agent: runReviewAndRepair,
      config: { loop: { reviewer: true } },
    });
    const { run } = await project.expect(3, 'run', '02-01');
    assert.deepEqual(
      project.listAgentCalls().map(({ stage }) => stage),
      ['task', 'review', 'repair', 'review'],
    );
    assert.match(project.listAgentCalls()[2].prompt, /it overflows/);
    assert.deepEqual(
      run.review.map(({ kind, title }) => [kind, title]),
      [['finding', 'it is slow']],
    );
    assert.equal(project.git('ls-tree', '--name-only', run.branch, 'fixed.txt', 'meddling.txt'), 'fixed.txt');
  });
});
