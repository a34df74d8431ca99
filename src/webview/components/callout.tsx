import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import { Icon, type Tone } from './status';

type CalloutProps = RenderableProps<{ tone: Tone; icon: string; title?: string; action?: ComponentChildren }>;

export function Callout({ tone, icon, title, action, children }: CalloutProps): VNode {
  return (
    <div class={`callout ${tone}`}>
      <Icon name={icon} tone={tone} />
      <div class="callout-text">
        {title && <strong>{title}</strong>}
        {children}
      </div>
      {action}
    </div>
  );
}

export function Warnings({ texts }: { texts: string[] }): VNode {
  return (
    <>
      {texts.map((text) => (
        <Callout tone="warn" icon="warning" children={text} />
      ))}
    </>
  );
}

/** A form's request error. It is rendered even when empty, so that a screen reader announces the change. */
export function Alert({ error }: { error: string | null }): VNode {
  return <div role="alert">{error && <Callout tone="bad" icon="error" children={error} />}</div>;
}
