import { setTimeout as sleep } from 'node:timers/promises';
import * as vscode from 'vscode';
import type { RunSummary } from '../../runs/model/model';
import type { PanelTarget } from '../../webview/protocol/messages';
import type { Panels } from '../panels/panels';
import type { CommandName } from '../state/commands';
import { claimNotification } from '../state/notification-deduplication';
import { createNotificationTracker, findStaleReason, type Notification } from '../state/notifications';
import { executeCommand } from '../ui/execute';
import { showNotification } from '../ui/messages';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';

const UNFOCUSED_DELAY_MS = 1500;
const PANEL_COMMANDS: Partial<Record<PanelTarget['panel'], CommandName>> = { review: 'showReview', gate: 'reviewGate' };

/** Shows each notification once. `markerDirectory` is shared by all windows and persists after they close. */
export function showNotifications(projects: Projects, panels: Panels, markerDirectory: string): vscode.Disposable {
  const collectNotifications = createNotificationTracker();
  const handled = new Set<string>();

  async function handleButton(project: Project, run: RunSummary, command: CommandName): Promise<void> {
    const target = { root: project.root, runId: run.id, grant: run.alert?.grant };
    project.refreshRuns();
    const staleReason = findStaleReason(project, run, command);
    if (staleReason) showNotification('info', staleReason, { 'Show Run': () => executeCommand('showRun', target) });
    else await executeCommand(command, target);
  }

  async function announce(
    { key, level, text, buttons }: Notification,
    project: Project,
    run: RunSummary,
  ): Promise<void> {
    // If several windows show the run, the focused one claims the notification first.
    if (!vscode.window.state.focused) await sleep(UNFOCUSED_DELAY_MS);
    if (!claimNotification(markerDirectory, key)) return;
    const actions = Object.entries(buttons).map(
      ([title, name]) => [title, () => handleButton(project, run, name)] as const,
    );
    // Skipped if the active panel shows the same thing, as a notification would cover its buttons and answers.
    const activePanel = await panels.findActiveTarget();
    const panelCommand =
      activePanel?.root === project.root && activePanel.runId === run.id && PANEL_COMMANDS[activePanel.panel];
    if (!panelCommand || !Object.values(buttons).includes(panelCommand))
      showNotification(level, text, Object.fromEntries(actions));
  }

  return projects.onDidChange(() => {
    for (const project of projects.all) {
      for (const [run, notification] of collectNotifications(project)) {
        if (!handled.has(notification.key)) void announce(notification, project, run);
        handled.add(notification.key);
      }
    }
  });
}
