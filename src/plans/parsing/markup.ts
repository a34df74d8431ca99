// Plans resemble XML, but their bodies contain raw `<`, `&` and code. So elements are extracted as text, and only their
// opening tags are passed to the XML parser.
import { XMLParser } from 'fast-xml-parser';

export interface Element {
  tag: string;
  opening: string;
  body: string;
}

interface Tag {
  name: string;
  closing: boolean;
  start: number;
  end: number;
}

/** Masks tags between backticks, preserving the length of `text`. */
export function hideQuotedTags(text: string): string {
  return text.replace(/`[^`\n]*`/g, (span) => (span.includes('<') ? span.replaceAll('<', '_') : span));
}

/** Whether the tag at `start` is first on its line, or directly follows another tag. */
function isStructuralPosition(text: string, start: number): boolean {
  let before = start - 1;
  while (text[before] === ' ' || text[before] === '\t') before--;
  return before < 0 || text[before] === '\n' || text[before] === '>';
}

function findTags(text: string, names: readonly string[], anywhere: boolean): Tag[] {
  const pattern = new RegExp(`<(/?)(${names.join('|')})(?:\\s[^<>]{0,500})?>`, 'gi');
  return [...hideQuotedTags(text).matchAll(pattern)]
    .filter((match) => !match[0].endsWith('/>') && (match[1] || anywhere || isStructuralPosition(text, match.index)))
    .map(({ 0: whole, 1: slash, 2: name = '', index }) => ({
      name: name.toLowerCase(),
      closing: slash === '/',
      start: index,
      end: index + whole.length,
    }));
}

function matchClosingTags(tags: Tag[]): Map<Tag, Tag> {
  const closers = new Map<Tag, Tag>();
  const openTags = new Map(tags.map((tag) => [tag.name, [] as Tag[]]));
  for (const tag of tags) {
    const opener = tag.closing ? openTags.get(tag.name)?.pop() : void openTags.get(tag.name)?.push(tag);
    if (opener) closers.set(opener, tag);
  }
  return closers;
}

/** Extracts the outermost elements with these `names`. An unclosed element ends at the next matching tag. */
export function extractElements(text: string, names: readonly string[], { anywhere = false } = {}): Element[] {
  const tags = findTags(text, names, anywhere);
  const closers = matchClosingTags(tags);
  const elements: Element[] = [];
  let position = 0;
  for (const [index, tag] of tags.entries()) {
    if (tag.closing || tag.start < position) continue;
    position = (closers.get(tag) ?? tags[index + 1])?.start ?? text.length;
    elements.push({ tag: tag.name, opening: text.slice(tag.start, tag.end), body: text.slice(tag.end, position) });
  }
  return elements;
}

export function getElementBody(elements: Element[], tag: string): string {
  return elements.find((element) => element.tag === tag)?.body ?? '';
}

let parser: XMLParser | undefined;

export function readAttribute(openingTag: string, name: string): string | null {
  parser ??= new XMLParser({ ignoreAttributes: false, attributeNamePrefix: '', processEntities: false });
  const attributes = openingTag
    .replace(/^<[\w-]+|>$/g, '')
    .replace(/[“”]/g, '"')
    .replace(/("[^"]*"|'[^']*')|=([\w:.-]+)/g, (_, quoted?: string, bare?: string) => quoted ?? `="${bare}"`);
  try {
    const { tag } = parser.parse(`<tag${attributes}></tag>`) as { tag: Record<string, unknown> };
    const value = Object.entries(tag).find(([key]) => key.toLowerCase() === name)?.[1];
    if (typeof value === 'string') return value.trim() || null;
  } catch {
    // An unclosed quote. The regex fallback prevents a mistyped checkpoint from becoming an agent task.
  }
  return new RegExp(`\\s${name}=["']?([\\w:.-]+)`, 'i').exec(openingTag)?.[1] ?? null;
}
