import type { VNode } from 'preact';

const INVISIBLE_CHARACTERS = /(?![\n\t])[\p{Cc}\p{Cf}]/gu;

/** A command that the user is asked to allow, in full, with invisible and bidirectional control characters escaped. */
export function Command({ command }: { command: string }): VNode {
  const escaped = command.replace(
    INVISIBLE_CHARACTERS,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
  return <pre class="command">{escaped}</pre>;
}

/** A message from the runner: plain text, with commands between backticks. */
export function Reason({ text }: { text: string }): VNode {
  return (
    <>{text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? <code class="code-span">{part}</code> : part))}</>
  );
}
