"""Eight MCP clients, the tray, dreams and sync share one store."""

import random
import time
from contextlib import closing
from statistics import median

import anyio
import psutil
from mcp import Client, StdioServerParameters

from animawake import Animawake
from animawake.paths import build_own_command
from benchmarks.faults import harness

CLIENT_COUNT = 8
CLIENT_PAUSE_SECONDS = 1  # after each write and search
DREAM_PAUSE_SECONDS = 15
MAX_MEMORY_GROWTH = 1.1  # over the last two thirds; each index grows with the store


class SoakLoad:
    def __init__(self, home, variables, minutes):
        self.home = home
        self.variables = variables
        self.deadline = time.monotonic() + minutes * 60
        self.texts_by_id = {}
        self.dreams = []
        self.memory_samples = []  # the resident bytes of the median MCP server, and of the tray

    async def run_tasks(self, tray_process):
        async with anyio.create_task_group() as tasks:
            for seed in range(1, CLIENT_COUNT + 1):
                tasks.start_soon(self._run_client, random.Random(seed))
            tasks.start_soon(self._run_dreams)
            tasks.start_soon(self._sample_memory, tray_process)

    async def _run_client(self, generator):
        program, *arguments = build_own_command("mcp")
        environment = harness.build_environment(self.home, **self.variables)
        async with Client(StdioServerParameters(command=program, args=arguments, env=environment)) as client:
            while time.monotonic() < self.deadline:
                text = harness.generate_memory(generator)["text"]
                write_result = await client.call_tool("remember", {"text": text, "kind": "trace"})
                search_result = await client.call_tool("search", {"query": text})
                assert not write_result.is_error, write_result.content
                assert not search_result.is_error, search_result.content
                self.texts_by_id[write_result.structured_content["id"]] = text
                await anyio.sleep(CLIENT_PAUSE_SECONDS)

    async def _run_dreams(self):
        def run_dream():
            return harness.run_json_command(self.home, "dream", "run", **self.variables)

        while time.monotonic() < self.deadline:
            self.dreams.append(await anyio.to_thread.run_sync(run_dream))
            await anyio.sleep(DREAM_PAUSE_SECONDS)

    async def _sample_memory(self, tray_process):
        while time.monotonic() < self.deadline - 2:
            servers = [child for child in psutil.Process().children() if child.cmdline()[-1:] == ["mcp"]]
            server_bytes = median([server.memory_info().rss for server in servers] or [0])
            self.memory_samples.append((server_bytes, tray_process.memory_info().rss))
            await anyio.sleep(2)


def run_soak_test(directory, minutes):
    home = directory / "home"
    other_home = directory / "other"
    with closing(harness.ServerProcess(directory / "server")) as server:
        variables = {"ANIMAWAKE_TOKEN": server.token}
        import_path = harness.write_memories(directory / "past.jsonl", random.Random(0), 1000)
        harness.run_json_command(home, "import", import_path, "-e", "ada")
        harness.run_json_command(home, "dream", "run")
        harness.run_json_command(home, "link", server.url, **variables)
        harness.run_json_command(home, "entity", "upload", "ada", **variables)
        load = SoakLoad(home, variables, minutes)
        with harness.run_tray(home, **variables) as tray:
            anyio.run(load.run_tasks, psutil.Process(tray.pid))
            assert tray.poll() is None
        harness.run_json_command(home, "sync", **variables)
        harness.run_json_command(other_home, "link", server.url, **variables)
        harness.run_json_command(other_home, "entity", "deploy", "ada", **variables)
    for device_home in (home, other_home):
        harness.check_integrity(device_home / "memory.db")
        with Animawake(device_home) as workspace:
            workspace.device.sync_scheduler.stop()
            memories = workspace.entity().entity_context.entity_store.get_memories(load.texts_by_id)
        assert {memory.id: memory.text for memory in memories.values()} == load.texts_by_id
    assert all(dream["status"] == "completed" for dream in load.dreams)
    logs = (home / "animawake.log").read_text() + (home / "errors.txt").read_text()
    assert not any(word in logs for word in ("ERROR", "Traceback", "locked")), logs
    yield f"{len(load.texts_by_id):,} writes and as many searches, {len(load.dreams)} dreams: no error, and all synced"
    early_sample = load.memory_samples[len(load.memory_samples) // 3]
    for name, early, late in zip(("an MCP server", "the tray"), early_sample, load.memory_samples[-1], strict=True):
        yield f"{name}: {early / 1e6:.0f} MB after the first third, {late / 1e6:.0f} MB at the end"
        assert late <= MAX_MEMORY_GROWTH * early
