import type { VNode } from 'preact';
import type { AttachmentView } from '../protocol/views';
import { Button } from './button';
import { Scroller } from './layout';

export function Attachments({ attachments }: { attachments: AttachmentView[] }): VNode {
  return (
    <>
      {attachments.map(({ name, path, imageUrl, text }) => (
        <figure key={path} class="attachment">
          <figcaption>
            <Button variant="link" icon="attach" label={`Open ${name}`} onPress={{ type: 'open-log', log: path }}>
              {name}
            </Button>
          </figcaption>
          {imageUrl && <img src={imageUrl} alt={name} />}
          {text && (
            <Scroller class="attachment-text">
              <pre>{text}</pre>
            </Scroller>
          )}
        </figure>
      ))}
    </>
  );
}
