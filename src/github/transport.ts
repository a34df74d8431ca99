// Reaches a GitHub host by the same route as gh: its API URLs, proxy, CA certificates and unix socket.
import net from 'node:net';
import type { Dispatcher } from 'undici';
import { RalphError } from '../util/errors';
import { loadLibraries } from './load-libraries';

export function getApiUrls(hostname: string): { restUrl: string; graphqlUrl: string } {
  const host = hostname.toLowerCase().replace(/^.+\.(?=github\.com$)/, '');
  const isEnterpriseServer = !/^github\.(?:com|localhost)$|\.ghe\.com$/.test(host);
  if (isEnterpriseServer) return { restUrl: `https://${host}/api/v3`, graphqlUrl: `https://${host}/api/graphql` };
  const restUrl = `${host === 'github.localhost' ? 'http' : 'https'}://api.${host}`;
  return { restUrl, graphqlUrl: `${restUrl}/graphql` };
}

/** Empty if the variable `name` is unset. As in gh, the upper-case name has precedence and the scheme is optional. */
function getProxyUrl(name: 'HTTP_PROXY' | 'HTTPS_PROXY'): string {
  const value = process.env[name] || process.env[name.toLowerCase()];
  if (!value) return '';
  const url = value.includes('://') ? value : `http://${value}`;
  // The value may hold a password, so the message omits it.
  if (!URL.canParse(url))
    throw new RalphError('tracker-refused', `${name} is not a valid URL. Correct it, or unset it.`);
  return url;
}

async function createDispatcher(restUrl: string, socketPath: string | null): Promise<Dispatcher> {
  const { Agent, EnvHttpProxyAgent } = loadLibraries();
  if (socketPath) {
    // gh sends plain HTTP to this socket, also for an https URL.
    return new Agent({
      connect(_options, callback) {
        const handleError = (error: Error): void => callback(error, null);
        const socket = net.connect(socketPath, () => callback(null, socket.off('error', handleError)));
        socket.once('error', handleError);
      },
    });
  }
  const tls = await import('node:tls');
  // `system` is the store that gh trusts. On Linux, SSL_CERT_FILE and SSL_CERT_DIR select it.
  const ca = [...tls.getCACertificates('default'), ...tls.getCACertificates('system')];
  const tlsOptions = { secureContext: tls.createSecureContext({ ca }) };
  const proxyUrl = getProxyUrl(restUrl.startsWith('https:') ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  return new EnvHttpProxyAgent({
    httpProxy: proxyUrl,
    httpsProxy: proxyUrl,
    noProxy: process.env.NO_PROXY || process.env.no_proxy,
    allowH2: false,
    connect: tlsOptions,
    proxyTls: tlsOptions,
  });
}

/** The global `fetch` takes its proxy and CA settings only from Node's start-up options, which the editor controls. */
export async function createFetch(restUrl: string, socketPath: string | null): Promise<typeof import('undici').fetch> {
  const { fetch } = loadLibraries();
  const dispatcher = await createDispatcher(restUrl, socketPath);
  return async (url, options) => {
    const response = await fetch(url, { ...options, dispatcher });
    // Octokit turns an error while reading the body into an empty body. Reading it here makes that a network error.
    await response.clone().arrayBuffer();
    return response;
  };
}
