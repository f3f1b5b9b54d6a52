/** @param {{on: (name: string, handler: Function) => void}} pi */
export default function (pi) {
  pi.on("tool_call", async ({ toolName, toolCallId, input }, ctx) => {
    try {
      const sessionId = ctx.sessionManager?.getSessionId();
      await callHook(ctx.cwd, { event: { toolName, toolCallId, input }, ctx: { cwd: ctx.cwd, sessionId } });
    } catch (error) {
      return { block: true, reason: error.message };
    }
  });
}
