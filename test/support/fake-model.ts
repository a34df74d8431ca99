// A scripted model API on 127.0.0.1, for running real agents without an account.
import fs from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { registerCleanUp, writeFiles } from './temp';

export interface Step {
  /** With no tool, the final answer. */
  text?: string;
  /** For claude, `Write { file_path, content }` or `Bash { command }`; for codex, `exec_command { cmd }`. */
  tool?: string;
  input?: unknown;
  /** An HTTP error status to send instead of a response. */
  status?: number;
  headers?: Record<string, string>;
  body?: unknown;
  delayMs?: number;
  /** In a list of steps: answers all later requests too. */
  repeat?: boolean;
}

export interface ModelRequest {
  /** The text of all messages before the model's first response. */
  prompt: string;
  /** The system prompt. */
  system: string;
  /** From 1, within this conversation. */
  turn: number;
  /** The agent's working directory. */
  cwd: string;
  /** What the tools have returned so far. */
  toolResults: string[];
  body;
}

const USAGE = { input_tokens: 1000, output_tokens: 100 };

/** An error in the form of Anthropic's API. */
export function buildApiError(status, type, message, headers = {}): Step {
  return { status, headers, body: { type: 'error', error: { type, message } }, repeat: true };
}

function extractText(content) {
  return typeof content === 'string' ? content : (content ?? []).map((block) => block.text ?? '').join('\n');
}

const anthropic = {
  read(body) {
    const isAssistantMessage = (message) => message.role === 'assistant';
    const firstResponseIndex = body.messages.findIndex(isAssistantMessage);
    const initialMessages = firstResponseIndex < 0 ? body.messages : body.messages.slice(0, firstResponseIndex);
    const prompt = initialMessages.map((message) => extractText(message.content)).join('\n');
    const system = extractText(body.system);
    const blocks = body.messages.flatMap((message) => message.content);
    return {
      prompt,
      system,
      turn: body.messages.filter(isAssistantMessage).length + 1,
      cwd: /working directory: (.+)/i.exec(`${system}\n${prompt}`)?.[1] ?? '',
      toolResults: blocks.filter((block) => block.type === 'tool_result').map((block) => extractText(block.content)),
    };
  },

  sendResponse(step, id, model, emit) {
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage: USAGE };
    emit('message_start', { message });
    let index = 0;
    const emitBlock = (content_block, delta) => {
      emit('content_block_start', { index, content_block });
      emit('content_block_delta', { index, delta });
      emit('content_block_stop', { index: index++ });
    };
    if (step.text) emitBlock({ type: 'text', text: '' }, { type: 'text_delta', text: step.text });
    if (step.tool) {
      const call = { type: 'tool_use', id: `toolu_${id}`, name: step.tool, input: {} };
      emitBlock(call, { type: 'input_json_delta', partial_json: JSON.stringify(step.input) });
    }
    emit('message_delta', { delta: { stop_reason: step.tool ? 'tool_use' : 'end_turn' }, usage: USAGE });
    emit('message_stop');
  },
};

const openai = {
  read(body) {
    const listTextsByRole = (role) =>
      body.input.filter((item) => item.role === role).map((item) => extractText(item.content));
    const prompt = listTextsByRole('user').join('\n');
    const toolResults = body.input.filter((item) => /_output$/.test(item.type)).map((item) => extractText(item.output));
    return {
      prompt,
      system: [body.instructions ?? '', ...listTextsByRole('developer')].join('\n'),
      turn: toolResults.length + 1,
      cwd: /<cwd>(.+)<\/cwd>/.exec(prompt)?.[1] ?? '',
      toolResults,
    };
  },

  sendResponse(step, id, _model, emit) {
    const emitItem = (item) => emit('response.output_item.done', { item });
    emit('response.created', { response: { id: `resp_${id}` } });
    const content = [{ type: 'output_text', text: step.text }];
    if (step.text) emitItem({ type: 'message', id: `msg_${id}`, role: 'assistant', content });
    const call = { type: 'function_call', call_id: `call_${id}`, name: step.tool };
    if (step.tool) emitItem({ ...call, arguments: JSON.stringify(step.input) });
    emit('response.completed', { response: { id: `resp_${id}`, usage: { ...USAGE, total_tokens: 1100 } } });
  },
};

const google = {
  read({ contents, systemInstruction }) {
    const parts = contents.flatMap((content) => content.parts);
    const prompt = extractText(contents.filter(({ role }) => role === 'user').flatMap((content) => content.parts));
    const toolResults = parts.flatMap((part) =>
      part.functionResponse ? JSON.stringify(part.functionResponse.response) : [],
    );
    return {
      prompt,
      system: extractText(systemInstruction?.parts),
      turn: toolResults.length + 1,
      cwd: '',
      toolResults,
    };
  },

  sendResponse({ text, tool, input }, _id, _model, emit) {
    const parts = [text && { text }, tool && { functionCall: { name: tool, args: input } }].filter(Boolean);
    emit(null, {
      candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: USAGE.input_tokens, candidatesTokenCount: USAGE.output_tokens },
    });
  },
};

