// The blockers of a run tree, each with its cause and its actions.
import type { VNode } from 'preact';
import { useRef } from 'preact/hooks';
import { formatList } from '../../util/format';
import { Button } from '../components/button';
import { Alert } from '../components/callout';
import { Controls } from '../components/controls';
import { Fold, Section } from '../components/layout';
import { getStatusLabel, getStatusTone, StatusIcon } from '../components/status';
import { Reason } from '../components/text';
import { AnswerButtons } from '../gate/answer-bar';
import { Evidence } from '../gate/evidence';
import { Options } from '../gate/options';
import { MAX_NOTE_LENGTH } from '../protocol/messages';
import type { BlockerView } from '../protocol/review';
import type { GateDetails } from '../protocol/views';
import { Output } from '../run/checks';
import { usePersistedState, useRequest, useSettled } from '../state/hooks';

/** These gates fit in a few lines. The others depend on a diff or a document, which the Gate panel has space for. */
const INLINE_GATE_KINDS: readonly GateDetails['kind'][] = ['checkpoint', 'permission', 'check'];

export function Blockers({ blockers }: { blockers: BlockerView[] }): VNode {
  return (
    <Section title="What blocks work">
      {blockers.map((blocker) => (
        <Blocker key={blocker.runId} blocker={blocker} />
      ))}
    </Section>
  );
}

function Blocker({ blocker }: { blocker: BlockerView }): VNode {
  const { runId, label, title, state, reason, output, blockedRuns, gate, controls } = blocker;
  const isInline = gate && INLINE_GATE_KINDS.includes(gate.kind);
  const heading = gate ? gate.title.replace(/^Checkpoint: /, '') : `${getStatusLabel(state)}: ${title}`;
  return (
    <article class={`blocker ${getStatusTone(state)}`} aria-label={`${label}: ${heading}`}>
      <div class="blocker-head">
        <StatusIcon status={state} />
        <h3>{heading}</h3>
        <Button variant="link" label={`Show run ${label}`} onPress={{ type: 'show', what: 'run', runId }}>
          {label}
        </Button>
        {blockedRuns.length > 0 && <span class="muted">blocks {formatList(blockedRuns)}</span>}
        <div class="toolbar">
          <Controls controls={controls} runId={runId} />
          {gate && (
            <Button variant={isInline ? 'quiet' : 'primary'} onPress={{ type: 'show', what: 'gate', runId }}>
              Review Gate
            </Button>
          )}
        </div>
      </div>
      {isInline ? (
        <GateAnswer key={gate.questionKey} runId={runId} gate={gate} />
      ) : (
        <p class="reason">
          <Reason text={gate?.findings.join('\n') || (gate?.reason ?? reason)} />
        </p>
      )}
      {output && (
        <Fold name={`output:${runId}`} summary="What it printed">
          <Output text={output} />
        </Fold>
      )}
    </article>
  );
}

function GateAnswer({ runId, gate }: { runId: string; gate: GateDetails }): VNode {
  const request = useRequest();
  const [choice, setChoice] = usePersistedState<string>(`choice:${runId}`, '');
  const [draft, setDraft] = usePersistedState<string>(`note:${runId} ${gate.questionKey}`, '');
  const option = gate.options.find((_, index) => choice === `${gate.revision} ${index}`);
  const isSettled = useSettled(`${gate.openedAt} ${gate.revision}`);
  const form = useRef<HTMLFormElement>(null);
  // A separate form keeps this gate's radio group apart from another gate's.
  return (
    <form ref={form} aria-busy={request.busy}>
      <Evidence gate={gate}>
        <Options gate={gate} chosen={option} onChoose={(index) => setChoice(`${gate.revision} ${index}`)} />
      </Evidence>
      <Alert error={request.error} />
      <div class="inline-answer">
        <textarea
          rows={1}
          maxLength={MAX_NOTE_LENGTH / 2}
          aria-label="Note for the agents"
          placeholder="A note for the agents"
          value={draft}
          onInput={(event) => setDraft(event.currentTarget.value)}
        />
        <AnswerButtons
          answerState={{ gate, option, draft, setDraft, request, isSettled, runId }}
          getScope={() => form.current!}
        />
      </div>
    </form>
  );
}
