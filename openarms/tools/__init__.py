"""The one tool registry, behind MCP and every bridge."""
