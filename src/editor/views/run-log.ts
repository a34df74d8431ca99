import * as vscode from 'vscode';
import { readLines } from '../../runs/journal/lines';
import { tryLstat } from '../../util/files';
import { log } from '../workspace/log';

const POLL_INTERVAL_MS = 500;
const MAX_READ_BYTES = 2 ** 20;

/** Follows one run's log at a time in the Output panel. */
export class RunLog implements vscode.Disposable {
  private channel: vscode.OutputChannel | undefined;
  private timer: NodeJS.Timeout | undefined;

  show(title: string, file: string): void {
    const channel = (this.channel ??= vscode.window.createOutputChannel('Ralph Run', 'log'));
    let offset = 0;
    const appendNewLines = (): void => {
      try {
        const size = tryLstat(file)?.size ?? 0;
        const from = Math.max(size < offset ? 0 : offset, size - MAX_READ_BYTES);
        const read = readLines(file, from);
        if (from > offset) channel.appendLine(`[… what came before is in ${file} …]`);
        if (read.lines.length) channel.appendLine(read.lines.join('\n'));
        offset = read.offset;
      } catch (error) {
        clearInterval(this.timer);
        log.error(error);
      }
    };
    clearInterval(this.timer);
    this.timer = setInterval(appendNewLines, POLL_INTERVAL_MS);
    channel.replace(`${title}\n\n`);
    appendNewLines();
    channel.show(true);
  }

  dispose(): void {
    clearInterval(this.timer);
    this.channel?.dispose();
  }
}
