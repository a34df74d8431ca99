import path from 'node:path';
import type * as vscode from 'vscode';
import { IssueWatch } from './editor/commands/issue-watch';
import { listenForComments } from './editor/commands/prp';
import { registerCommands } from './editor/commands/register';
import { showSampleWelcome } from './editor/commands/setup';
import { Panels } from './editor/panels/panels';
import { ReviewStore } from './editor/state/review-store';
import { serveGitObjects } from './editor/views/changes';
import { showCodeLenses } from './editor/views/code-lenses';
import { showDiagnostics } from './editor/views/diagnostics';
import { showNotifications } from './editor/views/notifications';
import { servePreviews } from './editor/views/previews';
import { ReviewComments } from './editor/views/review-comments';
import { showSideBar } from './editor/views/side-bar';
import { showStatusBar } from './editor/views/status-bar';
import { log } from './editor/workspace/log';
import { Projects } from './editor/workspace/projects';

/** Registers everything before it returns, and resolves once the plans are read. */
export function activate(context: vscode.ExtensionContext): Promise<void> {
  const store = context.storageUri && {
    directory: context.storageUri.fsPath,
    program: context.asAbsolutePath('dist/extension.cjs'),
  };
  const projects = new Projects(context.asAbsolutePath('dist/runner.js'), store);
  const reviewStore = new ReviewStore(context.workspaceState);
  const panels = new Panels(context, projects, reviewStore);
  const comments = new ReviewComments(projects, reviewStore);
  const issueWatch = new IssueWatch(context.workspaceState);
  const globalState = context.globalState;
  context.subscriptions.push(
    projects,
    panels,
    issueWatch,
    comments,
    registerCommands(projects, panels, issueWatch, comments, globalState),
    showSideBar(projects),
    showStatusBar(projects),
    showNotifications(projects, panels, path.join(context.globalStorageUri.fsPath, 'told')),
    showCodeLenses(projects),
    showDiagnostics(projects),
    serveGitObjects(projects),
    servePreviews(projects),
    log,
  );
  projects.ready
    .then(() => {
      log.info(`Read ${projects.all.flatMap(({ plans }) => plans).length} plans.`);
      issueWatch.restore(projects.all);
      return Promise.all([showSampleWelcome(projects, globalState), listenForComments(projects.all)]);
    })
    .catch(log.error);
  log.info('Activated.');
  return projects.ready;
}
