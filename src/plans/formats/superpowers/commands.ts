// Extracts a task's verify commands: `Run:` with inline code or a fenced block, followed by `Expected:`.
import { hasExternalEffects } from '../../../shell/external-effects';
import type { VerifyCommand } from '../../../shell/normalize/script';
import { parseLines } from '../../../shell/syntax';
import { findShellFences } from '../../parsing/markdown';
import { isFailureExpected, isServerCommand } from '../../parsing/prose';
import { readCommand } from '../../parsing/verify';
import { readOutline } from '../common/outline';

/** A label in any language, and the text after it. */
const LABELLED_LINE = /^\s*(?:[-*] )?\**([^`:：*]{1,30})\**[:：]\**\s*(.*)$/;
const INLINE_EXPECTATION = /`[^`]*\bExpected\**:\**\s*(.*)$/i;
const SUCCESS =
  /\b(pass(es|ed|ing)?|succe(ss|ed)\w*|green|clean(ly)?|exits?( code| status)? 0|(no|0|zero) (\w+ )?errors)\b/i;
const FAILURE = /\b(fail\w*|red|errors?|except|not|exits?( code| status)? [1-9])\b/i;
const NO_FAILURE = /\b(no|0|zero|without) (\w+ )?(fail\w*|errors?)\b/gi;
const GIT_WRITE = /\bgit\s+(?!diff|grep|status|log|ls-files|check-ignore)/;

const isSuccessExpected = (expectation: string): boolean =>
  SUCCESS.test(expectation) &&
  !FAILURE.test(expectation.replace(NO_FAILURE, '')) &&
  (expectation.startsWith('PASS') || !isFailureExpected(expectation));

function readExpectation(line: string): string | undefined {
  const [, label = '', text = ''] = LABELLED_LINE.exec(line) ?? [];
  return /^expect/i.test(label) || /^(PASS|FAIL)\b/.test(text) ? text : undefined;
}

function isSafeToRepeat(script: string): boolean {
  return !GIT_WRITE.test(script) && !hasExternalEffects(script) && !parseLines(script)?.some(isServerCommand);
}

/** Returns the commands that must pass once the task is done. A command's last expectation decides. */
export function readVerifyCommands(taskText: string): VerifyCommand[] {
  const { lines, prose } = readOutline(taskText);
  const shellFences = new Map(findShellFences(lines).map((fence) => [fence.close, fence]));
  const expectations = new Map<string, { command: VerifyCommand; expectation: string }>();
  for (const [index, line] of lines.entries()) {
    const fence = shellFences.get(index);
    const inlineScript = /^`([^`]+)`/.exec(LABELLED_LINE.exec(prose[index] ?? '')?.[2] ?? '')?.[1];
    const script = fence ? ['', ...lines.slice(fence.open + 1, index)].join('\n') : inlineScript;
    if (!script) continue;
    let nextIndex = index + 1;
    while (lines[nextIndex]?.trim() === '') nextIndex++;
    const expectation = INLINE_EXPECTATION.exec(line)?.[1] ?? readExpectation(prose[nextIndex] ?? '');
    const command = expectation !== undefined && isSafeToRepeat(script) && readCommand(script);
    if (command) expectations.set(command.command, { command, expectation });
  }
  return [...expectations.values()].flatMap(({ command, expectation }) =>
    isSuccessExpected(expectation) ? command : [],
  );
}
