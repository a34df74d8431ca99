import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { buildPlanFile, CHECKPOINT, getPlanFixturePath, makeProject } from '../../support/project';
import { makePrpProject, runPrpAgent } from '../../support/prp';
import { waitUntil } from '../../support/temp';
import { useSharedServer, waitForDescription } from './editor';
import { waitForPanel } from './panels-window';

const readDialogText = ({ page }) => page.locator('.monaco-dialog-box').innerText();
const clearToasts = (window) => window.runPaletteCommand('Notifications: Clear All Notifications');

/** Replaces all the text of an editor, and leaves it unsaved. */
async function replaceEditorText({ page }, editor, text) {
  await page.locator(`${editor} .view-line`).last().click();
  await page.keyboard.press('Control+A');
  await page.keyboard.insertText(text);
  await page.locator('.tab.active.dirty').waitFor();
}

/** The first approval commits the manual fix and shows it as a new revision. The second approves that revision. */
async function approveWithManualFix(window, gate, file, line) {
  await gate.button('Approve').click();
  await gate.getByText(`Your changes to ${file} are now part of it`).waitFor();
  await gate.locator('.line.added', { hasText: line }).waitFor();
  await clearToasts(window);
  await gate.button('Approve').click();
}

describe('off the happy path', () => {
  const openWindow = useSharedServer();

  // Must be the first test, as the shared server takes its environment from it.
  it('a PRP run starts from the typed issue, and its gates and comments stay up to date', async function () {
    const { project, github, remote, listCommentHeadings } = await makePrpProject(this, {
      agent: `async (tools) => {
        if (tools.stage === 'repair') return tools.write('greet.txt', 'hello again\\n');
        await (${runPrpAgent})(tools);
        const file = '.claude/PRPs/plans/' + (tools.stage === 'plan' && tools.fs.readdirSync('.claude/PRPs/plans')[0]);
        if (tools.stage === 'plan') tools.write(file, tools.read(file).replace('Greet people.', '<!-- prettier-ignore -->\\n$&'));
      }`,
      prp: { gates: { plan: true, pr: true } },
      github: {
        issues: [
          { number: 12, title: 'Greet people' },
          { number: 120, title: 'Follows #12' },
          { number: 5, state: 'closed' },
        ],
      },
    });
    const env = { ...github.env, PATH: [github.bin, '/usr/bin', '/bin'].join(path.delimiter) };
    const window = await openWindow(project.dir, { env });
    const startPrpFrom = async (typed) => {
      await window.runPaletteCommand('Ralph: Start PRP from Issue');
      await window.page.locator('.quick-input-list').getByText('#120 Follows').waitFor();
      await window.submitInput('Start PRP', typed);
    };
    await startPrpFrom('#12');
    await window.clickRow(window.locateRow('Review the plan', 'Runs'));
    const gate = await waitForPanel(window, /Gate #12$/);
    await gate.getByText('Greet people.').first().waitFor();
    assert.doesNotMatch(await gate.locator('body').innerText(), /prettier-ignore/);
    await clearToasts(window);

    const requestChanges = async (note) => {
      await gate.getByLabel('Note for the agent').fill(note);
      await gate.button('Request Changes').click();
      await gate.locator('.callout', { hasText: 'You asked for' }).getByText(note).waitFor();
      await clearToasts(window);
    };
    await requestChanges('Say it twice');
    await gate.button('Approve').click();
    await gate.getByRole('heading', { name: /^Pull request .* awaits approval/ }).waitFor();
    assert.match(github.comments[1].body, /2 tasks/);
    assert.deepEqual(listCommentHeadings().slice(2, 4), ['Changes requested: the plan', 'Approved: the plan']);
    await clearToasts(window);

    // The second review is word for word the first.
    await requestChanges('Greet them again');
    project.write({ 'greet.txt': 'hello by hand\n' }, (await project.getStatus('#12')).worktree);
    await approveWithManualFix(window, gate, 'greet.txt', 'hello by hand');
    await waitForDescription(window.locateRow('#12', 'Runs'), 'PR #');
    assert.equal(project.git('--git-dir', remote, 'show', `${github.pulls[0].head}:greet.txt`), 'hello by hand');

    project.raise('slow');
    await startPrpFrom('5');
    await window.readToast('issue #5 is closed');

    await window.runPaletteCommand('Ralph: Watch Labelled Issues');
    await window.readToast('Whenever this workspace is open');
    github.addLabel(120, 'agent-work');
    await window.reload();
    await window.readStatusBar('Watching agent-work');
    await window.locateRow('#120', 'Runs').waitFor();
  });

  it("a phase's gates show the current blocker, and nothing that is stale", async () => {
    const project = makeProject({
      files: { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { tasks: [{}, CHECKPOINT, CHECKPOINT] }) },
      config: { loop: { review: 'now' } },
      agent: ({ stage, plan, honest, write, prompt }) => {
        if (stage === 'verify')
          return write(/Write `(.*VERIFICATION\.md)`/.exec(prompt)[1], '---\nstatus: human_needed\n---\nLook.\n');
        honest();
        if (stage === 'task') write('shared.txt', `${plan}\n`);
      },
    });
    await project.expect(3, 'run', '2');
    const window = await openWindow(project.dir);
    await window.clickRow(window.locateRow('Review a checkpoint', 'Runs'));
    const gate = await waitForPanel(window, 'Gate 02-02');
    await gate.getByLabel('Note for the agent').fill('For the first gate');
    assert.doesNotMatch(await gate.locator('body').innerText(), /Type "approved"/);

    await project.expect(3, 'approve', '02-02');
    await waitUntil(async () => (await gate.getByLabel('Note for the agent').inputValue()) === '', 'an empty note');
    await project.expect(3, 'approve', '02-02');
    await gate.getByRole('heading', { name: 'Files in conflict' }).waitFor();
    await window.runPaletteCommand('Notifications: Show Notifications');
    const findNotification = (text) =>
      window.page.locator('.notifications-center .monaco-list-row', { hasText: text }).first();
    await findNotification('review a checkpoint').getByRole('button', { name: 'Review Gate' }).click();
    await window.page.getByText('That gate no longer waits').first().waitFor();
    await clearToasts(window);

    await gate.locator('.paths').getByText('shared.txt').click();
    await window.page.locator('.view-line', { hasText: '<<<<<<<' }).waitFor();
    await replaceEditorText(window, '.editor-instance', 'both');
    await window.locateTab('Gate 02-02').click();
    await (await waitForPanel(window, 'Gate 02-02')).button('Approve').click();
    await gate.getByText('shared.txt has unsaved edits').waitFor();
    await window.runPaletteCommand('File: Save All Files');
    await window.page.locator('.tab.dirty').waitFor({ state: 'detached' });
    await gate.button('Approve').click();

    await window.locateRow(/^Review .*verification/, 'Runs').waitFor();
    await window.runPaletteCommand('Ralph: Show Phase Graph');
    await (await waitForPanel(window, 'Graph of phase 02')).button('Review Gate').click();
    const verification = await waitForPanel(window, 'Gate phase 02');
    await clearToasts(window);
    project.write({ 'fix.txt': 'by hand\n' }, (await project.getStatus('2')).worktree);
    await approveWithManualFix(window, verification, 'fix.txt', 'by hand');
    await window.clickToastButton('Phase 02 is ready to merge', 'Merge');
    await window.readToast('Phase 02 is merged');
    assert.deepEqual([project.read('shared.txt'), project.read('fix.txt')], ['both', 'by hand\n']);
  });

  it('a plan is paused, squashed and reopened, with the trees in use meanwhile', async () => {
    const project = makeProject({
      files: { ...buildPlanFile('01-01', { tasks: 2 }), ...buildPlanFile('01-02') },
      agent: async ({ task, raise, waitFor, honest }) => {
        raise(`at-${task}`);
        await waitFor(`go-${task}`);
        honest();
      },
    });
    await project.expect(0, 'generate', '01-02');
    const window = await openWindow(project.dir);
    const [planRow, runRow] = [window.locateRow('01-01', 'Plans'), window.locateRow('01-01', 'Runs')];
    await window.clickRow(window.locateRow('01-02', 'Runs'), { button: 'right' });
    const menu = window.page.locator('.monaco-menu', { hasText: 'Discard Run' });
    assert.doesNotMatch(await menu.innerText(), /Merge/);
    await window.page.keyboard.press('Escape');

    await window.expand(planRow);
    // The tree is rebuilt under the open menu, and by then either plan could be started.
    await window.chooseFromContextMenu(planRow, 'Start Loop', async () => {
      await project.runCli('discard', '01-02');
      await waitForDescription(window.locateRow('01-02', 'Plans'), '1 task');
    });
    await project.waitUntilRaised('at-1');
    await window.runPaletteCommand('Ralph: Pause Loop');
    await project.waitUntilPausing();
    project.raise('go-1');
    await window.readStatusBar('Ralph 01-01 · paused');
    await waitForDescription(runRow, 'paused');
    await window.expand(window.locateRow(/^1\. /, 'Runs'));
    await window.runPaletteCommand('Ralph: Resume Loop');
    await project.waitUntilRaised('at-2');
    await window.runPaletteCommand('Ralph: Send Note to Agent');
    await window.submitInput('Note for 01-01', 'Count in cents');
    await window.readToast('The last task is under way');
    project.raise('go-2');
    await window.readToast('No agent got your note');
    await waitForDescription(runRow, 'ready to merge');

    await window.page.locator('.statusbar-item', { hasText: '1 to merge' }).click();
    await window.pick('Show Review');
    await (await waitForPanel(window, 'Review of 01-01')).getByText('Ready to merge into main.').waitFor();
    await window.reload();
    const review = await waitForPanel(window, 'Review of 01-01');
    await review.getByText('Ready to merge into main.').waitFor();
    const before = project.git('rev-parse', 'main');
    await window.runPaletteCommand('Ralph: Merge, Squash or Rebase…');
    await window.pick('All of the work as one commit');
    await window.readToast('01-01 is merged into main');
    assert.equal(project.git('rev-parse', 'main^@'), before);

    await waitForDescription(planRow, 'merged');
    await window.clickRow(planRow);
    await window.chooseFromContextMenu(window.locateTab('01-01-PLAN.md'), 'Generate Ralph worktree');
    assert.match(await readDialogText(window), /01-01 is done already/);
    await window.clickDialogButton('Cancel');
    project.write({ [getPlanFixturePath('01-01').replace('PLAN', 'SUMMARY')]: null });
    await waitForDescription(planRow, '2 tasks');
    await window.page.locator('.codelens-decoration', { hasText: 'Start Loop' }).waitFor();

    // A plan's row has the focus, and the view's own menu is not about it.
    await window.clickRow(planRow);
    await window.chooseFromViewMenu('Plans', 'Run on GitHub Actions');
    await window.page.getByPlaceholder('What do you want to run on GitHub Actions?').waitFor();
    assert.match(window.readHostLog(), /ralph-worktrees/);
    assert.doesNotMatch(window.readHostLog(), /TreeError/);
  });

  it("a worktree's window fixes its own run, acts on no other, and cannot have its worktree removed by another process", async () => {
    const failingTask = { verify: '<automated>test -f wrong.txt</automated>' };
    const project = makeProject({
      files: {
        ...buildPlanFile('01-01', { tasks: [{}, failingTask] }),
        ...buildPlanFile('01-02'),
        ...buildPlanFile('01-03'),
      },
    });
    await project.expect(0, 'run', '01-02');
    const { worktree } = (await project.expect(0, 'generate', '01-01')).run;
    const window = await openWindow(worktree);
    await window.readStatusBar('Ralph 01-01 · ready');
    assert.equal(project.git('-C', worktree, 'status', '--porcelain'), '');
    await window.runPaletteCommand('Ralph: Start Loop');
    await window.readToast('01-01 is stuck');
    for (const command of ['Merge', 'Start Loop']) {
      await window.runPaletteCommand(`Ralph: ${command}`);
      await window.page.getByPlaceholder('This does not apply to 01-01 (stuck').waitFor();
      await window.page.keyboard.press('Escape');
    }

    const fixedPlan = project.read(getPlanFixturePath('01-01')).replace('wrong.txt', '01-01-2.txt');
    project.write({ [getPlanFixturePath('01-01')]: fixedPlan }, worktree);
    await window.runPaletteCommand('Ralph: Resume Loop');
    await window.readToast(`the run reads ${project.dir}/`);
    await window.locateTab('the source plan').waitFor();
    await clearToasts(window);
    await replaceEditorText(window, '.editor.modified', fixedPlan);
    await window.runPaletteCommand('Ralph: Resume Loop');
    await window.readStatusBar('Ralph 01-01 · ready to merge');

    await window.runPaletteCommand('Ralph: Rewind to Iteration');
    await window.pick('Iteration 1');
    assert.match(await readDialogText(window), /reopens 1 task:\s+• .*01-01-2\.txt[^]*Nothing is lost/);
    await window.clickDialogButton('Cancel');
    await window.runPaletteCommand('Ralph: Merge');
    await window.readToast('01-01 is merged into main');

    assert.match((await project.expect(0, 'clean', '01-01')).messages[0], /a window has it open/);
    await window.runPaletteCommand('Ralph: Clean Up Worktrees');
    assert.match(await readDialogText(window), /will close it/);
    await window.clickDialogButton('Remove and Close');
    await window.page.waitForURL(/[?&]ew=true/);
    assert.ok(!fs.existsSync(worktree));
    await window.waitUntilReady();
    await window.runPaletteCommand('Ralph: Check Setup');
    await window.page.locator('.quick-input-title', { hasText: 'Open a folder to check a project too' }).waitFor();
  });
});
