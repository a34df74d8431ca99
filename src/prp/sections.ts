import MarkdownIt, { type Token } from 'markdown-it';

/** A heading and its content. */
export interface Section {
  /** Without Markdown markup. */
  title: string;
  /** 1 to 6, and 0 for the document itself. */
  depth: number;
  /** Zero-based. */
  line: number;
  /** Its own content, up to the next heading of any depth. */
  tokens: Token[];
  children: Section[];
}

export function readSections(markdown: string): Section {
  const document: Section = { title: '', depth: 0, line: 0, tokens: [], children: [] };
  const tokens = new MarkdownIt().parse(markdown, {});
  let ancestors = [document];
  for (let index = 0; index < tokens.length; index++) {
    const token = tokens[index]!;
    // Only `#` headings count: a `---` rule straight under a paragraph would make that paragraph one.
    if (token.type !== 'heading_open' || token.level > 0 || !token.markup.startsWith('#')) {
      ancestors.at(-1)?.tokens.push(token);
      continue;
    }
    const depth = token.markup.length;
    const title = toPlainText(tokens[index + 1]);
    const section: Section = { title, depth, line: token.map?.[0] ?? 0, tokens: [], children: [] };
    ancestors = ancestors.filter((outer) => outer.depth < depth);
    ancestors.at(-1)?.children.push(section);
    ancestors.push(section);
    index += 2;
  }
  return document;
}

/** The section and all those under it, in reading order. */
export function flattenSections(section: Section): Section[] {
  return [section, ...section.children.flatMap(flattenSections)];
}

/** Each of the section's own tables, as rows of cells. */
export function extractTables({ tokens }: Section): Token[][][] {
  const tables: Token[][][] = [];
  tokens.forEach(({ type }, index) => {
    if (type === 'table_open') tables.push([]);
    if (type === 'tr_open') tables.at(-1)?.push([]);
    if (type === 'th_open' || type === 'td_open')
      tables
        .at(-1)
        ?.at(-1)
        ?.push(tokens[index + 1]!);
  });
  return tables;
}

export function toPlainText(inline: Token | undefined): string {
  // `__init__.py` is a name, not emphasis.
  const getTokenText = (part: Token): string =>
    part.type === 'softbreak' ? '\n' : part.markup.startsWith('_') ? part.markup : part.content;
  return (inline?.children ?? []).map(getTokenText).join('').trim();
}
