// Turns markdown-it's tokens into elements. No string is ever read as HTML, and no attribute is copied from the text.
import type { Token } from 'markdown-it';
import { type ComponentChildren, h, type VNode } from 'preact';
import { Scroller } from '../components/layout';
import { FileLink, isWebUrl, JumpLink, WebLink } from '../components/links';
import { Icon } from '../components/status';
import { parseFileReference } from '../protocol/file-reference';
import { CodeBlock } from './code';
import { findHeadingByFragment, type Heading } from './parse';

interface RenderOptions {
  headings: Heading[];
  /** The level of its outermost headings on the page. */
  level: number;
  /** Set for a whole document: its headings then become link targets, and the files that it names become links. */
  document?: { path: string; openable: string[] };
}

const CHECKBOX_PATTERN = /^\[([ xX])\] /;

export function getHeadingId(path: string, line: number): string {
  return `${encodeURIComponent(path)}:${line}`;
}

export function renderTokens(tokens: Token[], options: RenderOptions): ComponentChildren[] {
  const stack: { token: Token | null; children: ComponentChildren[] }[] = [{ token: null, children: [] }];
  tokens.forEach((token, index) => {
    if (token.nesting === 1) return void stack.push({ token, children: [] });
    const closed = token.nesting === -1 ? stack.pop() : undefined;
    const position = {
      inLink: stack.some((outer) => outer.token?.tag === 'a'),
      startsItem: tokens[index - 2]?.tag === 'li',
    };
    const rendered = closed?.token
      ? renderContainer(closed.token, closed.children, options)
      : renderLeaf(token, position, options);
    stack.at(-1)?.children.push(rendered);
  });
  return stack[0]?.children ?? [];
}

function renderContainer(token: Token, children: ComponentChildren[], options: RenderOptions): ComponentChildren {
  if (token.hidden) return children;
  switch (token.type) {
    case 'heading_open':
      return renderHeading(token.map?.[0] ?? 0, children, options);
    case 'link_open':
      return renderLink(String(token.attrGet('href')), children, options);
    case 'ordered_list_open':
      return <ol start={Number(token.attrGet('start') ?? 1)}>{children}</ol>;
    case 'table_open':
      return (
        <Scroller class="table">
          <table>{children}</table>
        </Scroller>
      );
    case 'th_open':
    case 'td_open': {
      const tag = children.flat().some(Boolean) ? token.tag : 'td';
      return h(tag, { class: /right|center/.exec(String(token.attrGet('style')))?.[0] }, children);
    }
    default:
      return h(token.tag, null, children);
  }
}

function renderLeaf(
  token: Token,
  position: { inLink: boolean; startsItem: boolean },
  options: RenderOptions,
): ComponentChildren {
  switch (token.type) {
    case 'inline':
      return renderInline(token.children ?? [], position.startsItem, options);
    case 'fence':
    case 'code_block':
      return <CodeBlock code={token.content.trimEnd()} language={token.info.trim().split(/\W/)[0] ?? ''} />;
    case 'code_inline':
      return linkToFile(position.inLink ? '' : token.content, <code>{token.content}</code>, options);
    case 'image':
      // Even the URL could exfiltrate data, so the image is never loaded.
      return <span class="muted">{`![${token.content}](${token.attrGet('src')})`}</span>;
    case 'softbreak':
    case 'hardbreak':
      // As on GitHub's issues: artifacts put one labelled field on each line.
      return <br />;
    case 'hr':
      return <hr />;
    default:
      return token.content;
  }
}

function renderInline(tokens: Token[], startsItem: boolean, options: RenderOptions): ComponentChildren {
  const rendered = renderTokens(tokens, options);
  const [first, ...rest] = rendered;
  if (!startsItem || typeof first !== 'string' || !CHECKBOX_PATTERN.test(first)) return rendered;
  const isChecked = first[1] !== ' ';
  const checkbox = (
    <span class="box" role="img" aria-label={isChecked ? 'Done' : 'Not done'}>
      <Icon name={isChecked ? 'pass-filled' : 'circle-large-outline'} tone={isChecked ? 'good' : 'idle'} />
    </span>
  );
  return [checkbox, first.replace(CHECKBOX_PATTERN, ''), ...rest];
}

function renderHeading(line: number, children: ComponentChildren, options: RenderOptions): ComponentChildren {
  const { headings, level, document } = options;
  const { depth = 0, text = '' } = headings.find((heading) => heading.line === line) ?? {};
  const target = document && { id: getHeadingId(document.path, line), tabIndex: -1 };
  return text && h(`h${Math.min(level + depth, 6)}`, { class: `depth-${Math.min(depth, 2)}`, ...target }, children);
}

function renderLink(href: string, children: ComponentChildren, options: RenderOptions): ComponentChildren {
  if (isWebUrl(href)) return <WebLink url={href}>{children}</WebLink>;
  const heading = href.startsWith('#') && findHeadingByFragment(href, options.headings);
  if (heading && options.document) {
    return <JumpLink to={getHeadingId(options.document.path, heading.line)}>{children}</JumpLink>;
  }
  return linkToFile(href, <>{children}</>, options);
}

function linkToFile(name: string, content: VNode, { document }: RenderOptions): VNode {
  const file = parseFileReference(name);
  return file && document?.openable.includes(file.path) ? <FileLink {...file}>{content}</FileLink> : content;
}
