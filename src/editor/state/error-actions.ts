// The buttons of an error's notification.
import type { CommandName } from './commands';

/** One of our commands, which gets the failed command's target, or one of the editor's. */
export type ErrorAction = CommandName | { editorCommand: string };

const OPEN_SOURCE_CONTROL = { 'Open Source Control': { editorCommand: 'workbench.view.scm' } };

/** Returns the actions by their titles, or null for an error with no action of its own. */
export function listErrorActions(code: string | undefined): Record<string, ErrorAction> | null {
  switch (code) {
    case 'untrusted':
      return { 'Manage Workspace Trust': { editorCommand: 'workbench.trust.manage' } };
    case 'no-folder':
      return { 'Open Folder': { editorCommand: 'vscode.openFolder' }, 'Try the Sample Project': 'trySample' };
    case 'no-repository':
    case 'unborn-head':
    case 'detached-head':
      return OPEN_SOURCE_CONTROL;
    case 'config':
      return { 'Open Configuration': 'openConfiguration' };
    case 'bad-plan':
      return { 'Show Problems': { editorCommand: 'workbench.actions.view.problems' } };
    case 'dependency-open':
      return { 'Run Phase': 'runPhase' };
    case 'actions':
      return { 'Set Up GitHub Actions': 'setUpActions', 'Check Setup': 'checkSetup' };
    case 'blocked':
      return { 'Show Changes': 'showChanges', ...OPEN_SOURCE_CONTROL };
    case 'away':
    case 'plan-copy':
    case 'refused':
      return { 'Show Run': 'showRun' };
    case 'unknown-target':
    case 'not-a-plan':
      return { 'Show Plans': { editorCommand: 'ralphWorktrees.plans.focus' } };
    default:
      return null;
  }
}
