import { openGitHub } from '../../../src/github/client';
import { RateLimiter } from '../../../src/github/rate-limiter';
import { useEnvironment } from '../../support/environment';
import { startFakeGitHub } from '../../support/fake-github';
import { createTempDir } from '../../support/temp';
import { requireTool } from '../../support/tools';

/** A clock that advances only when `sleep` is called. */
function createFakeClock() {
  const clock = {
    time: 0,
    sleeps: [],
    now: () => clock.time,
    async sleep(ms) {
      clock.sleeps.push(ms);
      clock.time += ms;
    },
  };
  return clock;
}

/** Starts the real gh against a fake GitHub that has issue 7. */
export async function startTrackerHarness(mochaContext, options = {}) {
  requireTool(mochaContext, 'gh');
  const github = await startFakeGitHub({ issues: [{ number: 7 }], ...options });
  const cwd = createTempDir();
  useEnvironment({ ...github.env, HOME: createTempDir(), PATH: `${github.bin}:/usr/bin:/bin` });
  const clock = createFakeClock();
  const settings = {
    cwd,
    baseUrl: null,
    pushUrl: null,
    rateLimiter: new RateLimiter(clock, { writeIntervalMs: 0, retryBaseMs: 1 }),
  };
  const openTracker = (overrides = {}) => openGitHub({ ...settings, ...overrides });
  const listWrites = () => github.requests.filter(({ method }) => method !== 'GET');
  return { github, cwd, clock, settings, openTracker, listWrites, tracker: openTracker() };
}
