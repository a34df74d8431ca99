// The `home` request for a run that is already on this machine.
import { formatRunLabel } from '../../runs/model/queries';
import type { Reply } from '../../runs/policy/requests';
import type { Runner } from '../core/runner';
import { handleRequest } from './pipeline';

export function keepRunLocal(runner: Runner, id: string): Promise<Reply> {
  return handleRequest(runner, runner.getRootId(id), 'home', (ctx) => {
    ctx.record({ type: 'options', on: 'local' });
    return Promise.resolve([`${formatRunLabel(ctx.run)} is here, and its agents will work here.`]);
  });
}
