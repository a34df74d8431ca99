import type { ComponentChildren, VNode } from 'preact';
import type { Intent } from '../protocol/messages';
import { sendIntent } from '../state/bridge';
import { Icon } from './status';

interface ButtonProps {
  /** A callback, or an intent to send to the host. */
  onPress: (() => void) | Intent;
  variant?: 'primary' | 'secondary' | 'quiet' | 'link';
  icon?: string;
  /** A fuller name, where several buttons have the same text. */
  label?: string;
  /** Disables the button but keeps its focus, which `disabled` would drop. */
  unavailable?: boolean;
  /** The key that activates it, if the panel listens for one. */
  shortcut?: string;
  children: ComponentChildren;
}

export function Button({
  onPress,
  variant = 'secondary',
  icon,
  label,
  unavailable,
  shortcut,
  children,
}: ButtonProps): VNode {
  const handleClick = ({ detail: clickCount }: MouseEvent): void => {
    // Ignore the second click of a double click, as another button may be at this position by then.
    if (unavailable || clickCount > 1) return;
    if (typeof onPress === 'function') onPress();
    else sendIntent(onPress);
  };
  return (
    <button
      type="button"
      class={variant}
      aria-label={label}
      title={label}
      aria-disabled={unavailable}
      aria-keyshortcuts={shortcut}
      onClick={handleClick}
    >
      {icon && <Icon name={icon} />}
      {children}
      {shortcut && <kbd aria-hidden="true">{shortcut}</kbd>}
    </button>
  );
}
