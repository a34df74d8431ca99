# The sample's agent is a script. Delete the `agent` section to use Claude Code instead.
agent:
  kind: command
  command: [node, ../scripted-agent/agent.mjs]
  sandbox: false
loop:
  validation: [node --test]
