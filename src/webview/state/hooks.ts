import { useEffect, useRef, useState } from 'preact/hooks';
import type { Intent } from '../protocol/messages';
import { readState, requestIntent, saveState } from './bridge';

/** State that survives a reload. A component whose `key` can change must be keyed by it too. */
export function usePersistedState<T extends string | boolean>(key: string, initial: T): [T, (value: T) => void] {
  const [value, setValue] = useState(() =>
    typeof readState(key) === typeof initial ? (readState(key) as T) : initial,
  );
  const updateValue = (next: T): void => {
    saveState(key, next);
    setValue(next);
  };
  return [value, updateValue];
}

export interface Request {
  busy: boolean;
  error: string | null;
  setError: (error: string | null) => void;
  /** Resolves to whether it succeeded. A call made while another is pending is dropped. */
  send: (intent: Intent) => Promise<boolean>;
}

/** For a form that shows its own progress and failure. */
export function useRequest(): Request {
  const [busy, setBusy] = useState(false);
  const [error, setError] = useState<string | null>(null);
  const isPending = useRef(false);
  const send = async (intent: Intent): Promise<boolean> => {
    if (isPending.current) return false;
    setBusy((isPending.current = true));
    setError(null);
    const failure = await requestIntent(intent);
    setBusy((isPending.current = false));
    setError(failure);
    return failure === null;
  };
  return { busy, error, setError, send };
}

/** The current time, updated every second. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return now;
}

/** Long enough that a click intended for one revision is not applied to the next. */
const CLICK_GUARD_MS = 1000;

/** False for `CLICK_GUARD_MS` after `identity` changes, which happens when the displayed gate is replaced. */
export function useSettled(identity: string): boolean {
  const [settled, setSettled] = useState(identity);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(identity), CLICK_GUARD_MS);
    return () => clearTimeout(timer);
  }, [identity]);
  return settled === identity;
}
