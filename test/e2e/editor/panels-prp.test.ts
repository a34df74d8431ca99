import assert from 'node:assert/strict';
import path from 'node:path';
import { buildClaudeEnv, startFakeModel } from '../../support/fake-model';
import { makePrpProject } from '../../support/prp';
import { requireTool } from '../../support/tools';
import { launchForTest } from './editor';
import { waitForPanel } from './panels-window';

const REQUEST = 'Say in the README how totals are rounded';
const FILES = '| File |\n|---|\n| `total.cjs` |\n';
const CHECK = `node -e "process.exit(require('./total.cjs')([0.1, 0.2]) === 0.3 ? 0 : 1)"`;

const buildPlanText = (...tasks) =>
  `# Feature: Round once\n\n## Summary\n\nRound the sum, not its parts.\n\n## Files to Change\n\n${FILES}\n## Step-by-Step Tasks\n\n` +
  tasks.map((name, index) => `### Task ${index + 1}: ${name}\n\n`).join('') +
  `## Validation Commands\n\n### Level 1: UNIT_TESTS\n\n\`\`\`bash\n${CHECK}\n\`\`\`\n`;

/** The fake model writes each stage's files, one per turn, and then signals completion. */
function replyAsModel({ prompt, turn, cwd }) {
  const stage = /^# Stage: (\w+)/m.exec(prompt)[1];
  const artifact = /(?:Write|write|read the plan in) `(\.claude\/PRPs\/[^`]+)`/.exec(prompt)[1];
  const isRevision = stage === 'plan' && prompt.includes(REQUEST);
  const buildWriteCall = (file, content) => ({ tool: 'Write', input: { file_path: path.join(cwd, file), content } });
  const steps = {
    investigate: [
      buildWriteCall(
        artifact,
        `# Investigation: A cent off\n\n## Problem Statement\n\nNothing is rounded.\n\n### Affected Files\n\n${FILES}`,
      ),
    ],
    plan: isRevision
      ? [
          { tool: 'Read', input: { file_path: path.join(cwd, artifact) } },
          buildWriteCall(artifact, buildPlanText('Round the sum', 'Explain the rounding')),
        ]
      : [buildWriteCall(artifact, buildPlanText('Round the sum'))],
    implement: [
      buildWriteCall(
        'total.cjs',
        'module.exports = (prices) => Math.round(100 * prices.reduce((a, b) => a + b)) / 100;\n',
      ),
      buildWriteCall(artifact, '# Implementation Report\n\n## Summary\n\nThe sum is rounded once.\n'),
    ],
    review: [
      buildWriteCall(artifact, '---\nrecommendation: approve\n---\n# Review\n\n## Summary\n\nSmall and right.\n'),
    ],
  };
  return steps[stage][turn - 1] ?? { text: 'Done.\n\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---' };
}

describe('the PRP lifecycle in VS Code, with the real claude and gh', () => {
  it('goes from an issue, through changes requested and approval in the panel, to a reviewed pull request', async function () {
    const agent = { kind: 'claude', command: [requireTool(this, 'claude')] };
    const model = await startFakeModel(replyAsModel);
    const { project, github, remote, listCommentHeadings } = await makePrpProject(this, {
      config: { agent },
      prp: { gates: { plan: true } },
      github: { issues: [{ number: 7, title: 'The total is a cent off' }] },
    });
    const claude = buildClaudeEnv(model.url, project.env.HOME);
    const env = { ...claude, ...github.env, PATH: [github.bin, claude.PATH].join(path.delimiter) };
    const editor = await launchForTest({ folder: project.dir, env });
    const listStartedStages = () =>
      model.requests.filter(({ turn }) => turn === 1).map(({ prompt }) => /^# Stage: (\w+)/m.exec(prompt)[1]);

    await editor.runPaletteCommand('Ralph: Start PRP from Issue');
    await editor.pick('The total is a cent off');
    await editor.clickToastButton('#7 waits for you', 'Review Gate');
    await editor.runPaletteCommand('Notifications: Clear All Notifications');
    const gate = await waitForPanel(editor, 'Gate #7');
    await gate.getByRole('heading', { name: '1 task', exact: true }).waitFor();
    assert.equal(await gate.locator('.plan-summary .command').innerText(), CHECK);
    assert.deepEqual(listStartedStages(), ['investigate', 'plan']);

    await gate.getByLabel('Note for the agent').fill(REQUEST);
    await gate.button('Request Changes').click();
    await gate.locator('.line.added', { hasText: 'Task 2: Explain the rounding' }).waitFor();
    assert.deepEqual(listStartedStages(), ['investigate', 'plan', 'plan']);
    await gate.button('Approve').click();
    await gate.button('Show Run').click();

    const run = await waitForPanel(editor, 'Run #7');
    await run
      .locator('header')
      .getByText(/^In pull request #/)
      .waitFor();
    assert.deepEqual(await run.locator('.verdict').allInnerTexts(), ['Done', 'Checks passed', 'Done', 'Done', 'Done']);
    await run.button('Round once').click();
    const implementation = run.locator('.iteration', { has: run.locator('#iteration-4') });
    const steps = implementation.getByRole('button', { name: 'What the agent did' });
    // It is already expanded if the panel was open while the agent ran.
    if ((await steps.getAttribute('aria-expanded')) === 'false') await steps.click();
    await implementation.locator('.steps').getByText('total.cjs').first().waitFor();
    await run.button('Artifacts').click();

    const artifacts = await waitForPanel(editor, 'PRP #7');
    await artifacts.getByText('The review recommends: approve').waitFor();
    await artifacts.getByRole('link', { name: 'Pull request #8' }).waitFor();
    assert.deepEqual(await artifacts.locator('.step-status').allInnerTexts(), Array(5).fill('Done'));
    await artifacts.button('Open Source').click();
    await editor.locateTab('pr-8-review.md').waitFor();

    assert.deepEqual(listStartedStages(), ['investigate', 'plan', 'plan', 'implement', 'review']);
    const [pull, ...others] = github.pulls;
    assert.deepEqual([pull.base, pull.draft, others], ['main', false, []]);
    assert.match(project.git('--git-dir', remote, 'show', `${pull.head}:total.cjs`), /Math\.round/);
    assert.deepEqual(listCommentHeadings(), [
      'Investigation',
      'Plan: Round once',
      'Changes requested: the plan',
      'Approved: the plan',
      'Implementation: verified',
      'Pull request',
    ]);
    assert.match(github.comments[1].body, /2 tasks/);
  });
});
