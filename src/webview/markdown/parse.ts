import MarkdownIt, { type Token } from 'markdown-it';
import { isWebUrl } from '../components/links';
import { hideComments } from './comments';

export interface Heading {
  /** From 0. */
  line: number;
  /** Zero-based, and at most one deeper than the previous heading, whatever level the author used. */
  depth: number;
  text: string;
}

// Without `lheading`, a rule straight under a paragraph stays a rule, which is what agents mean by it.
const parser = new MarkdownIt({ html: false, linkify: true }).disable('lheading').use(hideComments);
// Otherwise `main.py` and `README.md` would be linked as domain names.
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
// A link that is refused here, such as a `command:` one, is shown as it was written.
parser.validateLink = (url) => isWebUrl(url) || !/^(?:[^/#?]*:|\/\/)/.test(url);

/** `dropsTitle` leaves out an opening `# Title`, for a page that has shown it already. */
export function parseMarkdown(text: string, dropsTitle = false): { tokens: Token[]; headings: Heading[] } {
  const allTokens = parser.parse(text, {});
  const tokens = dropsTitle && allTokens[0]?.tag === 'h1' ? allTokens.slice(3) : allTokens;
  let tagStack: string[] = [];
  const headings = tokens.flatMap(({ type, tag, map }, index) => {
    if (type !== 'heading_open') return [];
    tagStack = [...tagStack.filter((outerTag) => outerTag < tag), tag];
    const headingText = tokens[index + 1]?.children?.map(({ content }) => content).join('');
    return { line: map?.[0] ?? 0, depth: tagStack.length - 1, text: headingText ?? '' };
  });
  return { tokens, headings };
}

/** The heading that a fragment such as `#some-title` refers to, by GitHub's slug rule. */
export function findHeadingByFragment(fragment: string, headings: Heading[]): Heading | undefined {
  const normalizeText = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N} _-]/gu, '');
  const toSlug = (text: string): string => encodeURI(normalizeText(text).replaceAll(' ', '-'));
  return headings.find(({ text }) => `#${toSlug(text)}`.toLowerCase() === fragment.toLowerCase());
}
