import * as vscode from 'vscode';

/** The range from the start of the one-based `line` to `endColumn`. */
export function toLineRange(line: number, endColumn = 0): vscode.Range {
  return new vscode.Range(line - 1, 0, line - 1, endColumn);
}
