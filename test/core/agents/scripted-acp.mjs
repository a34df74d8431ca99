// An ACP agent that uses no SDK, so that it can also violate the protocol: node scripted-acp.mjs <script as JSON>
import fs from 'node:fs';
import readline from 'node:readline';

const { version = 1, errors = {}, noise, usage, steps = [], stopReason = 'end_turn' } = JSON.parse(process.argv[2]);
const sessionId = 's';
const pendingRequests = new Map();
let lastId = 0;
let onCancel;

function send(message) {
  if (noise) process.stdout.write('Loading…\n{"half": \n[1]\n{"level":"info"}\n\u0000\u001b[2K\n');
  console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
}
const sendUpdate = (sessionUpdate) => send({ method: 'session/update', params: { sessionId, update: sessionUpdate } });
const sendMessageChunk = (text) =>
  sendUpdate({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } });

async function requestPermission(call) {
  const id = `ask-${++lastId}`;
  const options = ['allow_always', 'allow_once', 'reject_once'].map((kind) => ({ kind, name: kind, optionId: kind }));
  sendUpdate({ sessionUpdate: 'tool_call', toolCallId: id, status: 'pending', title: 'tool', ...call });
  send({ id, method: 'session/request_permission', params: { sessionId, options, toolCall: { toolCallId: id } } });
  const { outcome } = await new Promise((resolve) => pendingRequests.set(id, resolve));
  fs.appendFileSync('answers', `${outcome.optionId}\n`);
  sendUpdate({ sessionUpdate: 'tool_call_update', toolCallId: id, status: 'completed' });
}

async function handlePrompt() {
  for (const step of steps) {
    if (step.say) sendMessageChunk(step.say);
    if (step.ask) await requestPermission(step.ask);
    if (step.cost)
      sendUpdate({ sessionUpdate: 'usage_update', used: 1, size: 9, cost: { amount: step.cost, currency: 'USD' } });
    if (step.crash) process.stderr.write(step.crash, () => process.exit(3));
    if (step.crash || step.hang) {
      fs.writeFileSync('pid', String(process.pid));
      await new Promise((resolve) => (onCancel = step.hang === 'deaf' ? undefined : resolve));
      fs.writeFileSync('cancelled', '');
      return { stopReason: 'cancelled' };
    }
  }
  return { stopReason, usage };
}

const model = { id: 'm', name: 'Model', category: 'model', type: 'select', currentValue: 'small', options: [] };
const methods = {
  initialize: () => ({ protocolVersion: version }),
  'session/new': () => ({ sessionId, configOptions: [model] }),
  'session/set_config_option': ({ value }) => (fs.writeFileSync('model', value), { configOptions: [] }),
  'session/prompt': handlePrompt,
};

readline.createInterface(process.stdin).on('line', async (line) => {
  const { id, method, params, result } = JSON.parse(line);
  if (!method) pendingRequests.get(id)(result);
  else if (method === 'session/cancel') onCancel?.();
  else send(errors[method] ? { id, error: errors[method] } : { id, result: await methods[method](params) });
});
