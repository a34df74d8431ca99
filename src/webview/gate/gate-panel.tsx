import type { VNode } from 'preact';
import { useEffect, useLayoutEffect } from 'preact/hooks';
import { Button } from '../components/button';
import { Callout } from '../components/callout';
import { Header } from '../components/layout';
import { JumpLink, WebLink } from '../components/links';
import { Badge } from '../components/status';
import { Reason } from '../components/text';
import { Time } from '../components/time';
import type { GateDetails, GateView } from '../protocol/views';
import { usePersistedState, useRequest, useSettled } from '../state/hooks';
import { AnswerBar } from './answer-bar';
import { Evidence } from './evidence';
import { Options } from './options';

const KINDS: Record<GateDetails['kind'], string> = {
  checkpoint: 'Checkpoint',
  held: 'Flagged work',
  permission: 'Permission',
  conflict: 'Merge conflict',
  verification: 'Phase verification',
  plan: 'Plan approval',
  pr: 'Pull request approval',
  check: 'Corrected check',
};

export function GatePanel({ view }: { view: GateView }): VNode {
  const { gate, issue } = view;
  const request = useRequest();
  const [choice, setChoice] = usePersistedState<string>('choice', '');
  const [draft, setDraft] = useDraft(gate?.questionKey ?? '');
  const identity = gate ? `${gate.openedAt} ${gate.revision}` : '';
  const isSettled = useSettled(identity);
  // Clear the error when the user edits the answer, or when this gate is answered and another opens.
  const isOpen = gate !== null;
  useLayoutEffect(() => void (isOpen && request.setError(null)), [draft, choice, isOpen]);
  const option = gate?.options.find((_, index) => choice === `${gate.revision} ${index}`);
  const subject = (
    <Button variant="link" label={`Show run ${view.label}`} onPress={{ type: 'show', what: 'run' }}>
      {`Run ${view.label}`}
    </Button>
  );
  const issueLink = issue && <WebLink url={issue.url}>Issue #{issue.number}</WebLink>;

  if (!gate) {
    return (
      <>
        <Header context={[<Badge status={view.state} />, subject, issueLink]} title={view.title} />
        <Answered view={view} error={request.error} />
      </>
    );
  }
  const since = (
    <>
      waiting since <Time at={gate.openedAt} />
    </>
  );
  return (
    <>
      <div class="skip">
        <JumpLink to="note">Skip to your answer</JumpLink>
      </div>
      <div class="gate-content">
        <Header context={[<Badge status="waiting" />, KINDS[gate.kind], subject, issueLink, since]} title={gate.title}>
          <p class="reason">
            <Reason text={gate.reason} />
          </p>
        </Header>
        <Evidence gate={gate}>
          <Options gate={gate} chosen={option} onChoose={(index) => setChoice(`${gate.revision} ${index}`)} />
        </Evidence>
      </div>
      <AnswerBar {...{ gate, option, draft, setDraft, request, isSettled }} planPath={view.planPath} />
    </>
  );
}

/** A note belongs to the question that it was typed for. */
function useDraft(questionKey: string): [string, (draft: string) => void] {
  const [draft, setDraft] = usePersistedState<string>('note', '');
  const [draftQuestionKey, setDraftQuestionKey] = usePersistedState<string>('noteFor', questionKey);
  const updateDraft = (text: string): void => {
    setDraftQuestionKey(questionKey);
    setDraft(text);
  };
  return [draftQuestionKey === questionKey ? draft : '', updateDraft];
}

function Answered({ view, error }: { view: GateView; error: string | null }): VNode {
  const answer = view.lastAnswer;
  const by = answer?.by ? ` by ${answer.by}` : '';
  useEffect(() => {
    // The focused button was removed with the gate.
    if (document.hasFocus()) document.querySelector<HTMLElement>('.answered button')?.focus();
  }, []);
  return (
    <div class="answered" role="status">
      {error && <Callout tone="bad" icon="error" title="Your answer was not taken" children={error} />}
      {answer && (
        <Callout
          tone={answer.approved ? 'good' : 'live'}
          icon={answer.approved ? 'pass-filled' : 'reply'}
          title={`${answer.approved ? 'Approved' : 'Changes requested'}${by}: ${answer.title}`}
        >
          {answer.note}
        </Callout>
      )}
      <p>No gate waits here. The next one of this run will appear in this panel.</p>
      {view.reason && (
        <p class="reason">
          <Reason text={view.reason} />
        </p>
      )}
      <Button variant="primary" icon="pulse" onPress={{ type: 'show', what: 'run' }}>
        Show Run
      </Button>
    </div>
  );
}
