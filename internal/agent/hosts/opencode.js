/** @param {{directory?: string}} [context] */
export const Guardexec = async ({ directory = process.cwd() } = {}) => ({
  "tool.execute.before": async (input, output) => {
    await callHook(directory, { input, output });
  },
  "tool.execute.after": async (input, output) => {
    if (settings.shellTools.includes(input.tool)) {
      const payload = { event: "tool.execute.after", input, output: { metadata: { exit: output?.metadata?.exit } } };
      // The command has run, and a throw would only hide its output.
      await callHook(directory, payload).catch(() => {});
    }
  },
});
