import * as vscode from 'vscode';
import type { CommandName } from '../state/commands';
import type { CommandTarget } from '../state/project-state';

export function getCommandId(name: CommandName | `title.${CommandName}`): string {
  return `ralphWorktrees.${name}`;
}

export async function executeCommand(name: CommandName, target?: CommandTarget): Promise<void> {
  await vscode.commands.executeCommand(getCommandId(name), ...(target ? [target] : []));
}
