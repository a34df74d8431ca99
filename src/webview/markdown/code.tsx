import bash from 'highlight.js/lib/languages/bash';
import css from 'highlight.js/lib/languages/css';
import diff from 'highlight.js/lib/languages/diff';
import go from 'highlight.js/lib/languages/go';
import java from 'highlight.js/lib/languages/java';
import json from 'highlight.js/lib/languages/json';
import python from 'highlight.js/lib/languages/python';
import ruby from 'highlight.js/lib/languages/ruby';
import rust from 'highlight.js/lib/languages/rust';
import sql from 'highlight.js/lib/languages/sql';
import typescript from 'highlight.js/lib/languages/typescript';
import xml from 'highlight.js/lib/languages/xml';
import yaml from 'highlight.js/lib/languages/yaml';
import { createLowlight } from 'lowlight';
import type { ComponentChildren, VNode } from 'preact';
import { Scroller } from '../components/layout';

type HighlightNode = ReturnType<typeof lowlight.highlight>['children'][number];

/** Some grammars take quadratic time. */
const MAX_HIGHLIGHT_LENGTH = 10_000;

const lowlight = createLowlight({ bash, css, diff, go, java, json, python, ruby, rust, sql, typescript, xml, yaml });
lowlight.registerAlias({ typescript: ['javascript', 'js', 'jsx', 'mjs', 'cjs'], bash: ['shell'], xml: ['vue'] });

function renderNode(node: HighlightNode): ComponentChildren {
  if (node.type === 'text') return node.value;
  if (node.type !== 'element') return null;
  return <span class={[node.properties.className].flat().join(' ')}>{node.children.map(renderNode)}</span>;
}

export function CodeBlock({ code, language }: { code: string; language: string }): VNode {
  const canHighlight = code.length < MAX_HIGHLIGHT_LENGTH && lowlight.registered(language);
  return (
    <Scroller class={canHighlight ? 'code' : 'code drawing'}>
      <pre>{canHighlight ? lowlight.highlight(language, code).children.map(renderNode) : code}</pre>
    </Scroller>
  );
}
