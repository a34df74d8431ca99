// Notifications and dialogs. Their text may quote a plan or an agent, so link syntax in it is escaped.
import * as vscode from 'vscode';
import { findGrantInMessage } from '../../sandbox/denials';
import { getErrorCode, getErrorMessage, RalphError } from '../../util/errors';
import { type ErrorAction, listErrorActions } from '../state/error-actions';
import { escapeUiText } from '../state/labels';
import type { CommandTarget } from '../state/project-state';
import { log } from '../workspace/log';
import { executeCommand, getCommandId } from './execute';

type Buttons = Record<string, () => unknown>;

/** Shows a notification without waiting for it. */
export function showNotification(level: 'info' | 'warning' | 'error', text: string, buttons: Buttons = {}): void {
  const { showInformationMessage, showWarningMessage, showErrorMessage } = vscode.window;
  const show = { info: showInformationMessage, warning: showWarningMessage, error: showErrorMessage }[level];
  log.info(text);
  void show(escapeUiText(text), ...Object.keys(buttons)).then((title) => title && buttons[title]?.());
}

/** Shows a modal, and throws `CancellationError` unless the answer is `button`. One of `alternatives` runs instead. */
export async function requireConfirmation(
  question: string,
  detail: string,
  button: string,
  alternatives: Buttons = {},
): Promise<void> {
  const titles = [button, ...Object.keys(alternatives)];
  const answer = await vscode.window.showWarningMessage(escapeUiText(question), { modal: true, detail }, ...titles);
  if (answer === button) return;
  if (answer) await alternatives[answer]?.();
  throw new vscode.CancellationError();
}

/** Shows a modal with a button for each key of `choices`, and resolves to the chosen value or throws `CancellationError`. */
export async function askWithDialog<T>({
  question,
  detail,
  choices,
}: {
  question: string;
  detail: string;
  choices: Record<string, T>;
}): Promise<T> {
  const answer = await vscode.window.showInformationMessage(
    escapeUiText(question),
    { modal: true, detail },
    ...Object.keys(choices),
  );
  if (!answer) throw new vscode.CancellationError();
  return choices[answer] as T;
}

/** Runs `work` with a cancellable progress notification. */
export async function runWithCancel<T>(title: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const options = { location: vscode.ProgressLocation.Notification, title: escapeUiText(title), cancellable: true };
  return vscode.window.withProgress(options, async (_, token) => {
    const controller = new AbortController();
    token.onCancellationRequested(() => controller.abort());
    try {
      return await work(controller.signal);
    } catch (error) {
      throw controller.signal.aborted ? new vscode.CancellationError() : error;
    }
  });
}

/** Runs `work` with a spinner in the status bar. */
export async function runWithSpinner<T>(title: string, work: () => Promise<T>): Promise<T> {
  return vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: escapeUiText(title) }, work);
}

function getErrorButtons(code: string | undefined, target: CommandTarget | undefined): Buttons {
  const actions = listErrorActions(code);
  if (!actions) return { 'Check Setup': () => executeCommand('checkSetup', target), 'Show Log': log.show };
  const runAction = (action: ErrorAction): unknown =>
    typeof action === 'string' ? executeCommand(action, target) : vscode.commands.executeCommand(action.editorCommand);
  return Object.fromEntries(Object.entries(actions).map(([title, action]) => [title, () => runAction(action)]));
}

/** Ignores cancellation. Any other error gets one notification with its next step, and a full entry in the log. */
export function reportError(error: unknown, target?: CommandTarget): void {
  if (error instanceof vscode.CancellationError) return;
  if (getErrorCode(error) === 'nothing-to-do') return showNotification('info', getErrorMessage(error));
  if (!(error instanceof RalphError)) log.error(error);
  const grant = findGrantInMessage(getErrorMessage(error));
  showNotification('error', getErrorMessage(error), {
    ...(grant && {
      'Allow in Sandbox': () => vscode.commands.executeCommand(getCommandId('allowInSandbox'), { ...target, grant }),
    }),
    ...getErrorButtons(getErrorCode(error), target),
  });
}
