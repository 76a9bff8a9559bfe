"""The MCP server: its tools, their responses, and the stdio transport."""
