// The evidence shown for a gate, most important first.
import type { ComponentChildren, VNode } from 'preact';
import { Attachments } from '../components/attachments';
import { Button } from '../components/button';
import { Callout, Warnings } from '../components/callout';
import { Section } from '../components/layout';
import { FileLink, WebLink } from '../components/links';
import { Command } from '../components/text';
import { DocumentBody, Markdown } from '../markdown/markdown';
import { PlanSummary, Recommendation } from '../markdown/plan-summary';
import type { GateDetails } from '../protocol/views';
import { Patch, Revision } from './diff';

type Kind = GateDetails['kind'];

const DOCUMENTS: Partial<Record<Kind, string>> = { plan: 'The full plan', pr: 'The review' };
const FINDINGS: Partial<Record<Kind, string>> = {
  plan: 'What cannot run',
  held: 'Why it was flagged',
  conflict: 'Why the merge stopped',
};

/** `children` are a decision's options, which are rendered after its description. */
export function Evidence({ gate, children }: { gate: GateDetails; children: ComponentChildren }): VNode {
  const { kind, document, revised } = gate;
  return (
    <>
      {gate.editedSince && (
        <Callout tone="warn" icon="edit" title="The plan has been edited since this revision">
          An approval holds for one revision. Pressing Approve first shows you the edited plan, with what changed.
        </Callout>
      )}
      {gate.rejectionNote && <Callout tone="live" icon="comment" title="You asked for" children={gate.rejectionNote} />}
      {gate.url && (
        <Callout tone="live" icon="git-pull-request">
          <WebLink url={gate.url}>{gate.url}</WebLink>
        </Callout>
      )}
      {document && <Recommendation document={document} />}
      {gate.findings.length > 0 && (
        <Section title={FINDINGS[kind] ?? 'Findings'}>
          <Warnings texts={gate.findings} />
        </Section>
      )}
      {gate.conflicts.length > 0 && (
        <Section title="Files in conflict">
          <ul class="paths">
            {gate.conflicts.map(({ path, exists, hasMarkers }) => (
              <li>
                {exists ? <FileLink path={path}>{path}</FileLink> : path}{' '}
                <span class="muted">{exists ? `${hasMarkers ? 'has' : 'no'} conflict markers` : 'deleted'}</span>
              </li>
            ))}
          </ul>
        </Section>
      )}
      {gate.correction && <Correction {...gate.correction} />}
      {gate.commands.length > 0 && <Permission gate={gate} />}
      {gate.sections.map(({ title, body }) => (
        <Section title={title || 'Details'}>
          <Markdown text={body} />
        </Section>
      ))}
      <Attachments attachments={gate.attachments} />
      {children}
      {revised && (
        <Section title="What changed">
          <Revision {...revised} />
        </Section>
      )}
      {kind === 'plan' && document && (
        <Section title="At a glance">
          <Markdown text={document.summary.split('\n\n')[0] ?? ''} />
          <PlanSummary document={document} />
        </Section>
      )}
      {kind === 'plan' && <Changes gate={gate} />}
      {document && (
        <Section title={DOCUMENTS[kind] ?? 'The report'}>
          <DocumentBody document={document} />
        </Section>
      )}
      {kind !== 'plan' && <Changes gate={gate} />}
    </>
  );
}

function Correction({ original, proposed, why, wasRun }: NonNullable<GateDetails['correction']>): VNode {
  return (
    <>
      <Section title="The plan’s command, which fails">
        <Command command={original} />
      </Section>
      <Section title={`Proposed in its place: ${wasRun ? 'it gives the expected result' : 'not run yet'}`}>
        <Command command={proposed} />
        {!wasRun && (
          <Callout tone="warn" icon="warning">
            It differs too much from the plan’s command to run unseen. Approving runs it.
          </Callout>
        )}
      </Section>
      <Section title="The agent’s reason">
        <p class="verbatim">{why}</p>
      </Section>
    </>
  );
}

function Permission({ gate: { commands, rules } }: { gate: GateDetails }): VNode {
  return (
    <>
      <Section title="The agent asks to run">
        {commands.map((command) => (
          <Command command={command} />
        ))}
      </Section>
      {rules.length > 0 && (
        <Section title="Approving allows, for this run">
          {rules.map((rule) => (
            <Command command={rule} />
          ))}
        </Section>
      )}
    </>
  );
}

function Changes({ gate: { kind, patch, document, conflicts } }: { gate: GateDetails }): VNode | null {
  if (!patch) return null;
  // A lifecycle's plan is a document. A phase's plans are the change itself.
  const isBackedUpSource = kind === 'plan' && document !== null;
  const openButton = (
    <Button variant="quiet" icon="diff-multiple" onPress={{ type: 'changes' }}>
      Open in Diff Editor
    </Button>
  );
  return (
    <Section
      title={isBackedUpSource ? 'Source that was set aside' : kind === 'plan' ? 'The plans in full' : 'The changes'}
      action={openButton}
    >
      {isBackedUpSource && <p class="muted">The planning agent wrote this too early. It is no part of the branch.</p>}
      <Patch text={patch.text} conflictPaths={conflicts.map(({ path }) => path)} />
      {patch.isTruncated && (
        <Callout
          tone="warn"
          icon="warning"
          children="Not all of it is shown here. Open the diff editor for the rest."
        />
      )}
    </Section>
  );
}
