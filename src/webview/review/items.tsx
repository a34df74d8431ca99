// The review items: a list, with the selected item beside it.
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useRef } from 'preact/hooks';
import { Section } from '../components/layout';
import { Icon } from '../components/status';
import type { ReviewItemView, ReviewView } from '../protocol/review';
import { readState, saveState, sendIntent } from '../state/bridge';
import { usePersistedState } from '../state/hooks';
import { Item } from './item';
import { getItemStyle } from './item-styles';

const KEY_OFFSETS: Record<string, number> = { j: 1, k: -1 };
const LIST_KEY_OFFSETS: Record<string, number> = { ArrowDown: 1, ArrowUp: -1, End: Infinity, Home: -Infinity };

const isOpen = ({ state }: ReviewItemView): boolean => state === 'open';
const isBareKey = ({ target, ctrlKey, metaKey, altKey }: KeyboardEvent): boolean =>
  !ctrlKey && !metaKey && !altKey && !(target instanceof HTMLTextAreaElement);

export function Items({ view: { items, patches } }: { view: ReviewView }): VNode {
  const [selectedId, selectItem] = usePersistedState<string>('item', '');
  const item = items.find(({ id }) => id === selectedId) ?? items.find(isOpen) ?? items[0]!;
  const index = items.indexOf(item);
  const containerRef = useRef<HTMLDivElement>(null);
  const list = useRef<HTMLUListElement>(null);

  useLayoutEffect(() => {
    // Pin the selection, so that it does not change when items are inserted before it.
    selectItem(item.id);
    sendIntent({ type: 'select-item', item: item.id });
    revealInList(list.current!, list.current!.children[index] as HTMLElement);
  }, [item.id]);

  const focusList = (): void => list.current?.focus({ preventScroll: true });
  useLayoutEffect(() => {
    // The page is unloaded while a diff editor covers it, and must regain the focus for its shortcuts to apply.
    if (readState('hasItemFocus')) focusList();
    const saveFocus = ({ target }: Event): void =>
      saveState('hasItemFocus', containerRef.current!.contains(target as Node));
    const controller = new AbortController();
    for (const type of ['focusin', 'pointerdown'])
      document.addEventListener(type, saveFocus, { signal: controller.signal });
    return () => controller.abort();
  }, []);
  const handleKeyDown = (event: KeyboardEvent): void => {
    if (!isBareKey(event)) return;
    const letter = event.key.toLowerCase();
    const step = KEY_OFFSETS[letter] ?? (event.target === list.current ? LIST_KEY_OFFSETS[event.key] : undefined);
    const isInside = containerRef.current!.contains(document.activeElement);
    if (step !== undefined) {
      if (isInside) selectItem(items[Math.max(0, Math.min(items.length - 1, index + step))]!.id);
      containerRef.current!.scrollIntoView({ block: 'nearest' });
      focusList();
    } else {
      // A shortcut applies only while the focus is inside this section, and key repeats are ignored.
      const button = /^[a-z]$/.test(letter) && containerRef.current!.querySelector(`[aria-keyshortcuts="${letter}"]`);
      if (!isInside || event.repeat || !(button instanceof HTMLElement)) return;
      button.click();
    }
    event.preventDefault();
  };
  const handlerRef = useRef(handleKeyDown);
  handlerRef.current = handleKeyDown;
  useEffect(() => {
    const onKeyDown = (event: KeyboardEvent): void => handlerRef.current(event);
    document.addEventListener('keydown', onKeyDown);
    return () => document.removeEventListener('keydown', onKeyDown);
  }, []);

  const selectNextOpenItem = (): void => {
    const next = [...items.slice(index + 1), ...items.slice(0, index)].find(isOpen);
    if (next) selectItem(next.id);
    focusList();
  };
  const resolvedCount = items.filter(({ state }) => state === 'passed' || state === 'skipped').length;
  const progress = (
    <span class="muted">
      <span class="keys">
        <kbd>J</kbd> <kbd>K</kbd> to move ·{' '}
      </span>
      <span role="status">{`${resolvedCount} of ${items.length} answered`}</span>
    </span>
  );
  return (
    <Section title="To check" action={progress}>
      <div class="items" ref={containerRef}>
        <ul ref={list} role="listbox" tabIndex={0} aria-label="Things to check" aria-activedescendant={`item-${index}`}>
          {items.map((candidate, rowIndex) => (
            <Row
              key={candidate.id}
              id={`item-${rowIndex}`}
              item={candidate}
              isSelected={candidate === item}
              selectItem={selectItem}
            />
          ))}
        </ul>
        <Item
          key={item.id}
          item={item}
          patches={patches?.item === item.id ? patches : null}
          onNext={selectNextOpenItem}
          onBack={focusList}
        />
      </div>
    </Section>
  );
}

/** `scrollIntoView` would move the page too. */
function revealInList(list: HTMLElement, { offsetTop, offsetHeight }: HTMLElement): void {
  list.scrollTop = Math.min(offsetTop, Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight));
}

interface RowProps {
  id: string;
  item: ReviewItemView;
  isSelected: boolean;
  selectItem: (id: string) => void;
}

function Row({ id, item, isSelected, selectItem }: RowProps): VNode {
  const { label, icon, tone } = getItemStyle(item);
  return (
    <li id={id} role="option" class={item.state} aria-selected={isSelected} onClick={() => selectItem(item.id)}>
      <Icon name={icon} tone={tone} />
      <span class="item-title" title={item.title}>
        {item.title.replaceAll('`', '')}
      </span>
      <span class="muted">{`${item.owner.label} · ${label}`}</span>
    </li>
  );
}
