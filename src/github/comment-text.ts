import { redactText } from '../redaction/redactor';
import { computeDigest } from '../util/text';
import type { IssueComment } from './schemas';

/** GitHub's limit for a comment, and for the body of a pull request. */
const MAX_LENGTH = 65_536;
const TRUNCATION_NOTE = '*Shortened to fit on GitHub.*';
const MAX_KEPT_ENDING_LENGTH = 4000;

/** It must be a line of its own and the last, which a quoted copy is not. */
const MARKER = /(?:^|\n)<!-- ralph-worktrees:([0-9a-f]+) -->\s*$/;

export function isOurComment(comment: Pick<IssueComment, 'body'>): boolean {
  return MARKER.test(comment.body);
}

export function hasKey(comment: Pick<IssueComment, 'body'>, key: string): boolean {
  return MARKER.exec(comment.body)?.[1] === computeDigest(key);
}

/** The body as we post it, with the hidden marker by which we find it again. */
export function buildMarkedBody(key: string, body: string): string {
  const marker = `\n\n<!-- ralph-worktrees:${computeDigest(key)} -->`;
  return `${fitBody(body, MAX_LENGTH - marker.length)}${marker}`.trimStart();
}

/** Redacts `body`, normalizes it as GitHub will return it, and truncates it to `limit`. */
export function fitBody(body: string, limit = MAX_LENGTH): string {
  const text = redactText(body)
    .replace(/\r\n?/g, '\n')
    .replace(/(?![\n\t])[\p{Cc}\p{Cs}]/gu, '')
    .trim();
  const whole = `${text}${buildClosingMarkup(text)}`;
  if (whole.length <= limit) return whole;

  // Text after a `<details>` block, such as how to answer a gate, matters more than the end of that block.
  const afterDetails = /\n<\/details>((?:(?!<\/?details)[^])*)$/.exec(text.slice(-MAX_KEPT_ENDING_LENGTH))?.[1] ?? '';
  const ending = `\n\n${TRUNCATION_NOTE}${afterDetails}${buildClosingMarkup(afterDetails)}`;
  for (let availableLength = limit - ending.length; ;) {
    const start = cutAtLine(text, Math.max(availableLength, 0));
    const shortened = `${start}${buildClosingMarkup(start)}${ending}`;
    if (shortened.length <= limit || !start) return shortened;
    availableLength = start.length - Math.min(shortened.length - limit, Math.ceil(start.length / 2));
  }
}

function cutAtLine(text: string, length: number): string {
  const lineEnd = text.lastIndexOf('\n', length);
  const start = text.slice(0, lineEnd > length / 2 ? lineEnd : length);
  return start.replace(/\p{Cs}$/u, '').trimEnd();
}

/** Returns the markup that closes any code fence and `<details>` that `text` leaves open. */
function buildClosingMarkup(text: string): string {
  let fence: { indent: string; delimiter: string } | null = null;
  let openDetailsCount = 0;
  for (const line of text.split('\n')) {
    const [, indent = '', delimiter = '', info = ''] = /^( *)(`{3,}(?!.*`)|~{3,})(.*)/.exec(line) ?? [];
    if (fence) {
      if (delimiter.startsWith(fence.delimiter) && !info.trim() && indent.length < fence.indent.length + 4)
        fence = null;
    } else if (delimiter) {
      fence = { indent, delimiter };
    } else {
      for (const [, slash] of line.replace(/`[^`]*`/g, '').matchAll(/<(\/?)details[\s>]/gi)) {
        openDetailsCount = Math.max(0, openDetailsCount + (slash ? -1 : 1));
      }
    }
  }
  return (fence ? `\n${fence.indent}${fence.delimiter}` : '') + '\n\n</details>'.repeat(openDetailsCount);
}
