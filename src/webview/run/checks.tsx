import type { VNode } from 'preact';
import { formatDuration, pluralize } from '../../util/format';
import { Button } from '../components/button';
import { Fold, Scroller } from '../components/layout';
import { getStatusLabel, StatusIcon } from '../components/status';
import type { CheckRow, IterationRow } from '../protocol/views';

export function Checks({ name, checks }: { name: string; checks: CheckRow[] }): VNode {
  return (
    <>
      {checks.map((check, index) => (
        <Check key={`${index} ${check.command}`} name={`${name}:check:${index}`} check={check} />
      ))}
    </>
  );
}

function Check({ name, check }: { name: string; check: CheckRow }): VNode {
  const { command, weight, detail, output, durationMs, tests, log } = check;
  const facts = [getStatusLabel(weight), tests !== null && pluralize(tests, 'test'), formatDuration(durationMs)];
  const summary = (
    <>
      <StatusIcon status={weight} />
      <span class="grow path">{command}</span> <span class="facts">{facts.filter(Boolean).join(' · ')}</span>
    </>
  );
  return (
    <Fold name={name} startsOpen={weight === 'fail'} summary={summary}>
      {output.trim() ? <Output text={output} /> : <p class="muted">It printed nothing.</p>}
      <div class="toolbar">
        <span class="grow muted">{detail}</span>
        {log && output.trim() && (
          <Button variant="quiet" icon="output" onPress={{ type: 'open-log', log }}>
            Full Output
          </Button>
        )}
      </div>
    </Fold>
  );
}

const PROOF_TITLES = {
  check: 'Proof: this check can tell the change from its absence',
  test: 'Proof: the new tests fail on the old source',
};

export function Proof({ name, proof }: { name: string; proof: NonNullable<IterationRow['proof']> }): VNode {
  return (
    <div class="proof" role="group" aria-label={PROOF_TITLES[proof.kind]}>
      <strong>{PROOF_TITLES[proof.kind]}</strong>
      <Checks name={name} checks={proof.results} />
    </div>
  );
}

export function Output({ text }: { text: string }): VNode {
  return (
    <Scroller class="code output" followsEnd>
      <pre>{text.trimEnd()}</pre>
    </Scroller>
  );
}
