import assert from 'node:assert/strict';
import { loadConfig } from '../../../src/config/load';
import { startFakeGitHub } from '../../support/fake-github';
import { requireTool } from '../../support/tools';
import { launchForTest, makeShop, waitForDescription } from './editor';

describe('PRP commands, with the real gh', () => {
  it('turn PRP on, start from a picked issue and from a label, and show the artifacts', async function () {
    requireTool(this, 'gh');
    const title = 'Totals [are](command:workbench.action.quit) $(wrong)';
    const github = await startFakeGitHub({
      issues: [
        { number: 7, title },
        { number: 8, title: 'Add tax', labels: ['agent-work'] },
      ],
    });
    const shop = makeShop({ config: { prp: { gates: { plan: true } } } });
    shop.git('remote', 'add', 'origin', `https://github.localhost/${github.repo}.git`);
    const editor = await launchForTest({ folder: shop.root, env: github.env });
    await editor.showViewContainer('Ralph');

    await editor.runPaletteCommand('Ralph: Start PRP from Issue');
    await editor.clickDialogButton('Turn On');
    await editor.pick(/#7 Totals .*\$.\(wrong\)/);
    assert.ok(loadConfig(shop.root).prp.enabled);
    await editor.readToast('#7 waits for you to review the plan');
    assert.equal(await editor.page.locator('.notification-list-item-message a').count(), 0);
    await waitForDescription(editor.locateRow('#7', 'Runs'), 'needs you · plan gate');
    await editor.readStatusBar('Ralph #7 · needs you · plan gate');

    await editor.chooseFromContextMenu(editor.locateRow('#7', 'Runs'), 'Show PRP Artifacts');
    await editor.locateWebview().getByText('Round once.').first().waitFor();

    await editor.runPaletteCommand('Ralph: Watch Labelled Issues');
    await editor.readStatusBar('Ralph 2 waiting');
    await editor.runPaletteCommand('Ralph: Stop Watching Labelled Issues');
    assert.deepEqual(
      (await shop.listRuns()).map(({ issue }) => issue.number),
      [8, 7],
    );
  });
});
