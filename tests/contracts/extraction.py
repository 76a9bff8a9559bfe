"""Reads today's stored names and public interface, in the form that the golden files hold."""

import json
from collections import defaultdict
from contextlib import contextmanager
from unittest import mock

import httpx2
import typer.main

from animawake.cli.app import app as cli_app
from animawake.mcp.server import TOOLS
from animawake.server.app import create_app
from animawake.settings import Settings

READ_COMMANDS = (
    "entity list",
    "dream list",
    "dream status",
    "review list",
    "history 000001aa",
    "report",
    "search staging",
    "startup",
    "subjects",
    "about Corwin",
    "source list",
    "source check notes",
    "share list",
    "link",
    "llm status",
    "authority",
    "pin 000001aa",
)
RANDOM_ID_KINDS = ("use", "helped", "misled", "grant", "journal", "read")
DATA_KEYED_FIELDS = ("kinds", "counts", "revisions", "details", "policy")


def read_export(entity):
    return [json.loads(line) for line in entity.transfer.export_lines()]


def list_derived_ids(entity):
    """Return the ids that another store must derive from the same inputs, by kind."""
    ids_by_kind = defaultdict(list)
    for line in read_export(entity):
        record = line.get("record")
        if not record:
            if line["origin"] != "person":
                ids_by_kind[f"{line['origin']} {line['kind']}"].append(line["id"])
        elif record["kind"] == "proposal":
            drafts = [effect["draft"]["id"] for effect in record["private"]["effects"] if effect["do"] == "add"]
            ids_by_kind[f"{record['body']['kind']} proposal"] += [record["subject"], *drafts]
        elif record["kind"] == "edit":
            ids_by_kind["edit"].append(record["id"])
        elif record["kind"] not in RANDOM_ID_KINDS and not (record["kind"] == "dream" and record["subject"]):
            ids_by_kind[record["kind"]].append(record["id"])
    return {kind: sorted(ids) for kind, ids in sorted(ids_by_kind.items())}


def list_command_names(command=None, path="animawake"):
    """Yield each command, and each of its options and argument positions."""
    command = command or typer.main.get_command(cli_app)
    yield path
    arguments = [parameter for parameter in command.params if parameter.param_type_name == "argument"]
    yield from (f"{path} <argument {index}>" for index in range(len(arguments)))
    for parameter in command.params:
        if parameter not in arguments:
            yield from (f"{path} {option}" for option in (*parameter.opts, *parameter.secondary_opts))
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from list_command_names(subcommand, f"{path} {name}")


def list_schema_fields(schema, root, path):
    """Yield the path of each property and enum value of a JSON schema. `root` resolves its references."""
    if "$ref" in schema:
        target = root
        for part in schema["$ref"].split("/")[1:]:
            target = target[part]
        yield from list_schema_fields(target, root, path)
    yield from (f"{path}={value}" for value in schema.get("enum", [schema["const"]] if "const" in schema else []))
    for name, field_schema in schema.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from list_schema_fields(field_schema, root, f"{path}.{name}")
    nested = [*schema.get("anyOf", []), *schema.get("oneOf", [])]
    nested += [schema.get(key) for key in ("items", "additionalProperties", "propertyNames")]
    for nested_schema in nested:
        if isinstance(nested_schema, dict):
            yield from list_schema_fields(nested_schema, root, path)


def list_http_names(server):
    document = create_app(server).openapi()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path}"
            yield route
            yield from (f"{route} ?{parameter['name']}" for parameter in operation.get("parameters", []))
            bodies = {"body": operation.get("requestBody", {})}
            bodies |= {status: body for status, body in operation["responses"].items() if status.startswith("2")}
            for label, body in bodies.items():
                schema = body.get("content", {}).get("application/json", {}).get("schema", {})
                yield from list_schema_fields(schema, document, f"{route} {label}")


def list_model_fields(model, path):
    schema = model.model_json_schema()
    return [path, *list_schema_fields(schema, schema, path)]


def list_json_fields(value, path):
    if isinstance(value, list):
        for item in value:
            yield from list_json_fields(item, path)
    elif isinstance(value, dict):
        for name, item in value.items():
            yield f"{path}.{name}"
            if name not in DATA_KEYED_FIELDS:
                yield from list_json_fields(item, f"{path}.{name}")


def list_interface_names(server, run_json_command):
    """Return the public names, by interface. `run_json_command` runs on the released device's home."""
    names = {
        "commands": list_command_names(),
        "http": list_http_names(server),
        "mcp": [field for name, tool in TOOLS.items() for field in list_model_fields(tool, name)],
        "settings": list_model_fields(Settings, "config"),
        "json": [
            field for command in READ_COMMANDS for field in list_json_fields(run_json_command(command.split()), command)
        ],
    }
    return {interface: sorted(set(interface_names)) for interface, interface_names in names.items()}


@contextmanager
def record_sync_exchanges():
    """Yield a list that receives each sync request and response. The random `stamp` of a response is left out."""
    exchanges = []
    handle_request = httpx2.HTTPTransport.handle_request

    def handle_and_record(transport, request):
        response = handle_request(transport, request)
        body = json.loads(response.read())
        for entity_response in body["entities"].values():
            del entity_response["head"]["stamp"]
        headers = {name: value for name, value in request.headers.items() if name.startswith("animawake-")}
        exchanges.append(
            {"path": request.url.path, "headers": headers, "request": json.loads(request.content), "response": body}
        )
        return response

    with mock.patch.object(httpx2.HTTPTransport, "handle_request", handle_and_record):
        yield exchanges
