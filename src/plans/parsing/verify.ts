import { decodeXML } from 'entities';
import type { CompoundList } from 'unbash';
import type { CommandContext } from '../../shell/normalize/expectations';
import { toVerifyCommand, type VerifyCommand } from '../../shell/normalize/script';
import { parseLines } from '../../shell/syntax';
import { MAX_COMMAND_LENGTH } from '../model/limits';
import { dedent, findShellFences, stripFences } from './markdown';
import { extractElements } from './markup';
import { isFailureExpected, isProse, isServerCommand, usesKnownPrograms } from './prose';

/** Strips the backticks or the `$ ` prompt from each line. */
function unwrapCommandLines(text: string): string {
  const lines = dedent(text).split('\n');
  const wrapped = /^(?:[-*] )?`([^`]+)`$|^\$ (.+)$/;
  if (!lines.every((line) => !line.trim() || wrapped.test(line.trim()))) return lines.join('\n');
  return lines.map((line) => line.trim().replace(wrapped, '$1$2')).join('\n');
}

/** Returns null unless all of `script` is shell. */
function parseScript(script: string): CompoundList[] | null {
  const lines = script.length > MAX_COMMAND_LENGTH ? null : parseLines(script);
  return lines?.length && !lines.some(isProse) ? lines : null;
}

/** Reads one line or script that its author marked as a command. Null if it is prose after all. */
export function readCommand(text: string, context?: CommandContext): VerifyCommand | null {
  const script = unwrapCommandLines(text);
  return parseScript(script) && toVerifyCommand(script, context);
}

/**
 * Unmarked text is a command only if all of it is shell. It is cut at the first server command, because the rest needs
 * that server.
 */
function readUnmarkedCommand(text: string, context?: CommandContext): VerifyCommand | null {
  const script = unwrapCommandLines(text);
  const lines = parseScript(script);
  if (!lines) return null;
  const serverIndex = lines.findIndex(isServerCommand);
  if (serverIndex >= 0) return readUnmarkedCommand(script.slice(0, lines[serverIndex]?.pos), context);
  const comments = script.match(/(?:^|\s)#.*/g) ?? [];
  if (!lines.every(usesKnownPrograms) || comments.some(isFailureExpected)) return null;
  return toVerifyCommand(script, context);
}

function splitFences(text: string): { scripts: string[]; rest: string } {
  const lines = dedent(text).split('\n');
  const scripts = findShellFences(lines).map(({ open, close }) => ['', ...lines.slice(open + 1, close)].join('\n'));
  return { scripts, rest: stripFences(lines).join('\n').trim() };
}

/** Reads the commands that are on their own lines among sentences. */
function readCommandsAmongProse(text: string): VerifyCommand | null {
  const lines = text.split('\n').map((line) => line.trim());
  if (lines.some((line) => /\\$|<<|^(if|for|while|case) /.test(line))) return null;
  const commands = new Set(lines.filter((line) => readUnmarkedCommand(line)));
  const unclosedQuote = lines.some((line) => /\s-[ce] ["'][^"']*$/.test(line));
  if (unclosedQuote || lines.some((line) => !commands.has(line) && isFailureExpected(line))) return null;
  const script = lines.filter((line) => commands.has(line)).map(unwrapCommandLines);
  return readCommand(script.join('\n'));
}

function readAutomated(text: string, context: CommandContext): (VerifyCommand | null)[] {
  if (text.trimStart().startsWith('MISSING')) return [];
  const { scripts, rest } = splitFences(text);
  const whole = /^\s*(```|~~~)/.test(text) ? null : readCommand(text, context);
  if (whole) return [whole];
  return scripts.length
    ? scripts.map((script) => readCommand(script, { ...context, annotation: rest }))
    : [readCommandsAmongProse(rest)];
}

function decodeElementText(text: string): string {
  const trimmed = text.trim();
  const isData = trimmed.startsWith('<![CDATA[') && trimmed.endsWith(']]>');
  return isData ? trimmed.slice('<![CDATA['.length, -']]>'.length) : decodeXML(text);
}

/**
 * Reads the commands in the body of a `<verify>` or `<verification>`: every `<automated>`, or else a bare command.
 * `taskText` is used to infer what a search is expected to find.
 */
export function readVerify(text: string, taskText = ''): VerifyCommand[] {
  const task = text ? taskText.replace(text, '') : '';
  const parts = extractElements(text, ['automated', 'human-check', 'manual'], { anywhere: true });
  const bare = decodeElementText(text);
  const { scripts, rest } = splitFences(bare);
  const findTrailingAnnotation = (body: string): string =>
    /^<\/automated>\s*([^<\n]*)/.exec(text.slice(text.indexOf(`${body}</`) + body.length))?.[1] ?? '';
  const commands = parts.length
    ? parts
        .filter(({ tag }) => tag === 'automated')
        .flatMap(({ body }) =>
          readAutomated(decodeElementText(body), { task, annotation: findTrailingAnnotation(body) }),
        )
    : (rest ? [bare] : scripts).map((script) => readUnmarkedCommand(script, { task }));
  return commands.filter((command) => command !== null);
}
