// The files that Generate would write, shown without writing them.
import * as vscode from 'vscode';
import { renderPreviewFiles } from '../../planning/preview';
import type { Plan } from '../../plans/model/types';
import { findPlan } from '../state/lookups';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';

const SCHEME = 'ralph-preview';
const changed = new vscode.EventEmitter<vscode.Uri>();

/** Opens a read-only tab for each file, and activates the first. */
export async function openPreview(project: Project, plan: Plan): Promise<void> {
  const query = new URLSearchParams({ root: project.root, plan: plan.path }).toString();
  const uris = [...renderPreviewFiles(project.root, plan, project.plans).keys()].map((file) =>
    vscode.Uri.from({ scheme: SCHEME, path: `/Preview of ${plan.id}/${file}`, query }),
  );
  for (const uri of [...uris, ...uris.slice(0, 1)]) {
    changed.fire(uri);
    await vscode.window.showTextDocument(uri, { preview: false });
  }
}

export function servePreviews(projects: Projects): vscode.Disposable {
  return vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
    onDidChange: changed.event,
    async provideTextDocumentContent(uri) {
      await projects.ready;
      const query = new URLSearchParams(uri.query);
      const project = projects.findByRoot(query.get('root') ?? '');
      const plan = project && findPlan(project, query.get('plan'));
      const file = uri.path.split('/').slice(2).join('/');
      return project && plan && renderPreviewFiles(project.root, plan, project.plans).get(file);
    },
  });
}
