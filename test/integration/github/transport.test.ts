import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import path from 'node:path';
import { createFetch, getApiUrls } from '../../../src/github/transport';
import { useEnvironment } from '../../support/environment';
import { makePrpProject } from '../../support/prp';
import { createTempDir, registerCleanUp } from '../../support/temp';

const ENTERPRISE_HOST = 'enterprise.localhost';

/** Resolves to the server's `host:port` on loopback. */
async function startServer(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  registerCleanUp(() => server.close().closeAllConnections());
  return `127.0.0.1:${server.address().port}`;
}

/** A proxy whose every tunnel ends at a GitHub Enterprise Server with a self-signed certificate, backed by `github`. */
async function startEnterpriseProxy(github) {
  const directory = createTempDir();
  const [keyFile, certificateFile] = ['key.pem', 'certificate.pem'].map((name) => path.join(directory, name));
  const options = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${ENTERPRISE_HOST}`;
  execFileSync('openssl', [...options.split(' '), '-keyout', keyFile, '-out', certificateFile], { stdio: 'pipe' });
  const credentials = { key: fs.readFileSync(keyFile), cert: fs.readFileSync(certificateFile) };
  const enterpriseServer = https.createServer(credentials, (request, response) => {
    const { method, headers, url } = request;
    if (!url.startsWith('/api/v3/')) return void response.writeHead(404).end();
    const target = { socketPath: github.socketPath, method, headers, path: url.slice('/api/v3'.length) };
    request.pipe(http.request(target, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))));
  });
  const tunnelTargets = new Set();
  const proxy = http.createServer().on('connect', (request, socket) => {
    tunnelTargets.add(request.url);
    registerCleanUp(() => socket.destroy());
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
    enterpriseServer.emit('connection', socket);
  });
  return { address: await startServer(proxy), certificateFile, tunnelTargets };
}

describe('the transport to GitHub', () => {
  it('uses the API URLs of each kind of host', () => {
    const expectedUrls = {
      'GitHub.com': ['https://api.github.com', 'https://api.github.com/graphql'],
      'acme.ghe.com': ['https://api.acme.ghe.com', 'https://api.acme.ghe.com/graphql'],
      'git.example.org': ['https://git.example.org/api/v3', 'https://git.example.org/api/graphql'],
    };
    for (const [host, [restUrl, graphqlUrl]] of Object.entries(expectedUrls))
      assert.deepEqual(getApiUrls(host), { restUrl, graphqlUrl });
  });

  it('bypasses the proxy for a host in NO_PROXY', async () => {
    const startNamedServer = (name) => startServer(http.createServer((_request, response) => response.end(name)));
    const url = `http://${await startNamedServer('origin')}`;
    const fetchText = async () => (await (await createFetch(url, null))(url)).text();
    useEnvironment({ HTTP_PROXY: await startNamedServer('proxy') });
    assert.equal(await fetchText(), 'proxy');
    process.env.NO_PROXY = 'example.org,127.0.0.1';
    assert.equal(await fetchText(), 'origin');
  });

  it('refuses an invalid proxy URL without quoting it', async () => {
    useEnvironment({ HTTPS_PROXY: 'http://dev:password@' });
    await assert.rejects(createFetch('https://enterprise.localhost', null), {
      code: 'tracker-refused',
      message: 'HTTPS_PROXY is not a valid URL. Correct it, or unset it.',
    });
  });

  // The built CLI, because Node reads the system's certificates once per process. `done` also shows that it exits.
  it('reaches an Enterprise host through HTTPS_PROXY, and verifies it with SSL_CERT_FILE', async function () {
    if (process.platform !== 'linux') this.skip();
    const { project, github } = await makePrpProject(this);
    const proxy = await startEnterpriseProxy(github);
    const checkGitHub = async (variables) => {
      const env = {
        GH_CONFIG_DIR: createTempDir(),
        GH_HOST: ENTERPRISE_HOST,
        GH_ENTERPRISE_TOKEN: 'enterprise-dummy',
        HTTPS_PROXY: `http://${proxy.address}`,
        ...variables,
      };
      const { stdout } = await project.spawn(['doctor', '--json'], { env }).done;
      return JSON.parse(stdout).checks.find(({ name }) => name === 'GitHub').detail;
    };
    assert.match(await checkGitHub({}), /self-signed certificate/);
    assert.deepEqual(github.requests, []);
    assert.equal(await checkGitHub({ SSL_CERT_FILE: proxy.certificateFile }), 'acme/shop, as runner-account');
    assert.deepEqual([...proxy.tunnelTargets], [`${ENTERPRISE_HOST}:443`]);
    assert.equal(github.requests[0].headers.authorization, 'token enterprise-dummy');
  });
});
