// The terminal of Run App. It has no shell: it shows one process, sends it typed lines, and ends it when it is closed.
import readline from 'node:readline';
import { PassThrough } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import * as vscode from 'vscode';
import { type AppOptions, runAppCommand } from '../../run-context/app';
import { getErrorMessage } from '../../util/errors';

export class AppTerminal implements vscode.Pseudoterminal {
  private readonly writeEmitter = new vscode.EventEmitter<string>();
  private readonly controller = new AbortController();
  private readonly keystrokes = new PassThrough();
  readonly onDidWrite = this.writeEmitter.event;

  constructor(readonly options: AppOptions) {}

  open(): void {
    const { command, port, config } = this.options;
    const location = config.agent.sandbox ? 'in the sandbox' : 'without a sandbox';
    this.write(`Running ${location}, at http://localhost:${port}. Ctrl+C ends it.\n$ ${command}\n`);
    void this.runToEnd()
      .catch(getErrorMessage)
      .then((message) => this.write(`\n${message}\n`));
  }

  handleInput(data: string): void {
    this.keystrokes.write(data);
  }

  close(): void {
    this.controller.abort();
  }

  private write(text: string): void {
    this.writeEmitter.fire(text.replace(/\r?\n/g, '\r\n'));
  }

  private createWriter(): (chunk: Buffer) => void {
    const decoder = new StringDecoder();
    return (chunk) => this.write(decoder.write(chunk));
  }

  /** Resolves to the text that reports the end. */
  private async runToEnd(): Promise<string> {
    const [input, echo] = [new PassThrough(), new PassThrough().on('data', this.createWriter())];
    const lineEditor = readline
      .createInterface({ input: this.keystrokes, output: echo, terminal: true, prompt: '' })
      .on('line', (line) => input.write(`${line}\n`))
      .on('SIGINT', () => this.close())
      // By default, Ctrl+Z would suspend the extension host.
      .on('SIGTSTP', () => undefined)
      .on('close', () => input.end());
    const [onStdout, onStderr] = [this.createWriter(), this.createWriter()];
    const streams = { input, onStdout, onStderr, signal: this.controller.signal };
    const { ending, exitCode, output, denials } = await runAppCommand(this.options, streams).finally(() =>
      lineEditor.close(),
    );
    const result = exitCode === null ? 'The app has ended.' : `The app exited with code ${exitCode}.`;
    return [...denials, ending === 'not-found' ? output : result].join('\n');
  }
}
