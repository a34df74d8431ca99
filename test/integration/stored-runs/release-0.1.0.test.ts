// Runs recorded by release 0.1.0, with their repositories. Never edit or re-record the fixtures.
import { SCENARIOS } from './scenarios';
import { defineScenarioTests } from './suite';

describe('a run stored by release 0.1.0', () => defineScenarioTests('0.1.0', SCENARIOS));
