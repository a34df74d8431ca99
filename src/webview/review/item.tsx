// One review item: its evidence, and the answer controls.
import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { Attachments } from '../components/attachments';
import { Button } from '../components/button';
import { Alert, Callout, Warnings } from '../components/callout';
import { Scroller } from '../components/layout';
import { Reason } from '../components/text';
import { Patch } from '../gate/diff';
import { Markdown } from '../markdown/markdown';
import { MAX_NOTE_LENGTH } from '../protocol/messages';
import type { ReviewItemView, ReviewView } from '../protocol/review';
import type { GateDetails } from '../protocol/views';
import { usePersistedState, useRequest } from '../state/hooks';
import { getItemStyle, ITEM_KIND_STYLES } from './item-styles';

interface ItemProps {
  item: ReviewItemView;
  patches: ReviewView['patches'];
  /** `onNext` moves to the next open item, and `onBack` returns the focus to the list. */
  onNext: () => void;
  onBack: () => void;
}

export function Item({ item, patches, onNext, onBack }: ItemProps): VNode {
  const { id, owner, returned, worktreeRunId } = item;
  return (
    <article class="item" aria-labelledby="item-title">
      <Answer item={item} onNext={onNext} onBack={onBack} />
      <Scroller class="item-body">
        <div class="context">
          <span>{ITEM_KIND_STYLES[item.kind][0]}</span>
          <Button variant="link" onPress={{ type: 'show', what: 'run', runId: owner.runId }}>
            {`${owner.label}: ${owner.title}`}
          </Button>
          {worktreeRunId && (
            <Button variant="link" onPress={{ type: 'show', what: 'worktree', runId: worktreeRunId }}>
              Not merged yet: open its worktree
            </Button>
          )}
        </div>
        <h3 id="item-title">
          <Reason text={item.title} />
        </h3>
        <ItemStatus item={item} />
        {returned?.isRepaired && <Changes title="The repair" item={id} patch={patches?.repair} repair />}
        {item.reason && (
          <p class="reason">
            <Reason text={item.reason} />
          </p>
        )}
        <Warnings texts={item.findings} />
        {item.sections.map(({ title, body }) => (
          <>
            <h4>{title || 'Details'}</h4>
            <Markdown text={body} level={5} />
          </>
        ))}
        <Attachments attachments={patches?.attachments ?? []} />
        {item.hasChanges && <Changes title="The changes" item={id} patch={patches?.work} />}
      </Scroller>
    </article>
  );
}

function ItemStatus({ item }: { item: ReviewItemView }): VNode | null {
  const { state, note, returned } = item;
  const { label, icon, tone } = getItemStyle(item);
  if (state === 'open' && !returned) return null;
  const outcome = state === 'open' && returned?.outcome.replace(/^Repaired\. ?/, '');
  return (
    <Callout tone={tone} icon={icon} title={label}>
      {note && <div>You said: {note}</div>}
      {outcome && <Reason text={outcome} />}
      {state === 'issue' && <div class="muted">An agent repairs it on top of the newest work. Then it comes back.</div>}
    </Callout>
  );
}

interface ChangesProps {
  title: string;
  item: string;
  /** Undefined while it is being read. */
  patch: GateDetails['patch'] | undefined;
  repair?: boolean;
}

function Changes({ title, item, patch, repair }: ChangesProps): VNode {
  return (
    <>
      <div class="section-head">
        <h4>{title}</h4>
        <Button
          variant="quiet"
          icon="diff-multiple"
          shortcut={repair ? 'r' : 'd'}
          onPress={{ type: 'item-changes', item, repair }}
        >
          {repair ? 'Open Repair' : 'Open in Diff Editor'}
        </Button>
      </div>
      {patch && <Patch text={patch.text} />}
      {patch?.isTruncated && <p class="muted">Not all of it is shown here. Open the diff editor for the rest.</p>}
    </>
  );
}

function Answer({ item, onNext, onBack }: Omit<ItemProps, 'patches'>): VNode {
  const request = useRequest();
  const [draft, setDraft] = usePersistedState<string>(`issue:${item.id}`, '');
  const [isWriting, setWriting] = useState(draft !== '');
  const [focusRequestCount, setFocusRequestCount] = useState(0);
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => void (focusRequestCount && field.current?.focus()), [focusRequestCount]);

  const sendAnswer = async (answer: 'passed' | 'skipped' | 'issue'): Promise<void> => {
    const note = answer === 'issue' ? draft.trim() : '';
    if (answer === 'issue' && !note) return request.setError('Say what is wrong: the repair has only your note.');
    if (!(await request.send({ type: 'answer', item: item.id, answer, note }))) return;
    setDraft('');
    setWriting(false);
    onNext();
  };
  const openNoteField = (): void => {
    setWriting(true);
    setFocusRequestCount(focusRequestCount + 1);
  };
  const cancelNote = (): void => {
    setWriting(false);
    request.setError(null);
    onBack();
  };
  const handleKeyDown = (event: KeyboardEvent): void => {
    if (event.key === 'Escape') cancelNote();
    if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    void sendAnswer('issue');
  };
  const renderAnswerButton = (answer: 'passed' | 'skipped', title: string, icon: string): VNode => (
    <Button
      variant={answer === 'passed' && item.state === 'open' ? 'primary' : 'secondary'}
      icon={icon}
      shortcut={answer[0]}
      unavailable={request.busy || item.state === answer}
      onPress={() => void sendAnswer(answer)}
    >
      {title}
    </Button>
  );

  return (
    <div class="item-answer" aria-busy={request.busy}>
      <Alert error={request.error} />
      {isWriting ? (
        <div class="inline-answer">
          <textarea
            ref={field}
            rows={1}
            maxLength={MAX_NOTE_LENGTH}
            aria-label="What is wrong"
            placeholder="What is wrong? Enter sends it to an agent"
            value={draft}
            onInput={(event) => setDraft(event.currentTarget.value)}
            onKeyDown={handleKeyDown}
          />
          <Button variant="primary" icon="tools" unavailable={request.busy} onPress={() => void sendAnswer('issue')}>
            Send for Repair
          </Button>
          <Button onPress={cancelNote}>Cancel</Button>
        </div>
      ) : (
        <div class="toolbar">
          {renderAnswerButton('passed', 'Pass', 'check')}
          <Button icon="report" shortcut="i" unavailable={request.busy} onPress={openNoteField}>
            Report Issue
          </Button>
          {item.kind !== 'held' && renderAnswerButton('skipped', 'Skip', 'debug-step-over')}
          <span class="muted passing">{ITEM_KIND_STYLES[item.kind][2]}</span>
        </div>
      )}
    </div>
  );
}
