// Quick picks and input boxes. When the palette closes over a webview, VS Code focuses that webview 50 ms or more
// later, which would close a prompt opened meanwhile. So over a webview a prompt is delayed, and ignores loss of focus.
import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';

const FOCUS_DELAY_MS = 250;

function isOverWebview(): boolean {
  return vscode.window.tabGroups.activeTabGroup.activeTab?.input instanceof vscode.TabInputWebview;
}

/** Returns the answer to `prompt`, which must set `ignoreFocusOut`. Throws `CancellationError` if it is dismissed. */
export async function requireAnswer<T>(prompt: () => Thenable<T | undefined>): Promise<T> {
  if (isOverWebview()) await sleep(FOCUS_DELAY_MS);
  const answer = await prompt();
  if (answer === undefined) throw new vscode.CancellationError();
  return answer;
}

export function pickItem<T extends vscode.QuickPickItem>(items: T[], options: vscode.QuickPickOptions): Promise<T> {
  return requireAnswer(() => vscode.window.showQuickPick(items, { ignoreFocusOut: isOverWebview(), ...options }));
}

export function askForText(options: vscode.InputBoxOptions): Promise<string> {
  return requireAnswer(() => vscode.window.showInputBox({ ...options, ignoreFocusOut: true }));
}

/** Shows `picker` until `readAnswer` returns a value on Enter. Resolves to undefined if it is dismissed. */
export function showCustomPicker<Answer>(
  picker: vscode.QuickPick<vscode.QuickPickItem>,
  readAnswer: () => Answer | undefined,
): Promise<Answer | undefined> {
  picker.ignoreFocusOut = true;
  picker.show();
  return new Promise<Answer | undefined>((resolve) => {
    picker.onDidAccept(() => {
      const answer = readAnswer();
      if (answer !== undefined) resolve(answer);
    });
    picker.onDidHide(() => resolve(undefined));
  }).finally(() => void picker.dispose());
}
