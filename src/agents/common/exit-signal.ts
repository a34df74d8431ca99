const SIGNALS = ['TASK_COMPLETE', 'PLAN_COMPLETE', 'PHASE_COMPLETE', 'STUCK'] as const;

interface ExitSignal {
  signal: (typeof SIGNALS)[number] | null;
  stuckReason: string | null;
  expectedRed: string | null;
  alreadyDone: string | null;
  /** Why the agent made a change that may be held. It is shown to the user, and affects no verdict. */
  reason: string | null;
  /** Why a verify command is wrong, and the command to run instead. */
  correction: { why: string; proposed: string } | null;
  /** The message without the signal block. */
  finalMessage: string;
}

interface Field {
  key: string;
  value: string;
  /** The value with its asterisks and underscores, which in a command are not emphasis. */
  raw?: string;
}

const FIELD =
  /^(?:[-*#]+ )?[*_`]*(EXIT_SIGNAL|EXPECTED_RED|ALREADY_DONE|CHECK_WRONG|CHECK_INSTEAD|STUCK|REASON|ATTACH|RESOLVED|ITERATION|TASK|COMMIT|NEXT)[*_`]*:(.*)$/;
const SIGNAL = new RegExp(`^(${SIGNALS.join('|')})(?![A-Za-z0-9]|_[A-Z])[*_\`]*[\\s:–—-]*(.*)$`);
const ALTERNATIVE = new RegExp(`(?:[|/,]|\\bor)[\\s*\`]*(?:${SIGNALS.join('|')})`);
const PLACEHOLDER = /^(<[^<>]*>|\{[^{}]*\}|\[reason\])(\s*[(|].*)?$/;
const EMPTY_VALUE = /^(none|no|n\/a|false|null|-|)\.?$/i;
const BORDER = /^(-{3,}|`{3,}\w*|)$/;

/** Drops Markdown's emphasis around a value, and keeps the code spans inside it. */
function stripEmphasis(value: string): string {
  const text = value.replace(/^(?:[\s*_]|`(?=\s))+/, '').replace(/(?<![\s*_])[\s*_]+$/, '');
  const span = /^`([^`]*)`$/.exec(text)?.[1];
  const hasUnpairedBacktick = text.split('`').length % 2 === 0;
  return span ?? (hasUnpairedBacktick ? text.replace(/`$/, '') : text);
}

function readField(line: string): Field | null {
  const [, key, value = ''] = FIELD.exec(line.trim()) ?? [];
  return key
    ? {
        key,
        value: stripEmphasis(value),
        raw: value
          .replace(/^[*_]*\s+/, '')
          .trim()
          .replace(/^`([^`]*)`$/, '$1'),
      }
    : null;
}

/** The signal in `field`. Null if the field only shows the format: a placeholder, or a list of choices. */
function parseSignalField(field: Field | null): { signal: ExitSignal['signal']; rest: string } | null {
  if (field?.key !== 'EXIT_SIGNAL' || ALTERNATIVE.test(field.value)) return null;
  const [, word, rest = ''] = SIGNAL.exec(field.value.replace(/^`/, '')) ?? [];
  const signal = SIGNALS.find((candidate) => candidate === word);
  return signal && !PLACEHOLDER.test(rest) ? { signal, rest: stripEmphasis(rest) } : null;
}

/** The line range of the block around `signalIndex`: its fields, and the rules or fences that enclose them. */
function findBlockRange(lines: string[], signalIndex: number): [start: number, end: number] {
  const findEdge = (step: number): number => {
    let edge = signalIndex;
    for (let index = signalIndex + step; lines[index] !== undefined; index += step) {
      const line = lines[index]?.trim() ?? '';
      const field = readField(line);
      if (field ? field.key === 'EXIT_SIGNAL' : !BORDER.test(line)) break;
      if (line) edge = index;
    }
    return edge;
  };
  const [start, end] = [findEdge(-1), findEdge(1) + 1];
  // A fence just above may close the agent's own code rather than open the block.
  const isFence = (line = ''): boolean => line.trim().startsWith('```');
  const closesCode = isFence(lines[start]) && lines.slice(0, start).filter(isFence).length % 2 === 1;
  return [closesCode ? start + 1 : start, end];
}

/** Reads the last `EXIT_SIGNAL` block of an agent's final message. */
export function readSignal(finalMessage: string): ExitSignal {
  const lines = finalMessage.trim().split(/\r?\n/);
  const fields = lines.map(readField);
  const lastField = fields.at(-1);
  const hasSignal = fields.some((field) => field?.key === 'EXIT_SIGNAL');
  // A final `STUCK: reason` line is accepted without the `EXIT_SIGNAL` key.
  if (!hasSignal && lastField?.key === 'STUCK' && !EMPTY_VALUE.test(lastField.value)) {
    fields[fields.length - 1] = { key: 'EXIT_SIGNAL', value: `STUCK: ${lastField.value}` };
  }
  const signalIndex = fields.findLastIndex(parseSignalField);
  const parsed = parseSignalField(fields[signalIndex] ?? null);
  if (!parsed)
    return {
      signal: null,
      stuckReason: null,
      expectedRed: null,
      alreadyDone: null,
      reason: null,
      correction: null,
      finalMessage: finalMessage.trim(),
    };

  const [start, end] = findBlockRange(lines, signalIndex);
  const findField = (...keys: string[]): Field | null | undefined =>
    fields
      .slice(start, end)
      .findLast(
        (field) =>
          field && keys.includes(field.key) && !PLACEHOLDER.test(field.value) && !EMPTY_VALUE.test(field.value),
      );
  const findValue = (...keys: string[]): string | null => findField(...keys)?.value ?? null;
  const proposed = findField('CHECK_INSTEAD')?.raw;
  return {
    signal: parsed.signal,
    stuckReason:
      parsed.signal === 'STUCK' ? parsed.rest || (findValue('STUCK', 'REASON') ?? 'No reason was given.') : null,
    expectedRed: findValue('EXPECTED_RED'),
    alreadyDone: findValue('ALREADY_DONE'),
    reason: parsed.signal === 'STUCK' ? null : findValue('REASON'),
    correction: proposed ? { why: findValue('CHECK_WRONG') ?? 'No reason was given.', proposed } : null,
    finalMessage: lines
      .toSpliced(start, end - start)
      .join('\n')
      .trim(),
  };
}

/** Lists the values of a field that may be repeated, anywhere in an agent's final message. */
export function listFieldValues(finalMessage: string, key: 'ATTACH' | 'RESOLVED'): string[] {
  return finalMessage.split(/\r?\n/).flatMap((line) => {
    const field = readField(line);
    return field?.key === key && !PLACEHOLDER.test(field.value) && !EMPTY_VALUE.test(field.value)
      ? (field.raw ?? [])
      : [];
  });
}
