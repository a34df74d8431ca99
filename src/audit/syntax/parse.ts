// The only module that uses tree-sitter. Neither the library nor a grammar is loaded before a file needs it.
// `@vscode/tree-sitter-wasm` has prebuilt WebAssembly grammars, so every language is parsed without native code.
import fs from 'node:fs';
import { createRequire } from 'node:module';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import { getPackagePath } from '../../util/package-root';
import type { Language } from './languages';
import { Node, type Source, type Span } from './tree';

/** These node types only wrap others, and only in some grammars, so they are replaced by their children. */
const WRAPPER =
  /^((parenthesized|await|non_null)_expression|await|parenthesized_statements|expression_(statement|list)|statement_list|argument|literal_element|command_name|modifiers)$/;

const getGrammarPath = (file: string): string => getPackagePath('dist', 'grammars', file);
const parsers = new Map<string, TreeSitter.Parser>();
let initialization: Promise<void> | undefined;

export async function loadGrammars(languages: (Language | undefined)[]): Promise<void> {
  for (const grammar of languages.map((language) => language?.grammar)) {
    if (!grammar || parsers.has(grammar)) continue;
    const library = createRequire(__filename)(getGrammarPath('tree-sitter.cjs')) as typeof TreeSitter;
    await (initialization ??= library.Parser.init());
    const loaded = await library.Language.load(fs.readFileSync(getGrammarPath(`tree-sitter-${grammar}.wasm`)));
    parsers.set(grammar, new library.Parser().setLanguage(loaded));
  }
}

function maskSpans(text: string, spans: Span[], delimiter: string): string {
  let result = '';
  for (const { start, end } of spans) {
    if (start < result.length || end - start < 2) continue;
    const inside = text.slice(start + 1, end - 1).replace(/[^\n]/g, ' ');
    result += text.slice(result.length, start) + delimiter + inside + delimiter;
  }
  return result + text.slice(result.length);
}

function copyTree(cursor: TreeSitter.TreeCursor, content: string, hasDocstrings: boolean): Node {
  const source: Source = { content, text: '', code: '', comments: [], nodes: [] };
  const { comments } = source;
  const root = new Node(source, undefined, 'file', null, 0, content.length);
  const open = [{ parent: root, inherited: null as string | null }];
  for (let more = cursor.gotoFirstChild(); more;) {
    let { parent, inherited } = open.at(-1)!;
    if (cursor.nodeIsNamed) {
      const { nodeType: type, startIndex: start, endIndex: end } = cursor;
      const field = inherited ?? cursor.currentFieldName;
      const isDocstring = hasDocstrings && type === 'string' && (parent === root || parent.role === 'block');
      const isComment = isDocstring || /comment$|^hash_bang/.test(type);
      if (isComment) comments.push({ start, end: end - Number(content[end - 1] === '\n') });
      else if (WRAPPER.test(type)) inherited = field;
      else [parent, inherited] = [new Node(source, parent, type, field, start, end), null];
      if (!isComment && cursor.gotoFirstChild() && open.push({ parent, inherited })) continue;
    }
    while (!(more = cursor.gotoNextSibling()) && cursor.gotoParent()) open.pop();
  }
  source.text = maskSpans(content, comments, ' ');
  source.code = maskSpans(source.text, root.findAll('string'), '"');
  return root;
}

/** Code with syntax errors gives a tree too. The language's grammar must have been loaded. */
export function parse(content: string, { grammar, prepare }: Language): Node {
  const tree = parsers.get(grammar)!.parse(prepare?.(content) ?? content)!;
  const cursor = tree.walk();
  try {
    return copyTree(cursor, content, grammar === 'python');
  } finally {
    cursor.delete();
    tree.delete();
  }
}
