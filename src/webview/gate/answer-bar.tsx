import type { VNode } from 'preact';
import { Button } from '../components/button';
import { Alert } from '../components/callout';
import { MAX_NOTE_LENGTH } from '../protocol/messages';
import type { GateDetails } from '../protocol/views';
import type { Request } from '../state/hooks';
import type { Option } from './options';

/** At these gates, a rejection without a note would give the next agent no guidance. */
const KINDS_REQUIRING_NOTE: readonly GateDetails['kind'][] = ['plan', 'checkpoint', 'pr'];

/** At these gates, a rejection drops the attempt and starts another agent. */
const RETRY_KINDS: readonly GateDetails['kind'][] = ['held', 'conflict'];

interface AnswerState {
  gate: GateDetails;
  option: Option | undefined;
  draft: string;
  setDraft: (draft: string) => void;
  request: Request;
  isSettled: boolean;
  /** The gate's run, if it is not the panel's run. */
  runId?: string;
}

/** Sends the answer, or shows a validation error and focuses the missing input within `scope`. */
async function submitGateAnswer(
  type: 'approve' | 'reject',
  answerState: AnswerState,
  scope: ParentNode,
): Promise<void> {
  const { gate, option, draft, setDraft, request, runId } = answerState;
  const chosen = type === 'approve' && option && `Chosen: ${formatOption(option)}`;
  const note = [chosen, draft.trim()].filter(Boolean).join('\n\n');
  const validationError = note ? null : validateEmptyNote(type, gate);
  if (validationError) {
    request.setError(validationError);
    scope.querySelector<HTMLElement>(type === 'approve' ? '.option input' : 'textarea')?.focus();
  } else if (await request.send({ type, revision: gate.revision, note, runId })) setDraft('');
}

export function AnswerButtons({
  answerState,
  getScope,
}: {
  answerState: AnswerState;
  getScope: () => ParentNode;
}): VNode {
  const unavailable = answerState.request.busy || !answerState.isSettled;
  const submitAnswer = (type: 'approve' | 'reject'): Promise<void> => submitGateAnswer(type, answerState, getScope());
  return (
    <>
      <Button variant="primary" icon="check" unavailable={unavailable} onPress={() => void submitAnswer('approve')}>
        {answerState.option ? 'Choose This Option' : 'Approve'}
      </Button>
      <Button icon="reply" unavailable={unavailable} onPress={() => void submitAnswer('reject')}>
        {RETRY_KINDS.includes(answerState.gate.kind) ? 'Let the Agent Retry' : 'Request Changes'}
      </Button>
    </>
  );
}

export function AnswerBar(props: AnswerState & { planPath: string | null }): VNode {
  const { gate, draft, setDraft, planPath, request } = props;
  return (
    <section class="answer-bar" aria-label="Your answer" aria-busy={request.busy}>
      <Alert error={request.error} />
      <textarea
        id="note"
        rows={1}
        maxLength={MAX_NOTE_LENGTH / 2}
        aria-label="Note for the agent"
        placeholder="A note for the agent: what should change, or what it should know"
        value={draft}
        onInput={(event) => setDraft(event.currentTarget.value)}
      />
      <div class="toolbar">
        <AnswerButtons answerState={props} getScope={() => document} />
        <span class="grow" />
        {gate.kind === 'plan' && gate.document && (
          <Button variant="quiet" icon="edit" onPress={{ type: 'open-file', path: gate.document.path }}>
            Edit Plan
          </Button>
        )}
        {planPath && (
          <Button variant="quiet" icon="go-to-file" onPress={{ type: 'open-plan', path: planPath }}>
            Open Plan
          </Button>
        )}
        {!(gate.kind === 'plan' && gate.document) && (
          <Button variant="quiet" icon="empty-window" onPress={{ type: 'show', what: 'worktree' }}>
            Open Worktree
          </Button>
        )}
        <Button variant="quiet" icon="debug-stop" onPress={{ type: 'control', control: 'stop' }}>
          Stop
        </Button>
      </div>
    </section>
  );
}

function formatOption({ id, name }: Option): string {
  return id && name && id !== name ? `${name} (${id})` : name || id;
}

function validateEmptyNote(type: 'approve' | 'reject', { kind, options }: GateDetails): string | null {
  if (type === 'approve') return options.length ? 'Choose an option, or write your own decision in the note.' : null;
  return KINDS_REQUIRING_NOTE.includes(kind) ? 'Write in the note what should change.' : null;
}
