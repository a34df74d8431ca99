// HTML is rendered as text, except that comments are hidden. A comment inside code, or an unterminated one, is still
// shown.
import type MarkdownIt from 'markdown-it';

const COMMENT_PATTERN = /^<!--(?:(?!<!--)[^])*?-->/;

function getCommentLength(text: string, start: number): number {
  return text.startsWith('<!--', start) ? (COMMENT_PATTERN.exec(text.slice(start))?.[0].length ?? 0) : 0;
}

export function hideComments(parser: InstanceType<typeof MarkdownIt>): void {
  parser.block.ruler.before(
    'paragraph',
    'comment',
    (state, firstLine, endLine, silent) => {
      const start = (state.bMarks[firstLine] ?? 0) + (state.tShift[firstLine] ?? 0);
      const end = start + getCommentLength(state.src, start);
      if (end === start) return false;
      let lastLine = firstLine;
      while (lastLine < endLine && (state.eMarks[lastLine] ?? end) < end) lastLine++;
      if (lastLine === endLine || state.src.slice(end, state.eMarks[lastLine]).trim()) return false;
      if (!silent) state.line = lastLine + 1;
      return true;
    },
    { alt: ['paragraph', 'blockquote'] },
  );
  parser.inline.ruler.push('comment', (state) => {
    const length = getCommentLength(state.src, state.pos);
    if (!length || state.pos + length > state.posMax) return false;
    state.pos += length;
    return true;
  });
}
