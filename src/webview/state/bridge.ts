// The page's only interface to the host. The editor's API is not exposed outside this file.
import { type FromHost, fromHostSchema, type Intent } from '../protocol/messages';

interface EditorApi {
  postMessage(message: unknown): void;
  getState(): Record<string, unknown> | undefined;
  setState(state: Record<string, unknown>): void;
}
declare function acquireVsCodeApi(): EditorApi;

/** A message from the host, or the page's own report that an intent has failed. */
type PageMessage = FromHost | { type: 'failure'; message: string };

const editor = acquireVsCodeApi();
const listeners = new Set<(message: PageMessage) => void>();
let lastId = 0;

window.addEventListener('message', ({ origin, data }) => {
  const message = origin === window.origin && fromHostSchema.safeParse(data).data;
  if (message) notifyListeners(message);
});

function notifyListeners(message: PageMessage): void {
  for (const listener of [...listeners]) listener(message);
}

/** Returns a function that unsubscribes. */
export function subscribeToMessages(listener: (message: PageMessage) => void): () => void {
  listeners.add(listener);
  return () => void listeners.delete(listener);
}

/** Resolves to the error message, or to null on success. */
export function requestIntent(intent: Intent): Promise<string | null> {
  const id = ++lastId;
  return new Promise((resolve) => {
    const unsubscribe = subscribeToMessages((message) => {
      if (message.type !== 'reply' || message.id !== id) return;
      unsubscribe();
      resolve(message.error);
    });
    editor.postMessage({ id, intent });
  });
}

/** Like `requestIntent`, but a failure is shown at the top of the page. */
export function sendIntent(intent: Intent): void {
  void requestIntent(intent).then((message) => message === null || notifyListeners({ type: 'failure', message }));
}

/** Saved state survives the page being unloaded by a hidden tab or a window reload. */
export function saveState(key: string, value: unknown): void {
  editor.setState({ ...editor.getState(), [key]: value });
}

export function readState(key: string): unknown {
  return editor.getState()?.[key];
}
