import type { VNode } from 'preact';
import { Button } from '../components/button';
import { Alert } from '../components/callout';
import { MAX_NOTE_LENGTH } from '../protocol/messages';
import { readState } from '../state/bridge';
import { usePersistedState, useRequest } from '../state/hooks';

export function NoteForm(): VNode {
  const [draft, setDraft] = usePersistedState<string>('note', '');
  const request = useRequest();
  const isEmpty = !draft.trim();

  const sendNote = async (): Promise<void> => {
    if (isEmpty || !(await request.send({ type: 'note', text: draft }))) return;
    // Keep any text that was typed while the request was pending.
    const currentDraft = String(readState('note'));
    setDraft(currentDraft.startsWith(draft) ? currentDraft.slice(draft.length) : currentDraft);
  };
  const sendOnCtrlEnter = (event: KeyboardEvent): void => {
    if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    event.stopPropagation();
    void sendNote();
  };

  return (
    <>
      <div class="note-form">
        <textarea
          rows={1}
          maxLength={MAX_NOTE_LENGTH}
          aria-label="Note for the next iteration"
          aria-keyshortcuts="Control+Enter Meta+Enter"
          placeholder="Steer the next iteration with a note"
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
          onKeyDown={sendOnCtrlEnter}
        />
        <Button icon="send" unavailable={isEmpty || request.busy} onPress={() => void sendNote()}>
          Send Note
        </Button>
      </div>
      <Alert error={request.error} />
    </>
  );
}
