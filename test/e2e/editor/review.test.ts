import assert from 'node:assert/strict';
import { buildPlanFile, makeProject } from '../../support/project';
import { waitUntil } from '../../support/temp';
import { useSharedServer } from './editor';
import { waitForPanel } from './panels-window';

const FEE_TASK = { files: 'fee.js, fee.test.js', verify: '<automated>node --test</automated>' };

/** The task leaves line 2 of fee.js untested. */
function implementFee({ stage, prompt, write, read }) {
  const renderTest = (name, expected) =>
    `require('node:test')('${name}', () => require('node:assert').equal(require('./fee').${name}, ${expected}));\n`;
  if (stage === 'task') {
    write('fee.js', 'exports.standard = 499;\nexports.express = 1500;\n');
    write('fee.test.js', renderTest('standard', 499));
  } else if (prompt.includes('State the unit')) {
    write('fee.js', `// Fees in cents.\n${read('fee.js')}`);
    return 'REPLY 1: The unit is cents.\nREPLY 2: The carrier sets it.\n---\nEXIT_SIGNAL: TASK_COMPLETE\n---';
  } else write('express.test.js', renderTest('express', 1500));
}

describe('reviewing finished work', () => {
  const openWindow = useSharedServer();

  it('kills a surviving mutant, submits two line comments as one repair, runs the app, and merges', async () => {
    const project = makeProject({
      files: buildPlanFile('02-01', { tasks: [FEE_TASK] }),
      config: {
        loop: { proof: 'off', mutation: 'report', validation: ['node --test'] },
        review: { app: 'echo "$PORT" > app-port.log' },
      },
      agent: implementFee,
      built: true,
    });
    project.git('config', 'user.name', 'Test');
    project.git('config', 'user.email', 'test@example.invalid');
    const { run } = await project.expect(0, 'run', '02-01');
    const window = await openWindow(project.dir);
    const { page } = window;
    const showReview = async () => {
      await window.runPaletteCommand('Ralph: Show Review');
      return waitForPanel(window, 'Review of 02-01');
    };
    const locateThread = (text) => page.locator('.review-widget:visible', { hasText: text });
    const countRepairs = () => project.listAgentCalls().filter(({ stage }) => stage === 'repair').length;

    const review = await showReview();
    await review.getByRole('link', { name: 'fee.js:2' }).click();
    await window.readStatusBar('Ln 2, Col 1');
    await locateThread('1500 to 1501').waitFor();
    await showReview();
    await review.button('Add Tests').click();
    await review.getByText('detected 2 of 2 mutants').waitFor();
    await review.button('Request Changes').waitFor();

    await review.button('fee.js').click();
    const comments = [
      ['exports.standard', 'State the unit'],
      ['exports.express', 'Why this'],
    ];
    for (const [lineText, body] of comments) {
      await page.locator('.editor.modified .view-line', { hasText: lineText }).click();
      await window.runPaletteCommand('Comments: Add Comment on Current Selection');
      const newThread = locateThread('Start discussion');
      await newThread.locator('.monaco-editor').click();
      await page.keyboard.type(body);
      await newThread.getByRole('button', { name: 'Add Comment' }).click();
      await locateThread(body).getByText('Draft').waitFor();
    }
    const editedThread = page.locator('.review-widget:visible', { has: page.locator('.edit-container') });
    await locateThread('Why this').locator('.review-comment').hover();
    await locateThread('Why this').getByRole('button', { name: 'Edit Comment' }).click();
    await editedThread.locator('.edit-container .monaco-editor').click();
    await page.keyboard.press('End');
    await page.keyboard.type(' price?');
    await editedThread.getByRole('button', { name: 'Save Comment' }).click();
    await editedThread.waitFor({ state: 'detached' });

    await window.reload();
    for (const body of ['State the unit', 'Why this price?']) await locateThread(body).waitFor();
    await window.runPaletteCommand('Ralph: Merge');
    await page.locator('.monaco-dialog-box', { hasText: '2 draft comments not submitted' }).waitFor();
    await window.clickDialogButton('Cancel');
    await window.runPaletteCommand('Ralph: Request Changes');
    await locateThread('State the unit').getByText('The unit is cents.').waitFor();
    await locateThread('Why this price?').getByText('The carrier sets it.').waitFor();
    assert.equal(countRepairs(), 2);

    await showReview();
    await review.button('Merge').click();
    await waitUntil(() => project.read('fee.js')?.startsWith('// Fees in cents.'), 'the merge');
    await review.button('Undo Merge').waitFor();
    await window.runPaletteCommand('Ralph: Run App');
    const port = await waitUntil(() => project.read('app-port.log', run.worktree), 'the app');
    assert.match(port, /^\d{4,5}\n$/);
  });
});
