"""The driver for an agent that Swarmweb starts, and prompts over the Agent Client Protocol (ACP)."""
