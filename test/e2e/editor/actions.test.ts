import assert from 'node:assert/strict';
import { makeActionsProject } from '../../support/actions';
import { buildPlanFile } from '../../support/project';
import { assertAccessible } from '../webview/accessibility';
import { launchForTest, waitForDescription } from './editor';
import { waitForPanel } from './panels-window';

describe('GitHub Actions, in the editor', () => {
  it('sends a phase from its row, shows its jobs, and returns it to the local host', async function () {
    const files = { ...buildPlanFile('02-01'), ...buildPlanFile('02-02', { dependsOn: '02-01' }) };
    const { project, github, startNextRound, runJobSuccessfully } = await makeActionsProject(this, {
      files,
      built: true,
    });
    github.isPrivate = false;
    const env = { ...github.env, PATH: project.env.PATH, HOME: project.env.HOME, RALPH_POLL_SECONDS: '1' };
    const window = await launchForTest({ folder: project.repositoryRoot, env });
    await window.showViewContainer('Ralph');
    await window.runPaletteCommand('Ralph: Set Up GitHub Actions');
    await window.page.getByText('is there already').first().waitFor();
    await window.chooseFromContextMenu(window.locateRow('Phase 02: Api', 'Plans'), 'Run on GitHub Actions');
    await window.clickDialogButton('Publish');
    await window.page.getByText('phase 02 is on GitHub Actions now').first().waitFor();

    const round = startNextRound();
    await runJobSuccessfully(round, 'plan', { plan: (await runJobSuccessfully(round, 'lead')).plans[0] });
    await waitForDescription(window.locateRow('Phase 02', 'Runs'), '.*on GitHub Actions');
    await window.locateRow('Job on GitHub Actions', 'Runs').waitFor();
    await window.runPaletteCommand('Notifications: Clear All Notifications');
    await window.runPaletteCommand('Ralph: Show Review');
    const review = await waitForPanel(window, 'Review of phase 02');
    const link = review.locator('a[href$="/actions/runs/7001/job/42"]', { hasText: '02-01' });
    await link.waitFor();
    await assertAccessible(review.locator('body'), 'the review');

    await window.chooseFromContextMenu(window.locateRow('Phase 02', 'Runs'), 'Bring Home');
    await waitForDescription(window.locateRow('Phase 02', 'Runs'), 'paused');
    assert.equal((await project.getStatus('2')).on, 'local');
  });
});
