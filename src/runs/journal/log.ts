// A run's log: human-readable text, with a timestamp on each line.
import { stripVTControlCharacters } from 'node:util';
import { redactText } from '../../redaction/redactor';
import { layout } from './layout';
import { readLines } from './lines';

/** Distinguishes the output of agents and checks from the runner's own messages. */
const DETAIL_PREFIX = '    | ';

interface LogLine {
  at: string;
  text: string;
  detail: boolean;
}

export function formatLogLines(at: string, text: string, detail = false): string {
  // Agent output is printed to a terminal, which would interpret control characters.
  const lines = redactText(stripVTControlCharacters(text))
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .split('\n');
  return lines.map((line) => `${at} ${detail ? DETAIL_PREFIX : ''}${line}\n`).join('');
}

export function readLog(stateDirectory: string, runId: string, offset: number): { lines: LogLine[]; offset: number } {
  const chunk = readLines(layout.getLogPath(stateDirectory, runId), offset);
  const lines = chunk.lines.map((line) => {
    const text = line.slice(line.indexOf(' ') + 1);
    return { at: line.slice(0, line.indexOf(' ')), text, detail: text.startsWith(DETAIL_PREFIX) };
  });
  return { lines, offset: chunk.offset };
}
