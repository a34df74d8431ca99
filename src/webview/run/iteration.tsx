import type { VNode } from 'preact';
import { formatCost, formatDuration, pluralize } from '../../util/format';
import { Button } from '../components/button';
import { Callout } from '../components/callout';
import { Fold, Twistie } from '../components/layout';
import { Badge } from '../components/status';
import { Reason } from '../components/text';
import { Stopwatch, Time } from '../components/time';
import { Markdown } from '../markdown/markdown';
import type { IterationRow } from '../protocol/views';
import { usePersistedState } from '../state/hooks';
import { Checks, Output, Proof } from './checks';
import { getIterationElementId } from './reveal';
import { StepList } from './steps';

const AUTO_EXPANDED_STATUSES: readonly IterationRow['status'][] = ['working', 'checking', 'failed', 'held'];

export function Iteration({ row, isLatest }: { row: IterationRow; isLatest: boolean }): VNode {
  const { number, status, durationMs, costUsd } = row;
  const [open, setOpen] = usePersistedState(
    `open:${number}`,
    isLatest && !row.rewound && AUTO_EXPANDED_STATUSES.includes(status),
  );
  return (
    <li class={`iteration${row.rewound ? ' rewound' : ''}`}>
      <div class="iteration-head">
        <Twistie id={getIterationElementId(number)} open={open} setOpen={setOpen}>
          <span class="number muted">{number}</span> <span class="title grow">{row.title}</span>{' '}
          <span class="facts">
            {row.rewound && <span>Rewound</span>}{' '}
            {status === 'working' && (
              <span>
                <Stopwatch since={row.at} />
              </span>
            )}
            {durationMs !== null && <span>{formatDuration(durationMs)}</span>}{' '}
            {row.agent && <span>{[row.agent, row.model].filter(Boolean).join(', ')}</span>}{' '}
            {durationMs !== null && <span>{costUsd === null ? 'no cost reported' : formatCost(costUsd)}</span>}
          </span>{' '}
          <span class="verdict">
            <Badge status={status} />
          </span>
        </Twistie>
        <span class="row-action">
          {row.hasChanges && (
            <Button
              variant="quiet"
              icon="diff-multiple"
              label={`Changes of iteration ${number}`}
              onPress={{ type: 'changes', iteration: number }}
            >
              Changes
            </Button>
          )}
        </span>
      </div>
      {open && <Details row={row} />}
    </li>
  );
}

function Details({ row }: { row: IterationRow }): VNode {
  const { number, files, fileCount, tokens } = row;
  return (
    <div class="iteration-body">
      {row.reason && (
        <p class="verbatim">
          <Reason text={row.reason} />
        </p>
      )}
      {row.findings.map((finding) => (
        <Callout tone="warn" icon="shield" children={finding} />
      ))}
      {row.remarks.map((message) => (
        <Callout tone="idle" icon="info" children={message} />
      ))}
      {row.output && <Output text={row.output} />}
      {row.proof && <Proof name={`${number}:proof`} proof={row.proof} />}
      <Checks name={String(number)} checks={row.checks} />
      {fileCount > 0 && (
        <Fold name={`${number}:files`} startsOpen={fileCount <= 8} summary={`${pluralize(fileCount, 'file')} changed`}>
          <ul class="paths">
            {files.map((file) => (
              <li>
                {row.hasChanges ? (
                  <Button variant="link" onPress={{ type: 'changes', iteration: number, file }}>
                    {file}
                  </Button>
                ) : (
                  file
                )}
              </li>
            ))}
            {fileCount > files.length && <li class="muted">and {fileCount - files.length} more</li>}
          </ul>
        </Fold>
      )}
      <Fold name={`${number}:steps`} startsOpen={row.status === 'working'} summary="What the agent did">
        <StepList iteration={number} isLive={row.status === 'working'} />
      </Fold>
      {row.message && (
        <Fold name={`${number}:message`} summary="What the agent said at the end">
          <Markdown text={row.message} />
        </Fold>
      )}
      <div class="toolbar">
        <span class="grow muted">
          Started <Time at={row.at} />
          {tokens !== null && ` · ${tokens.toLocaleString()} tokens`}
        </span>
        {row.canRewind && (
          <Button icon="debug-step-back" onPress={{ type: 'rewind', iteration: number }}>
            Rewind to Here
          </Button>
        )}
      </div>
    </div>
  );
}
