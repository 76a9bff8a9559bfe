"""A blocking MCP client over standard streams. It uses no SDK, so that a timing holds only the server's work."""

import itertools
import json
import statistics
import subprocess
import time
from contextlib import contextmanager

import psutil

INITIALIZE_PARAMETERS = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "benchmark", "version": "1"},
}


class McpClient:
    def __init__(self, process, start_time):
        self.start_time = start_time
        self._process = process
        self._request_ids = itertools.count(1)

    def send_request(self, method, parameters=None):
        request_id = next(self._request_ids)
        self._write_message({"id": request_id, "method": method, "params": parameters or {}})
        for line in self._process.stdout:
            if (message := json.loads(line)).get("id") == request_id:
                if "error" in message:
                    raise RuntimeError(f"{method} failed: {message['error']}")
                return message["result"]
        raise RuntimeError(f"The server exited before it answered {method}.")

    def initialize_session(self):
        self.send_request("initialize", INITIALIZE_PARAMETERS)
        self._write_message({"method": "notifications/initialized"})

    def call_tool(self, name, **arguments):
        result = self.send_request("tools/call", {"name": name, "arguments": arguments})
        if result.get("isError"):
            raise RuntimeError(f"The tool {name} failed: {result['content']}")
        return result["structuredContent"]

    def get_resident_mb(self):
        return psutil.Process(self._process.pid).memory_info().rss >> 20

    def _write_message(self, message):
        self._process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self._process.stdin.flush()


@contextmanager
def start_mcp_server(command, environment):
    """Yield an initialized client. On exit, close the server's input and wait for it to end."""
    start_time = time.perf_counter()
    with subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        client = McpClient(process, start_time)
        client.initialize_session()
        yield client


def measure_median_ms(function, inputs):
    durations = []
    for value in inputs:
        start_time = time.perf_counter()
        function(value)
        durations.append(time.perf_counter() - start_time)
    return statistics.median(durations) * 1000
