import type { RenderableProps, VNode } from 'preact';
import { sendIntent } from '../state/bridge';

type LinkProps = RenderableProps<{ href: string; title?: string; onFollow: () => void }>;

/** The page never navigates, and the click does not propagate to the editor's link handler. */
function Link({ href, title, onFollow, children }: LinkProps): VNode {
  const handleClick = (event: MouseEvent): void => {
    event.preventDefault();
    event.stopPropagation();
    onFollow();
  };
  return (
    <a href={href} title={title} onClick={handleClick}>
      {children}
    </a>
  );
}

export function isWebUrl(url: string): boolean {
  return /^https?:\/\//i.test(url) && URL.canParse(url);
}

/** A URL that is not HTTP(S) is rendered as text. */
export function WebLink({ url, children }: RenderableProps<{ url: string }>): VNode {
  if (!isWebUrl(url)) return <>{children}</>;
  return (
    <Link href={url} title={url} onFollow={() => sendIntent({ type: 'open-link', url })}>
      {children}
    </Link>
  );
}

export function FileLink({ path, line, children }: RenderableProps<{ path: string; line?: number }>): VNode {
  return (
    <Link href="#" title={`Open ${path}`} onFollow={() => sendIntent({ type: 'open-file', path, line })}>
      {children}
    </Link>
  );
}

/** Scrolls to `element` and moves the keyboard focus to it. */
export function focusAndReveal(element: HTMLElement | null): void {
  element?.scrollIntoView({ block: 'start' });
  element?.focus({ preventScroll: true });
}

export function JumpLink({ to, children }: RenderableProps<{ to: string }>): VNode {
  return (
    <Link href={`#${to}`} onFollow={() => focusAndReveal(document.getElementById(to))}>
      {children}
    </Link>
  );
}
