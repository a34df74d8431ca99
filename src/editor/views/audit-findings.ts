// An audit's findings in Problems. One that the working tree cannot show opens a diff of the audited commits.
import fs from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import type { Audit, AuditFinding } from '../../audit/audit';
import { type Branch, readCheckedOutBranch } from '../../audit/branch-choices';
import { decodeBlobText } from '../../audit/change/read-change';
import { readBlob } from '../../git/objects';
import { toLineRange } from '../ui/ranges';
import { log } from '../workspace/log';

const SCHEME = 'ralph-audit';
const POLL_INTERVAL_MS = 1000;
/** One of these files in the git directory changes on a branch switch, depending on the ref storage format. */
const HEAD_FILES = ['HEAD', 'reftable/tables.list'];

interface BranchAuditResult extends Audit {
  /** The repository's root, by the path that the workspace uses. */
  root: string;
  gitDir: string;
  auditedBranch: Branch;
  checkedOutBranch: Branch;
}

function toDiagnostic({ severity, kind, line, message }: AuditFinding): vscode.Diagnostic {
  const { Warning, Information } = vscode.DiagnosticSeverity;
  const range = toLineRange(line, 1000);
  const diagnostic = new vscode.Diagnostic(range, message, severity === 'held' ? Warning : Information);
  return Object.assign(diagnostic, { source: 'Ralph audit', code: kind });
}

function getFindingUri(
  { root, head, auditedBranch, checkedOutBranch }: BranchAuditResult,
  { kind, file }: AuditFinding,
): vscode.Uri {
  const absolutePath = path.join(root, file);
  const isInWorkingTree =
    auditedBranch.ref === checkedOutBranch.ref && kind !== 'test-removed' && fs.existsSync(absolutePath);
  return isInWorkingTree
    ? vscode.Uri.file(absolutePath)
    : vscode.Uri.from({ scheme: SCHEME, path: `/${file}`, query: head });
}

export class AuditFindings implements vscode.Disposable {
  private readonly diagnostics = vscode.languages.createDiagnosticCollection('ralph-audit');
  private readonly subscriptions = [
    this.diagnostics,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      provideTextDocumentContent: (uri) => this.readAuditedFile(uri),
    }),
    vscode.window.onDidChangeActiveTextEditor((editor) => void this.replaceWithDiff(editor).catch(log.error)),
  ];
  private result?: BranchAuditResult;
  private headWatcher?: vscode.Disposable;

  show(result: BranchAuditResult): void {
    this.clear();
    this.result = result;
    this.diagnostics.set(result.findings.map((finding) => [getFindingUri(result, finding), [toDiagnostic(finding)]]));
    const headFiles = HEAD_FILES.map((file) => path.join(result.gitDir, file));
    const onChange = (): void => void this.clearIfSwitched(result).catch(log.error);
    for (const file of headFiles) fs.watchFile(file, { interval: POLL_INTERVAL_MS, persistent: false }, onChange);
    this.headWatcher = new vscode.Disposable(() => headFiles.forEach((file) => fs.unwatchFile(file, onChange)));
    // The branch may have been switched during the audit.
    onChange();
  }

  clear(): void {
    this.diagnostics.clear();
    this.headWatcher?.dispose();
  }

  dispose(): void {
    this.headWatcher?.dispose();
    vscode.Disposable.from(...this.subscriptions).dispose();
  }

  private async clearIfSwitched(result: BranchAuditResult): Promise<void> {
    const { ref } = await readCheckedOutBranch(result.root);
    if (this.result === result && ref !== result.checkedOutBranch.ref) this.clear();
  }

  /** The query of `uri` is a commit of the last audit. A file that the commit lacks is empty. */
  private async readAuditedFile(uri: vscode.Uri): Promise<string> {
    const { result } = this;
    if (!result || ![result.base, result.head].includes(uri.query)) throw vscode.FileSystemError.FileNotFound(uri);
    return decodeBlobText(await readBlob(result.root, uri.query, uri.path.slice(1))) ?? '';
  }

  /** Problems can open only a document, so the tab that it opens is replaced. */
  private async replaceWithDiff(editor: vscode.TextEditor | undefined): Promise<void> {
    const { result } = this;
    const uri = editor?.document.uri;
    if (!result || !editor || uri?.scheme !== SCHEME) return;
    const findPlainTab = (): vscode.Tab | undefined =>
      vscode.window.tabGroups.activeTabGroup.tabs.find(
        ({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri.toString(),
      );
    if (!findPlainTab()?.isActive) return;
    const title = `${path.posix.basename(uri.path)} (${result.auditedBranch.name})`;
    const options: vscode.TextDocumentShowOptions = { selection: editor.selection };
    await vscode.commands.executeCommand('vscode.diff', uri.with({ query: result.base }), uri, title, options);
    const pinnedTab = findPlainTab();
    if (pinnedTab) await vscode.window.tabGroups.close(pinnedTab);
  }
}
