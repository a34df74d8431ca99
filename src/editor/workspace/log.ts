import * as vscode from 'vscode';

let channel: vscode.LogOutputChannel | undefined;

function getChannel(): vscode.LogOutputChannel {
  return (channel ??= vscode.window.createOutputChannel('Ralph', { log: true }));
}

/** The extension's log. Each run has a separate log, which Show Log opens. */
export const log = {
  info: (message: string): void => getChannel().info(message),
  error: (error: unknown): void => getChannel().error(error instanceof Error ? error : String(error)),
  show: (): void => getChannel().show(true),
  dispose(): void {
    channel?.dispose();
    channel = undefined;
  },
};
