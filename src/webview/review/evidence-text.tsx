import type { VNode } from 'preact';
import { FileLink } from '../components/links';
import { Reason } from '../components/text';
import { parseFileReference } from '../protocol/file-reference';

/** A relative path with a line, such as `src/cart.ts:12` or `cart.py:3-9`, with any backticks around it. */
const LINE_REFERENCE = /(?<![^\s(])`?((?:[\w.@-]+\/)*[\w.-]+\.[a-z]\w*:\d+(?:-\d+)?)`?(?=[\s,;:.)]|$)/i;

/** A verifier's text, in which each reference to a line opens that line. */
export function EvidenceText({ text }: { text: string }): VNode {
  const renderPart = (part: string, index: number): VNode => {
    const reference = index % 2 ? parseFileReference(part) : null;
    return reference ? <FileLink {...reference}>{part}</FileLink> : <Reason text={part} />;
  };
  return <>{text.split(LINE_REFERENCE).map(renderPart)}</>;
}
