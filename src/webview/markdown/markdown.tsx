import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { JumpLink } from '../components/links';
import type { DocumentView } from '../protocol/views';
import { parseMarkdown } from './parse';
import { getHeadingId, renderTokens } from './render-tokens';

/** A Markdown fragment. `level` is the HTML level of its highest headings. */
export function Markdown({ text, level = 3 }: { text: string; level?: number }): VNode {
  return useMemo(() => {
    const { tokens, headings } = parseMarkdown(text);
    return <div class="markdown">{renderTokens(tokens, { headings, level })}</div>;
  }, [text, level]);
}

/** A whole document under a heading of level 2, with a table of contents beside it if there is space. */
export function DocumentBody({ document }: { document: DocumentView }): VNode {
  const { path, body, openable } = document;
  return useMemo(() => {
    const { tokens, headings } = parseMarkdown(body, true);
    const topLevelHeadings = headings.filter(({ depth, text }) => depth === 0 && text);
    return (
      <div class="document">
        <div class="markdown">{renderTokens(tokens, { headings, level: 3, document: { path, openable } })}</div>
        {topLevelHeadings.length > 3 && (
          <nav class="contents" aria-label={`Contents of ${path}`}>
            {topLevelHeadings.map(({ line, text }) => (
              <JumpLink to={getHeadingId(path, line)}>{text}</JumpLink>
            ))}
          </nav>
        )}
      </div>
    );
  }, [path, body, openable.join('\n')]);
}
