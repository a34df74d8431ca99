// Review threads in a repair's prompt, and the agent's reply to each. Used for pull requests and change requests.
import { formatCodeBlock, formatInlineCode } from '../prompts/markdown';
import { loadRunTemplates } from '../run-context/locations';
import { MAX_COMMENT_LENGTH } from '../runs/model/change-requests';
import type { Run } from '../runs/model/model';
import { toSingleLine } from '../util/format';

const MAX_REPLY_LENGTH = 1500;
const REPLY_LABEL = /^[-*\s]*REPLY (\d+)\**:\**/m;

interface Thread {
  /** Empty for a comment on the whole work. */
  location: string | null;
  excerpt: string;
  comments: { author: string; body: string }[];
}

function formatThread({ location, excerpt, comments }: Thread, index: number): string {
  const commentTexts = comments.map(({ author, body }) => `${author}:\n${body.slice(0, MAX_COMMENT_LENGTH)}`);
  const heading = location
    ? `At ${formatInlineCode(toSingleLine(location))}:\n\n${formatCodeBlock(excerpt, 'text')}`
    : 'A review:';
  return `### Thread ${index + 1}\n\n${heading}\n\n${formatCodeBlock(commentTexts.join('\n\n'), 'text')}`;
}

export function renderThreads(run: Run, threads: Thread[]): string {
  return loadRunTemplates(run).renderPart('repair-threads', threads.length, {
    THREADS: threads.map(formatThread).join('\n\n'),
  });
}

/** Returns one reply per thread. A thread without a `REPLY n:` of its own gets the rest of `finalMessage`. */
export function parseReplies(finalMessage: string, threadCount: number): string[] {
  const [commonText = '', ...parts] = finalMessage.split(REPLY_LABEL);
  return Array.from({ length: threadCount }, (_, index) => {
    const labelIndex = parts.findLastIndex((part, position) => position % 2 === 0 && Number(part) === index + 1);
    return toSingleLine(labelIndex < 0 ? commonText : (parts[labelIndex + 1] ?? ''), MAX_REPLY_LENGTH);
  });
}
