// What a step throws when it needs an agent that is gone.
class AgentOffline extends IOException {
    AgentOffline() { super('the agent is offline') }
}
