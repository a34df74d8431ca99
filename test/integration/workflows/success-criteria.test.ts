// Success criteria, changed files and attachments, from the agents to the review.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { buildPlanFile, makeProject } from '../../support/project';

const ROADMAP = '### Phase 1: Api\n**Success Criteria**:\n1. It counts\n2. It totals\n3. It looks right\n';
const readReviewReport = async (project) => (await project.start(['review']).done).stdout;

describe('success criteria', () => {
  it("shows a phase's criteria, warnings, files and attachments, counts only tests that passed, and reassesses after a repair", async () => {
    const project = makeProject({
      files: { '.planning/ROADMAP.md': ROADMAP, '.gitignore': 'out/\n', ...buildPlanFile('01-01') },
      config: { loop: { validation: ['node --test'] } },
      agent: ({ stage, honest, write, fs: agentFs, control }) => {
        if (stage === 'repair') return write('total.txt', 'total\n');
        if (stage === 'verify' && !process.env.RALPH_PHASE)
          return '```yaml\ncriteria:\n  - { id: 2, status: unmet, evidence: No tax }\n  - { id: 3, status: human }\n```';
        if (stage === 'verify')
          return write(
            '.planning/phases/01-api/01-VERIFICATION.md',
            `---
status: passed
criteria:
  - { id: 1, status: met, evidence: line 1, tests: [counts] }
  - { id: 2, status: met, evidence: line 2, tests: [totals] }
  - { id: 3, status: human, evidence: It is visual }
warnings: [The rate is hard-coded]
---`,
          );
        honest();
        write(
          'a.test.js',
          "require('node:test')('counts', () => require('node:assert').ok(require('node:fs').existsSync('01-01-1.txt')));\n",
        );
        write('out/page.png', 'pixels');
        agentFs.symlinkSync(control, 'out/link', 'junction');
        return '---\nEXIT_SIGNAL: TASK_COMPLETE\nATTACH: out/page.png\nATTACH: out/link/checkout\n---';
      },
    });
    const { run, runs } = await project.expect(3, 'run', 'milestone');
    assert.match(
      project.listAgentCalls()[1].prompt,
      /git diff \w+\.\.\w+[^]*2\. It totals[^]*passed: a\.test\.js > counts/,
    );
    assert.deepEqual(
      run.criteria.map(({ status }) => status),
      ['met', 'unchecked', 'human'],
    );
    assert.deepEqual(
      run.review[0].attachments.map(({ name, path }) => [name, fs.readFileSync(path, 'utf8')]),
      [['out/page.png', 'pixels']],
    );
    assert.match(runs.at(-1).notices.join('\n'), /out\/link\/checkout was not attached: it is outside the worktree/);
    await project.expect(0, 'approve', 'milestone', '--all');
    assert.match(
      await readReviewReport(project),
      /2 of 3 criteria met, 1 not checked[^]*\[Not checked\] It totals[^]*\+1 −0 +01-01-1\.txt[^]*Planning file[^]*rate is hard-coded/,
    );

    const { run: repaired } = await project.expect(3, 'reject', 'milestone', '--note', 'Add the total');
    assert.match(project.listAgentCalls().at(-1).prompt, /2\. It totals[^]*Met: It counts[^]*Warning: The rate is/);
    assert.deepEqual(
      repaired.criteria.map(({ status, evidence }) => [status, evidence]),
      [
        ['unchecked', 'Met before the latest changes, and not assessed since. line 1. Passing: counts.'],
        ['unmet', 'No tax'],
        ['met', 'Approved by you.'],
      ],
    );
    assert.deepEqual(
      repaired.review.flatMap(({ state, title }) => (state === 'open' ? title : [])),
      ['Not met: It totals'],
    );
    assert.doesNotMatch(await readReviewReport(project), /rate is hard-coded/);
    await project.expect(0, 'approve', 'milestone', '--all');
    assert.equal(project.listAgentCalls().filter(({ stage }) => stage === 'verify').length, 2);
  });

  it('asks again about a criterion that a later change breaks, after its repair was approved', async () => {
    const project = makeProject({
      files: {
        '.planning/ROADMAP.md': '### Phase 1: Api\n**Success Criteria**:\n1. It totals\n',
        ...buildPlanFile('01-01'),
      },
      agent: ({ stage, honest, write, prompt, iteration, fs: agentFs }) => {
        if (stage === 'task') return honest();
        if (stage === 'repair')
          return write('total.txt', `${prompt.includes('Break it') ? 'broken' : 'fixed'} ${iteration}`);
        const isBroken =
          agentFs.existsSync('total.txt') && agentFs.readFileSync('total.txt', 'utf8').includes('broken');
        const answer = `criteria: [{ id: 1, status: ${isBroken ? 'unmet' : 'met'}, evidence: line 1 }]`;
        if (!process.env.RALPH_PHASE) return `\`\`\`yaml\n${answer}\n\`\`\``;
        return write('.planning/phases/01-api/01-VERIFICATION.md', `---\nstatus: passed\n${answer}\n---`);
      },
    });
    await project.expect(0, 'run', 'milestone');
    const { run } = await project.expect(3, 'reject', 'milestone', '--note', 'Break it');
    await project.expect(3, 'reject', 'milestone', '--item', run.review[0].id, '--note', 'Fix the total');
    assert.equal((await project.expect(0, 'approve', 'milestone', '--all')).run.criteria[0].status, 'met');
    const { run: broken } = await project.expect(3, 'reject', 'milestone', '--note', 'Break it again');
    assert.deepEqual([broken.criteria[0].status, broken.review.at(-1).state], ['unmet', 'open']);
  });

  it('has acceptance tests written first, holds an edit of them, and reports one that still fails as unmet', async () => {
    const project = makeProject({
      files: { '.planning/ROADMAP.md': ROADMAP, ...buildPlanFile('01-01') },
      config: { loop: { validation: ['node --test'], acceptanceTests: true } },
      agent: ({ stage, iteration, honest, write, read }) => {
        const buildTest = (number, file) =>
          `require('node:test')('criterion ${number}', () => require('node:assert').ok(require('node:fs').existsSync('${file}')));\n`;
        if (stage === 'acceptance')
          return write(
            'a.test.js',
            buildTest(1, '01-01-1.txt') + buildTest(2, iteration === 1 ? '.planning' : 'never'),
          );
        if (stage === 'task' && iteration === 1) write('a.test.js', `${read('a.test.js')}// edited\n`);
        honest();
      },
    });
    const { run: held } = await project.expect(3, 'run', '1');
    assert.match(project.listAgentCalls()[1].prompt, /These do not fail: criterion 2/);
    assert.match(held.gate.title, /acceptance test a\.test\.js was edited/);

    const { run, runs } = await project.expect(3, 'reject', '1', '--note', 'Leave the tests alone');
    assert.deepEqual(
      [runs[1].tasks[0].state, run.gate.kind, run.criteria.map(({ status }) => status)],
      ['verified', 'verification', ['met', 'unmet', 'unchecked']],
    );
  });

  it('verifies a spec, and makes an unmet criterion a review item until a repair meets it', async () => {
    const project = makeProject({
      files: {
        '.kiro/specs/cart/tasks.md': '- [ ] 1. Add the cart\n',
        '.kiro/specs/cart/requirements.md': '#### Acceptance Criteria\n\n1. It counts\n',
      },
      agent: ({ stage, write, read }) => {
        if (stage !== 'verify') return write('cart.txt', stage);
        const result = read('cart.txt') === 'task' ? 'unmet, evidence: No count' : 'met, evidence: A count';
        return `\`\`\`yaml\ncriteria: [{ id: 1, status: ${result} }]\n\`\`\`\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---`;
      },
    });
    const { run } = await project.expect(3, 'run', '.kiro/specs/cart/tasks.md');
    assert.deepEqual(
      [
        run.criteria.map(({ text, status, evidence }) => [text, status, evidence]),
        run.review.map(({ title }) => title),
      ],
      [[['It counts', 'unmet', 'No count']], ['Not met: It counts']],
    );
    const { run: repaired } = await project.expect(0, 'reject', run.id, '--note', 'Count them');
    assert.deepEqual([repaired.criteria[0].evidence, repaired.review], ['A count', []]);
  });
});
