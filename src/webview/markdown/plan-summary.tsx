import type { ComponentChildren, VNode } from 'preact';
import { pluralize } from '../../util/format';
import { Callout } from '../components/callout';
import { FileLink, JumpLink } from '../components/links';
import { Command } from '../components/text';
import type { DocumentView } from '../protocol/views';
import { getHeadingId } from './render-tokens';

/** A plan's tasks, files and validation: enough to review it without reading it all. */
export function PlanSummary({ document }: { document: DocumentView }): VNode {
  const { path, tasks, files, validation, openable } = document;
  const commands = validation.flatMap((level) => level.commands);
  return (
    <div class="plan-summary">
      <Card title={pluralize(tasks.length, 'task')}>
        {tasks.length === 0 && <p class="muted">No heading names a task.</p>}
        <ol>
          {tasks.map(({ name, line }) => (
            <li>
              <JumpLink to={getHeadingId(path, line)}>{name}</JumpLink>
            </li>
          ))}
        </ol>
      </Card>
      <Card title={pluralize(files.length, 'file')}>
        {files.length === 0 && <p class="muted">It has no list of files.</p>}
        <ul class="paths">
          {files.map((file) => (
            <li>{openable.includes(file) ? <FileLink path={file}>{file}</FileLink> : file}</li>
          ))}
        </ul>
      </Card>
      <Card title={pluralize(commands.length, 'validation command')}>
        {commands.length === 0 && <p class="muted">Only the project’s own validation can check this work.</p>}
        <dl class="levels">
          {validation.map((level) => (
            <div>
              <dt>{level.title}</dt>
              <dd>
                {level.commands.map((command) => (
                  <Command command={command} />
                ))}
                {level.commands.length === 0 && <span class="muted">Not run: for a person to check</span>}
              </dd>
            </div>
          ))}
        </dl>
      </Card>
    </div>
  );
}

function Card({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <div class="card">
      <h3>{title}</h3>
      {children}
    </div>
  );
}

export function Recommendation({ document: { recommendation } }: { document: DocumentView }): VNode | null {
  if (!recommendation) return null;
  const tone = recommendation === 'approve' ? 'good' : recommendation === 'block' ? 'bad' : 'warn';
  const title = `The review recommends: ${recommendation.replace('request-changes', 'request changes')}`;
  return <Callout tone={tone} icon={tone === 'good' ? 'pass-filled' : 'warning'} title={title} />;
}
