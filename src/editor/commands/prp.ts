import * as vscode from 'vscode';
import { listOpenIssues } from '../../client/issues';
import { enablePrp } from '../../config/edit';
import { loadConfig } from '../../config/load';
import { CONFIG_FILE } from '../../config/schema';
import type { Issue } from '../../github/schemas';
import { isFollowed } from '../../runs/model/pull-request';
import { findOpenGate } from '../../runs/model/questions';
import { getErrorMessage } from '../../util/errors';
import { type IssueChoice, listIssueChoices, resolveSubject } from '../state/issue-choices';
import { escapeUiText } from '../state/labels';
import { executeCommand } from '../ui/execute';
import { requireConfirmation, runWithCancel } from '../ui/messages';
import { requireAnswer, showCustomPicker } from '../ui/quick-input';
import { log } from '../workspace/log';
import type { Project } from '../workspace/project';
import type { Chooser } from './chooser';
import { requireClient, savePlans, sendRequest } from './send';

type Subject = IssueChoice['subject'];

/** Offers to turn PRP on where it is off, and returns its label. */
export async function requirePrp(project: Project): Promise<string> {
  await savePlans(project);
  const { enabled, label } = loadConfig(project.root).prp;
  if (enabled) return label;
  await requireConfirmation(
    `Turn on the PRP lifecycle for ${project.name}?`,
    `It takes an issue to a pull request: it comments on the issue and pushes a branch. This sets prp.enabled in ${CONFIG_FILE}.`,
    'Turn On',
  );
  enablePrp(project.root);
  return label;
}

/** Offers open issues once they load, and also the typed text, so that it works without a tracker. */
function askForSubject(project: Project): Promise<Subject | undefined> {
  const picker = vscode.window.createQuickPick<IssueChoice>();
  const placeholder = 'Pick an open issue, type its number, or describe the work';
  Object.assign(picker, { title: 'Start PRP', placeholder, busy: true });
  let issues: Issue[] = [];
  const updateItems = (): void => void (picker.items = listIssueChoices(issues, picker.value));
  picker.onDidChangeValue(updateItems);
  void listOpenIssues(project.root)
    .then(
      (openIssues) => (issues = openIssues),
      (error) => {
        log.info(getErrorMessage(error));
        picker.title = escapeUiText(`Start PRP: issues cannot be listed. ${getErrorMessage(error)}`);
        picker.placeholder = 'Describe the work';
      },
    )
    .then(() => {
      picker.busy = false;
      updateItems();
    });
  return showCustomPicker(picker, () => resolveSubject(picker.selectedItems[0], picker.value));
}

export async function startPrp(chooser: Chooser): Promise<void> {
  const project = await chooser.chooseProject();
  const client = await requireClient(project);
  await requirePrp(project);
  const subject = await requireAnswer(() => askForSubject(project));
  const request = { type: 'prp', project: client.project, subject, once: false } as const;
  const [runId] = (await runWithCancel('Starting PRP', (signal) => sendRequest(project, request, signal))).runs;
  if (runId) await executeCommand('showRun', { root: project.root, runId });
}

/**
 * Starts a runner where one is needed after a restart: without it, nothing polls for answer comments, pull requests or
 * remote jobs.
 */
export async function listenForComments(projects: Project[]): Promise<void> {
  const waiting = projects.filter(({ runs }) =>
    runs.some((run) => (run.issue && findOpenGate(run)) || isFollowed(run) || run.remoteSession),
  );
  await Promise.all(waiting.map((project) => sendRequest(project, { type: 'wake' })));
}
