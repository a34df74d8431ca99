import * as vscode from 'vscode';
import { toRealPath } from '../../util/files';
import { executeCommand } from '../ui/execute';
import { toLineRange } from '../ui/ranges';
import type { Workbench } from './host';

export const workbench: Workbench = {
  execute: executeCommand,

  async openFile(file, line) {
    const selection = line === undefined ? undefined : toLineRange(line);
    await vscode.commands.executeCommand('vscode.open', vscode.Uri.file(file), { selection });
  },

  async openLink(url) {
    await vscode.env.openExternal(vscode.Uri.parse(url, true));
  },

  listUnsavedFiles() {
    const unsaved = vscode.workspace.textDocuments.filter(({ isDirty, uri }) => isDirty && uri.scheme === 'file');
    return unsaved.map(({ uri }) => toRealPath(uri.fsPath));
  },
};
