"""Exposes the tools as an MCP server, for any transport."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import anyio
import mcp.types
from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp.types import (
    INVALID_PARAMS,
    CallToolRequestParams,
    CallToolResult,
    ListToolsResult,
    TextContent,
    ToolAnnotations,
)
from pydantic import ValidationError

from animawake import __version__, log
from animawake.errors import AnimawakeError, InvalidInputError
from animawake.mcp.tools import INSTRUCTIONS, Tool
from animawake.text.sanitization import sanitize_strings, sanitize_text

if TYPE_CHECKING:
    from animawake.api.agent_session import AgentSession

type RequestContext = ServerRequestContext[Any, Any]

TOOLS = {tool_type.tool_name: tool_type for tool_type in Tool.__subclasses__()}


def build_server(
    get_session: Callable[[RequestContext], AgentSession], on_tools_listed: Callable[[], None] = lambda: None
) -> Server[Any]:
    """`get_session` runs in a worker thread for each call. An AnimawakeError from it is returned to the agent."""

    async def list_tools(context: RequestContext, params: object) -> ListToolsResult:
        result = ListToolsResult(tools=[_build_tool_definition(tool_type) for tool_type in TOOLS.values()])
        on_tools_listed()
        return result

    async def call_tool(context: RequestContext, params: CallToolRequestParams) -> CallToolResult:
        tool_type = TOOLS.get(params.name)
        if not tool_type:  # the only failure that MCP defines as a protocol error
            raise MCPError(INVALID_PARAMS, f"There is no such tool; choose from {', '.join(TOOLS)}.")
        # A write that has arrived is stored, even if its client has disconnected.
        with anyio.CancelScope(shield=not tool_type.read_only):
            result = await anyio.to_thread.run_sync(run_tool, context, params, abandon_on_cancel=tool_type.read_only)
        return result  # noqa: RET504 - mypy assumes that the scope may suppress an exception

    def run_tool(context: RequestContext, params: CallToolRequestParams) -> CallToolResult:
        try:
            result = sanitize_strings(_parse_call(params).run(get_session(context)))
        except AnimawakeError as error:
            return CallToolResult(content=[TextContent(text=sanitize_text(str(error)))], is_error=True)
        except Exception as error:
            log.log_unexpected_error(f"Tool {params.name}", error)
            message = f"{params.name} failed with an unexpected {type(error).__name__}; the log has the details."
            return CallToolResult(content=[TextContent(text=message)], is_error=True)
        text = json.dumps(result, ensure_ascii=False, separators=(",", ":"))
        return CallToolResult(content=[TextContent(text=text)], structured_content=result)

    return Server(
        "animawake",
        version=__version__,
        instructions=INSTRUCTIONS,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _parse_call(params: CallToolRequestParams) -> Tool:
    """Validate the arguments, treating null and "" as omitted."""
    tool_type = TOOLS[params.name]
    arguments = {name: value for name, value in (params.arguments or {}).items() if value not in (None, "")}
    try:
        return tool_type(**arguments)
    except ValidationError as error:
        first_error = error.errors()[0]
        raise InvalidInputError(
            f"`{str(first_error['loc'][0])[:40]}`: {first_error['msg'].lower()}",
            f"{params.name} takes {', '.join(tool_type.model_fields) or 'no arguments'}",
        ) from None


def _build_tool_definition(tool_type: type[Tool]) -> mcp.types.Tool:
    """Return the tool's entry in `tools/list`, with its JSON schema minimized."""
    schema = tool_type.model_json_schema()
    for property_schema in schema["properties"].values():
        property_schema.update(property_schema.pop("anyOf", [{}])[0])  # an optional property needs no null type
        for key in [key for key, value in property_schema.items() if key == "title" or value is None]:
            del property_schema[key]
    del schema["title"]
    description = " ".join(schema.pop("description").split())
    annotations = ToolAnnotations(
        read_only_hint=tool_type.read_only, destructive_hint=tool_type.destructive, open_world_hint=False
    )
    return mcp.types.Tool(
        name=tool_type.tool_name, description=description, input_schema=schema, annotations=annotations
    )
