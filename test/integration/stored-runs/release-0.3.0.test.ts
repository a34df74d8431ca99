// Runs recorded by release 0.3.0, with their repositories. Never edit or re-record the fixtures.
import { SCENARIOS_0_3_0 } from './scenarios-0.3.0';
import { defineScenarioTests } from './suite';

describe('a run stored by release 0.3.0', () => defineScenarioTests('0.3.0', SCENARIOS_0_3_0));
