import * as vscode from 'vscode';
import { buildStatus, type Status } from '../state/status';
import { getCommandId } from '../ui/execute';
import type { Projects } from '../workspace/projects';

/** Only the elapsed time in the tooltip changes without an event. */
const REFRESH_INTERVAL_MS = 30_000;

function buildTooltip({ sections, review }: Status): vscode.MarkdownString {
  const tooltip = new vscode.MarkdownString();
  for (const { title, lines } of sections) {
    tooltip.appendMarkdown('**').appendText(title).appendMarkdown('**');
    for (const line of lines) tooltip.appendMarkdown('  \n').appendText(line);
    tooltip.appendMarkdown('\n\n---\n\n');
  }
  return tooltip.appendText(`Click for the ${review ? 'review' : 'loop controls'}.`);
}

export function showStatusBar(projects: Projects): vscode.Disposable {
  const item = vscode.window.createStatusBarItem('status', vscode.StatusBarAlignment.Left);
  item.name = 'Ralph';

  const update = (): void => {
    const status = buildStatus(projects.all);
    if (!status) return item.hide();
    item.text = status.text;
    item.command = status.review
      ? { title: 'Show Review', command: getCommandId('showReview'), arguments: [status.review] }
      : getCommandId('showControls');
    item.tooltip = buildTooltip(status);
    item.backgroundColor = status.needsUser ? new vscode.ThemeColor('statusBarItem.warningBackground') : undefined;
    item.show();
  };
  const timer = setInterval(update, REFRESH_INTERVAL_MS);
  return vscode.Disposable.from(item, projects.onDidChange(update), { dispose: () => clearInterval(timer) });
}
