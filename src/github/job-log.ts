// Truncates a CI log to the lines that explain its failure.
import { stripVTControlCharacters } from 'node:util';

const MAX_LINE_LENGTH = 400;
const TAIL_LINE_COUNT = 40;
const CONTEXT_LINES = { before: 2, after: 12 };
const FAILURE_PATTERN =
  /\b(?:error|fail(?:ed|ing|ures?)?|not ok|panic(?:ked)?|traceback|exception)\b|\w+Error\b|[✖✗✕×●]/i;

/** From the start of the first step that failed to its error. What follows is clean-up. */
function extractFailingStep(lines: string[]): string[] {
  const errorIndex = lines.findIndex((line) => line.startsWith('##[error]'));
  if (errorIndex < 0) return lines;
  const isStepStart = (line: string): boolean => line.startsWith('##[group]Run ');
  const nextStepIndex = lines.findIndex(
    (line, index) => index > errorIndex && (isStepStart(line) || line.startsWith('Post job cleanup')),
  );
  const step = lines.slice(
    Math.max(0, lines.slice(0, errorIndex).findLastIndex(isStepStart)),
    nextStepIndex < 0 ? undefined : nextStepIndex,
  );
  return step.slice(0, step.findLastIndex((line) => line.startsWith('##[error]')) + 1);
}

/** A step that is too long keeps its command, its end, and then as many of its first failures as fit. */
export function truncateJobLog(log: string, limit = 10_000): string {
  const plain = log.split(/\r?\n/).map((line) => {
    const text = stripVTControlCharacters(line.slice(0, 10 * MAX_LINE_LENGTH)).replace(/^\uFEFF?\d{4}-\S+Z ?/, '');
    return text.replace(/(?!\t)\p{Cc}/gu, '').slice(0, MAX_LINE_LENGTH);
  });
  const lines = extractFailingStep(plain).filter((line) => line.trim() && line !== '##[endgroup]');
  if (lines.join('\n').length <= limit) return lines.join('\n');
  const kept = new Set<number>();
  let remainingLength = limit;
  const keepLine = (index: number): void => {
    const line = lines[index];
    if (line === undefined || kept.has(index) || line.length >= remainingLength) return;
    kept.add(index);
    remainingLength -= line.length + 1;
  };
  keepLine(0);
  for (let offsetFromEnd = 1; offsetFromEnd <= TAIL_LINE_COUNT && remainingLength > limit / 2; offsetFromEnd++)
    keepLine(lines.length - offsetFromEnd);
  lines.forEach((line, index) => {
    if (FAILURE_PATTERN.test(line))
      for (let nearbyIndex = index - CONTEXT_LINES.before; nearbyIndex <= index + CONTEXT_LINES.after; nearbyIndex++)
        keepLine(nearbyIndex);
  });
  return lines.flatMap((line, index) => (kept.has(index) ? line : kept.has(index - 1) ? '[…]' : [])).join('\n');
}
