// The entry point of dist/octokit.cjs. Import it only as a type: `loadLibraries` returns its values.
export { Octokit } from '@octokit/core';
export { paginateRest } from '@octokit/plugin-paginate-rest';
export { retry } from '@octokit/plugin-retry';
export { throttling } from '@octokit/plugin-throttling';
export { RequestError } from '@octokit/request-error';
export { default as Bottleneck } from 'bottleneck/light.js';
export { Agent, EnvHttpProxyAgent, fetch } from 'undici';
