import * as vscode from 'vscode';
import { hasPullRequest } from '../../runs/model/pull-request';
import { formatRunName, formatRunTitle } from '../state/labels';
import { executeCommand } from '../ui/execute';
import { runWithSpinner, showNotification } from '../ui/messages';
import type { Chooser } from './chooser';
import { saveWorktreeEdits } from './open-worktrees';
import { sendRequest, waitForOutcome } from './send';

export async function createPullRequest(chooser: Chooser): Promise<void> {
  const { project, run } = await chooser.chooseRun(
    'pr',
    'open a pull request for',
    'There is no finished run without a pull request.',
  );
  await saveWorktreeEdits(project, [run]);
  const outcome = await runWithSpinner(`Validating and pushing ${formatRunName(run)}`, async () => {
    await sendRequest(project, { type: 'pr', run: run.id });
    return waitForOutcome(project, run.id, hasPullRequest);
  });

  const target = { root: project.root, runId: run.id };
  if (outcome?.pullRequest) {
    const { number, draft, url } = outcome.pullRequest;
    showNotification(
      'info',
      `${formatRunTitle(run)} is pull request #${number}${draft ? ', a draft until its items are answered' : ''}.`,
      {
        'Open on GitHub': () => vscode.env.openExternal(vscode.Uri.parse(url, true)),
      },
    );
  } else if (outcome?.state === 'done' || outcome?.state === 'waiting') {
    // A halt raises its own notification.
    showNotification('warning', `${formatRunTitle(run)}: ${outcome.reason}`, {
      'Try Again': () => executeCommand('createPullRequest', target),
      'Show Run': () => executeCommand('showRun', target),
    });
  }
}
