import type { RunnerStart } from '../client/send';
import { getErrorCode, getErrorMessage } from '../util/errors';
import { CONTROL_CHARACTERS, stripControlCharacters } from '../util/text';

/** The process resources that a command uses. Tests pass their own to run the command in-process. */
export type Host = Pick<NodeJS.Process, 'stdout' | 'stderr'> & { runner: RunnerStart };

export const EXIT = { done: 0, failed: 1, usage: 2, waiting: 3, paused: 4 } as const;

const USAGE_ERRORS = [
  'usage',
  'may-be-finished',
  'config',
  'template',
  'prp-disabled',
  'unknown-target',
  'unknown-run',
  'unknown-item',
  'unknown-iteration',
  'bad-range',
];

const toUnicodeEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** With `--json`, stdout holds one document and everything else goes to stderr. */
export class Output {
  constructor(
    readonly wantsJson: boolean,
    readonly host: Host,
  ) {}

  printProgress(text: string): void {
    (this.wantsJson ? this.host.stderr : this.host.stdout).write(`${stripControlCharacters(text)}\n`);
  }

  printJson(document: object): void {
    if (this.wantsJson)
      this.host.stdout.write(`${JSON.stringify(document, null, 2).replace(CONTROL_CHARACTERS, toUnicodeEscape)}\n`);
  }

  printResult(document: object, formatText: () => string): void {
    if (this.wantsJson) this.printJson(document);
    else this.printProgress(formatText());
  }

  /** Reports an error, and returns its exit code. */
  reportError(error: unknown): number {
    const code = getErrorCode(error) ?? 'error';
    this.printJson({ error: { code, message: getErrorMessage(error) } });
    this.host.stderr.write(`${stripControlCharacters(getErrorMessage(error))}\n`);
    if (code === 'review') return EXIT.waiting;
    return code === 'cancelled' ? EXIT.paused : USAGE_ERRORS.includes(code) ? EXIT.usage : EXIT.failed;
  }
}
