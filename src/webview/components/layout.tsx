import type { ComponentChildren, RenderableProps, VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { usePersistedState } from '../state/hooks';
import { Icon } from './status';

interface HeaderProps {
  /** Short facts above the title. Empty ones are left out. */
  context: ComponentChildren[];
  title: string;
  children?: ComponentChildren;
}

export function Header({ context, title, children }: HeaderProps): VNode {
  return (
    <header>
      <div class="context">{context.map((fact) => fact && <span>{fact}</span>)}</div>
      <h1>{title}</h1>
      {children}
    </header>
  );
}

type SectionProps = RenderableProps<{ title: string; action?: ComponentChildren }>;

export function Section({ title, action, children }: SectionProps): VNode {
  return (
    <section class="section">
      <div class="section-head">
        <h2>{title}</h2>
        {action}
      </div>
      {children}
    </section>
  );
}

type TwistieProps = RenderableProps<{ open: boolean; setOpen: (open: boolean) => void; id?: string }>;

export function Twistie({ open, setOpen, id, children }: TwistieProps): VNode {
  return (
    <button type="button" class="twistie" id={id} aria-expanded={open} onClick={() => setOpen(!open)}>
      <Icon name={open ? 'chevron-down' : 'chevron-right'} />
      {children}
    </button>
  );
}

interface FoldProps {
  /** The key under which its state is persisted. */
  name: string;
  startsOpen?: boolean;
  summary: ComponentChildren;
  children: ComponentChildren;
}

export function Fold({ name, startsOpen = false, summary, children }: FoldProps): VNode {
  const [open, setOpen] = usePersistedState(`open:${name}`, startsOpen);
  return (
    <div class="fold">
      <Twistie open={open} setOpen={setOpen}>
        {summary}
      </Twistie>
      {open && <div class="fold-body">{children}</div>}
    </div>
  );
}

interface ScrollerProps {
  class: string;
  /** Scrolls to the end as the content grows, unless the user has scrolled up. */
  followsEnd?: boolean;
  children: ComponentChildren;
}

/** A container that the keyboard can scroll, and that is a tab stop only while its content overflows. */
export function Scroller({ class: className, followsEnd = false, children }: ScrollerProps): VNode {
  const containerRef = useRef<HTMLDivElement>(null);
  const isAtEnd = useRef(true);
  const updateScrollState = (): void => {
    const element = containerRef.current;
    if (!element) return;
    if (element.scrollWidth > element.clientWidth || element.scrollHeight > element.clientHeight) element.tabIndex = 0;
    else element.removeAttribute('tabindex');
    if (followsEnd && isAtEnd.current) element.scrollTop = element.scrollHeight;
  };
  useLayoutEffect(() => {
    // A new observer fires once after layout, so a long document does not force one layout per container.
    const observer = new ResizeObserver(updateScrollState);
    observer.observe(containerRef.current!);
    return () => observer.disconnect();
  });
  const handleScroll = (): void => {
    const { scrollHeight, scrollTop, clientHeight } = containerRef.current!;
    isAtEnd.current = scrollHeight - scrollTop - clientHeight < 8;
  };
  return (
    <div ref={containerRef} class={`scroller ${className}`} onScroll={handleScroll}>
      {children}
    </div>
  );
}
