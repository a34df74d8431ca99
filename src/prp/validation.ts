// Converts a document's validation section to commands that can each run independently and unattended.

import type { CompoundList } from 'unbash';
import { isFailureExpected, isServerCommand } from '../plans/parsing/prose';
import { readCommand } from '../plans/parsing/verify';
import type { VerifyCommand } from '../shell/normalize/script';
import { applyShellState, SETS_OPTIONS, SETS_STATE } from '../shell/shell-state';
import { computeQuoting, listSimpleCommands, parseLines } from '../shell/syntax';
import { extractTables, type Section, toPlainText } from './sections';

export interface ValidationLevel {
  title: string;
  /** Empty for a level that must be checked manually. */
  commands: VerifyCommand[];
}

interface Statement {
  line: CompoundList;
  /** Without comments. */
  text: string;
  /** The comments above it and beside it. */
  comments: string;
  hasPlaceholder: boolean;
}

const VALIDATION_HEADING =
  /^(?:\d+\.\s*)?(?:validation|verification)(?: (?:commands|loops?|gates|steps|levels))?\s*(?:[(:]|$)/i;
const TASK_HEADING = /\b(?:task|step) \d/i;
const MANUAL_LEVEL = /(?<![a-z])(?:manual(?:ly)?|browser|visual)(?![a-z])/i;
/**
 * Code spans, optionally followed by an annotation. A procedure in prose may also quote code, which must not be run.
 */
const ONLY_CODE = /^(?:(?:`[^`]+`|``(?:[^`]|`(?!`))+``)(?:[\s,;.]|&&|and|then|<br ?\/?>)*)+(?:[(—–].*|- .*)?$/;
const SHELL_FENCE = /^(?:bash|sh|shell|zsh)\b/i;
/** `{runner}` or `<test-file>`, but not `${HOME}`, `{a,b}` or `<input`. */
const PLACEHOLDER = /(?<![$@^%])\{[a-z][\w /-]*\}|<[a-z][\w-]*>/i;
const NON_CHECK_COMMAND = /^(?:sleep \d+|\w+=\$!)$/;
const NEEDS_A_SERVER = /^(?:(?:curl|wget) .*(?:localhost|127\.0\.0\.1)|(?:kill|pkill|killall) )/;
/** `<your file>` and `make (twice)` are not shell, and must not prevent parsing the lines around them. */
const NON_SHELL_TEXT = /(?<!<)<[a-z][\w /-]*\b>|(?<=\w )\([\w ,.+-]+\)/gi;
const SEARCH = /^(?:git )?(?:grep|rg) /;

/** The levels of the document's validation section. One inside a task belongs to that task alone. */
export function readValidation(section: Section): ValidationLevel[] {
  if (TASK_HEADING.test(section.title) && section.depth > 1) return [];
  if (!VALIDATION_HEADING.test(section.title)) return section.children.flatMap(readValidation);
  const headingLevels = section.children.map((level) => ({ title: level.title, commands: collectCommands(level) }));
  const levels = [...readTableLevels(section), ...headingLevels];
  const directCommands = readSectionCommands(section);
  return directCommands.length > 0 || levels.length === 0
    ? [{ title: section.title, commands: directCommands }, ...levels]
    : levels;
}

/** The rows of a table whose second column is headed "Command or procedure". */
function readTableLevels(section: Section): ValidationLevel[] {
  return extractTables(section)
    .filter(([header]) => /^commands?\b/i.test(toPlainText(header?.[1])))
    .flatMap((rows) => rows.slice(1))
    .map(([gate, cell]) => {
      const title = toPlainText(gate);
      const isCommand = !MANUAL_LEVEL.test(title) && ONLY_CODE.test(cell?.content ?? '');
      const spans = isCommand ? (cell?.children ?? []) : [];
      const annotationIndex = spans.findIndex(({ type, content }) => type === 'text' && /[(—–]| - /.test(content));
      const script = spans
        .slice(0, annotationIndex < 0 ? undefined : annotationIndex)
        .filter(({ type }) => type === 'code_inline');
      return { title, commands: extractFenceCommands(script.map(({ content }) => content).join('\n')) };
    });
}

function collectCommands(level: Section): VerifyCommand[] {
  return MANUAL_LEVEL.test(level.title)
    ? []
    : [...readSectionCommands(level), ...level.children.flatMap(collectCommands)];
}

function readSectionCommands(section: Section): VerifyCommand[] {
  return section.tokens
    .filter((token) => token.type === 'fence' && SHELL_FENCE.test(token.info.trim()))
    .flatMap((fence) => extractFenceCommands(fence.content));
}

function extractFenceCommands(script: string): VerifyCommand[] {
  const commands: VerifyCommand[] = [];
  const stateStatements: string[] = [];
  for (const statement of readStatements(script.replace(/^\$ /gm, ''))) {
    if (SETS_OPTIONS.test(statement.text) || NON_CHECK_COMMAND.test(statement.text)) continue;
    if (SETS_STATE.test(statement.text)) {
      // The remaining commands would run in the wrong directory or environment.
      if (statement.hasPlaceholder) break;
      stateStatements.push(statement.text);
      continue;
    }
    if (statement.hasPlaceholder || needsManualCheck(statement)) continue;
    // The leading newline makes dedent count the first line's indentation, so the other lines keep theirs.
    const parsedCommand = readCommand(`\n${statement.text}`);
    if (parsedCommand)
      commands.push({ ...parsedCommand, command: applyShellState(stateStatements, parsedCommand.command) });
  }
  return commands;
}

/** Returns no statements if a quote or a block is unclosed: running its lines one by one would be unsafe. */
function readStatements(script: string): Statement[] {
  const sanitized = script.replace(NON_SHELL_TEXT, (match) => '_'.repeat(match.length));
  const lines: CompoundList[] = [];
  for (const line of parseLines(sanitized) ?? []) {
    const checked = script.slice(line.pos, line.end).includes('$?') && lines.pop();
    lines.push(checked ? { ...line, pos: checked.pos, commands: [...checked.commands, ...line.commands] } : line);
  }
  const quoting = computeQuoting(sanitized);
  const pickCharacters = (
    start: number,
    end: number | undefined,
    shouldKeep: (kind?: string) => boolean,
    filler = '',
  ): string =>
    script
      .slice(start, end)
      .replace(/[^]/g, (char, index: number) => (shouldKeep(quoting[start + index]) ? char : filler));
  const getLineEnd = (line: CompoundList | undefined): number => (line ? `${script}\n`.indexOf('\n', line.end) : 0);
  return lines.map((line, index) => ({
    line,
    text: pickCharacters(line.pos, lines[index + 1]?.pos, (kind) => kind !== 'comment').trim(),
    comments: pickCharacters(getLineEnd(lines[index - 1]), getLineEnd(line), (kind) => kind === 'comment'),
    hasPlaceholder: PLACEHOLDER.test(pickCharacters(line.pos, line.end, (kind) => kind === 'bare', '"')),
  }));
}

/** True for a server, a command that needs one, or a search that is expected to find nothing and so exits with 1. */
function needsManualCheck({ line, text, comments }: Statement): boolean {
  return (
    isServerCommand(line) ||
    line.commands.some(({ background }) => background) ||
    listSimpleCommands(line).some((words) => NEEDS_A_SERVER.test(words.join(' '))) ||
    (SEARCH.test(text) && isFailureExpected(comments))
  );
}
