export default {
  id: "guardexec",
  name: "guardexec",
  /** @param {{on: Function, config?: object, runtime?: object}} api */
  register(api) {
    const handler = async ({ toolName, toolKind, toolCallId, params }, { agentId, sessionId, sessionKey } = {}) => {
      // A throw blocks too, but the model is then not told why.
      try {
        // Relative paths start from the agent's workspace, which the event does not name.
        const config = api.runtime?.config?.current?.() ?? api.config;
        const workspace = api.runtime?.agent?.resolveAgentWorkspaceDir?.(config, agentId) ?? config?.agents?.defaults?.workspace;
        await callHook(workspace ?? process.cwd(), { event: { toolName, toolKind, toolCallId, params }, ctx: { sessionId: sessionId ?? sessionKey } });
      } catch (error) {
        return { block: true, blockReason: error.message };
      }
    };
    api.on("before_tool_call", handler, { timeoutMs: settings.timeoutMs + 1000 });
  },
};