const DIALECTS = { '/v1/messages': anthropic, '/v1/responses': openai, streamGenerateContent: google };

/**
 * Responds to each agent turn with the next step of `script`, or with its result if it is a function. Without a step it
 * responds with 400, so that a test fails instead of looping. The server closes after the current test.
 */
export async function startFakeModel(script: Step[] | ((request: ModelRequest) => Step | Promise<Step>)) {
  const queue = Array.isArray(script) ? [...script] : [];
  const getNextStep = Array.isArray(script) ? () => (queue[0]?.repeat ? queue[0] : queue.shift()) : script;
  const requests: ModelRequest[] = [];
  let responseCount = 0;

  async function selectStep(dialect, body) {
    // Requests that offer no tools are for titles and summaries.
    if (dialect === anthropic && !body.tools?.length) return { text: 'ok' };
    const request = { ...dialect.read(body), body };
    requests.push(request);
    return (
      (await getNextStep(request)) ?? buildApiError(400, 'invalid_request_error', 'The fake model has no more steps.')
    );
  }

  const server = createServer(async (request, response) => {
    const dialect = DIALECTS[request.url.split('?')[0].split(':').at(-1)];
    const body = await json(request).catch(() => null);
    const step =
      dialect && body ? await selectStep(dialect, body) : buildApiError(404, 'not_found_error', 'Not found.');
    if (step.delayMs) await sleep(step.delayMs, undefined, { ref: false });
    const contentType = step.status ? 'application/json' : 'text/event-stream';
    response.writeHead(step.status ?? 200, { 'content-type': contentType, ...step.headers });
    if (step.status) return response.end(JSON.stringify(step.body ?? {}));
    dialect.sendResponse(step, ++responseCount, body.model, (type, data) =>
      response.write(
        type ? `event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n` : `data: ${JSON.stringify(data)}\n\n`,
      ),
    );
    response.end();
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));

  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  registerCleanUp(close);
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}

/** Contains only HOME, and a PATH to Node and the system's programs. */
function buildMinimalEnv(homeDirectory) {
  return {
    HOME: homeDirectory,
    PATH: [path.dirname(process.execPath), '/usr/local/bin', '/usr/bin', '/bin'].join(':'),
  };
}

/** Builds a complete environment in which `claude` connects only to the fake model at `url`. */
export function buildClaudeEnv(url, homeDirectory) {
  return {
    ...buildMinimalEnv(homeDirectory),
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: 'dummy',
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    DISABLE_TELEMETRY: '1',
    DISABLE_AUTOUPDATER: '1',
  };
}

/**
 * Builds a complete environment in which `codex` connects only to the fake model at `url`. Writes its settings under
 * `homeDirectory`.
 */
export function buildCodexEnv(url, homeDirectory) {
  const settings = `
    model = "standin"
    model_provider = "standin"
    check_for_update_on_startup = false
    analytics.enabled = false
    features.plugins = false
    # A writable /tmp would hide what the sandbox refuses.
    sandbox_workspace_write.exclude_slash_tmp = true

    [model_providers.standin]
    name = "standin"
    base_url = "${url}/v1"
    wire_api = "responses"
    env_key = "STANDIN_API_KEY"
    request_max_retries = 0
    stream_max_retries = 1
  `;
  fs.mkdirSync(path.join(homeDirectory, '.codex'), { recursive: true });
  fs.writeFileSync(path.join(homeDirectory, '.codex', 'config.toml'), settings);
  return { ...buildMinimalEnv(homeDirectory), STANDIN_API_KEY: 'dummy' };
}

/** Like `buildCodexEnv`, for `gemini`. */
export function buildGeminiEnv(url, homeDirectory) {
  const settings = {
    general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
    privacy: { usageStatisticsEnabled: false },
    telemetry: { enabled: false },
    security: { auth: { selectedType: 'gemini-api-key' } },
    tools: { useRipgrep: false },
  };
  writeFiles(homeDirectory, { '.gemini/settings.json': JSON.stringify(settings) });
  return {
    ...buildMinimalEnv(homeDirectory),
    GOOGLE_GEMINI_BASE_URL: url,
    GEMINI_API_KEY: 'dummy',
    GEMINI_CLI_NO_RELAUNCH: 'true',
  };
}

/** Like `buildClaudeEnv`, for `opencode`. */
export function buildOpencodeEnv(url, homeDirectory) {
  const settings = {
    autoupdate: false,
    share: 'disabled',
    snapshot: false,
    enabled_providers: ['anthropic'],
    provider: { anthropic: { options: { baseURL: `${url}/v1`, apiKey: 'dummy' } } },
  };
  const disableFlags = ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map((name) => [
    `OPENCODE_DISABLE_${name}`,
    '1',
  ]);
  // It installs its plugin library from npm as it starts, unless that is offline.
  return {
    ...buildMinimalEnv(homeDirectory),
    ...Object.fromEntries(disableFlags),
    npm_config_offline: 'true',
    OPENCODE_CONFIG_CONTENT: JSON.stringify(settings),
  };
}
