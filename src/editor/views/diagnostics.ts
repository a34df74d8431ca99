import * as vscode from 'vscode';
import { CONFIG_FILE } from '../../config/schema';
import type { Problem } from '../../plans/model/types';
import { isOpenPlan } from '../state/offers';
import { toLineRange } from '../ui/ranges';
import type { Project } from '../workspace/project';
import type { Projects } from '../workspace/projects';

function toDiagnostic({ line, severity, message }: Problem): vscode.Diagnostic {
  const { Error, Warning, Information } = vscode.DiagnosticSeverity;
  const range = toLineRange(line, 1000);
  const diagnostic = new vscode.Diagnostic(
    range,
    message,
    { error: Error, warning: Warning, info: Information }[severity],
  );
  diagnostic.source = 'Ralph';
  return diagnostic;
}

/** Each line of a config error reads `<file>:<line>: <message>`. */
function parseConfigProblems({ configError }: Project): Problem[] {
  return (configError?.split('\n') ?? []).map((errorLine) => {
    const [, file, line, message = errorLine] = /^([^:]+):(\d+): (.*)$/.exec(errorLine) ?? [];
    return file === CONFIG_FILE
      ? { line: Number(line), severity: 'error', message }
      : { line: 1, severity: 'error', message: errorLine };
  });
}

/** Errors that prevent a plan from running are always listed; its other problems only while its file is open. */
export function showDiagnostics(projects: Projects): vscode.Disposable {
  const collection = vscode.languages.createDiagnosticCollection('ralph');
  let publishedJson: string | undefined;

  const update = (): void => {
    const problems = new Map<string, Problem[]>();
    for (const project of projects.all) {
      problems.set(project.toUri(CONFIG_FILE).fsPath, parseConfigProblems(project));
      for (const plan of project.plans.filter(isOpenPlan)) {
        const errors = plan.problems.filter(({ severity }) => severity === 'error');
        if (errors.length) problems.set(project.toUri(plan.path).fsPath, errors);
      }
    }
    for (const { uri } of vscode.workspace.textDocuments.filter(({ fileName }) => fileName.endsWith('.md'))) {
      const plan = projects.findPlanByUri(uri)?.plan;
      if (plan) problems.set(uri.fsPath, plan.problems);
    }
    const json = JSON.stringify([...problems]);
    if (json === publishedJson) return;
    publishedJson = json;
    collection.clear();
    for (const [file, fileProblems] of problems) collection.set(vscode.Uri.file(file), fileProblems.map(toDiagnostic));
  };
  const updateForDocument = (document: vscode.TextDocument): void => {
    if (projects.findPlanByUri(document.uri)) update();
  };
  return vscode.Disposable.from(
    collection,
    projects.onDidChange(update),
    vscode.workspace.onDidOpenTextDocument(updateForDocument),
    vscode.workspace.onDidCloseTextDocument(updateForDocument),
  );
}
