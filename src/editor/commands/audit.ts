import fs from 'node:fs';
import path from 'node:path';
import * as vscode from 'vscode';
import { auditRange } from '../../audit/audit';
import { listBranchChoices } from '../../audit/branch-choices';
import { findRepository } from '../../git/repository';
import { RalphError } from '../../util/errors';
import { pluralize } from '../../util/format';
import { escapeUiText } from '../state/labels';
import { runWithSpinner, showNotification } from '../ui/messages';
import { pickItem } from '../ui/quick-input';
import { AuditFindings } from '../views/audit-findings';

/**
 * Source Control passes its repository as `argument`. An audit needs no plans, so any workspace folder is a valid
 * choice.
 */
async function chooseAuditDirectory(argument: unknown): Promise<string> {
  const rootUri = (argument as Partial<vscode.SourceControl> | undefined)?.rootUri;
  if (rootUri) return rootUri.fsPath;
  const workspaceFolders = (vscode.workspace.workspaceFolders ?? []).map(({ name, uri }) => ({
    label: escapeUiText(name),
    uri,
  }));
  if (!workspaceFolders.length) throw new RalphError('no-folder', 'Open a git repository to audit its branch.');
  return (
    workspaceFolders.length > 1
      ? await pickItem(workspaceFolders, { title: 'Audit Branch: which folder?' })
      : workspaceFolders[0]!
  ).uri.fsPath;
}

/** Audits a branch's commits. The findings stay as problems until the next audit or branch switch. */
export class BranchAudit implements vscode.Disposable {
  private readonly findings = new AuditFindings();

  async auditBranch(argument: unknown): Promise<void> {
    const directory = await chooseAuditDirectory(argument);
    const { root: repositoryRoot, gitDir } = await findRepository(directory);
    const items = (await listBranchChoices(repositoryRoot)).map((choice) => ({
      ...choice,
      label: escapeUiText(choice.other.name),
      description: escapeUiText(`audit ${choice.head.name} against ${choice.base.name}`),
    }));
    if (!items.length)
      throw new RalphError('nothing-to-do', 'No branch has a commit that another lacks, so there is nothing to audit.');
    const { base, head, other } = await pickItem(items, { title: 'Audit Branch', placeHolder: 'The other branch' });
    const audit = await runWithSpinner('Auditing the branch', () =>
      auditRange(repositoryRoot, `${base.ref}..${head.ref}`),
    );

    // The workspace may reach the repository through a symlink, and a diagnostic must use the workspace's path to the
    // file.
    const root = path.resolve(directory, path.relative(fs.realpathSync.native(directory), repositoryRoot));
    this.findings.show({ ...audit, root, gitDir, auditedBranch: head, checkedOutBranch: other === head ? base : head });
    const { findings } = audit;
    const heldCount = findings.filter(({ severity }) => severity === 'held').length;
    const summary = `${heldCount ? pluralize(heldCount, 'finding') : 'nothing'} would be flagged, with ${pluralize(findings.length - heldCount, 'note')}`;
    if (findings.length) await vscode.commands.executeCommand('workbench.panel.markers.view.focus');
    showNotification(
      heldCount ? 'warning' : 'info',
      `In the commits of ${escapeUiText(head.name)} since ${escapeUiText(base.name)}, ${summary}.`,
      findings.length ? { 'Clear Findings': () => this.findings.clear() } : {},
    );
  }

  dispose(): void {
    this.findings.dispose();
  }
}
