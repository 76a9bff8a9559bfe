"""Speed and memory with every conversation in one store, and as that store grows. Unix only."""

import argparse
import math
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from animawake import Animawake
from animawake.paths import build_own_command
from animawake.search import embedding_cache
from benchmarks import peers
from benchmarks.datasets import BUNDLED_DATA_DIRECTORY, load_conversations, read_jsonl, write_jsonl
from benchmarks.large_stores import replicate_rows
from benchmarks.mcp_client import measure_median_ms, start_mcp_server
from benchmarks.processes import build_environment, measure_command

SEARCH_COUNT = 100
WRITE_COUNT = 50
NEW_MEMORY_COUNT = 200  # in the timed night
SMALL_STORE_SIZE = 1000
RUN_TOMORROW_SCRIPT = """
from datetime import timedelta
from animawake import cli, clock
with clock.override_time(clock.now() + timedelta(days=1)):
    cli.main()
"""


class SpeedBenchmark:
    def __init__(self, directory, conversations):
        self.directory = directory
        self.paths = [conversation.path for conversation in conversations]
        self.queries = list(
            dict.fromkeys(item.text for conversation in conversations for item in conversation.questions)
        )
        self.template_home = directory / "template"
        with Animawake(self.template_home) as workspace:
            entity = workspace.create("ada")
            embedding_cache.get_embedder(entity.entity_context, download=True)  # a peer's load isn't timed either
            start_time = time.perf_counter()
            entity.transfer.import_files(*self.paths)
            imported_time = time.perf_counter()
            self.memory_count = embedding_cache.embed_backlog(entity.entity_context, lambda *_: None)
            end_time = time.perf_counter()
        self.import_figures = {
            "import_per_s": self.memory_count / (end_time - start_time),
            "embedding_s": end_time - imported_time,
        }

    def measure_store(self, memory_count, *, with_dreams=True):
        home = self._create_home(memory_count)
        figures = self._measure_first_dream(home) if with_dreams else {}
        figures["store_mb"] = sum(path.stat().st_size for path in home.glob("*.*")) >> 20
        figures["cli_search_s"] = statistics.median(
            measure_command(home, "search", query).seconds for query in self.queries[-3:]
        )
        figures |= self._measure_mcp(home)
        if with_dreams:
            figures["night_s"] = self._measure_night(home)
        shutil.rmtree(home)
        return figures

    def _create_home(self, memory_count):
        home = self.directory / str(memory_count)
        if memory_count < self.memory_count:
            rows = [row for path in self.paths for row in read_jsonl(path)][:memory_count]
            measure_command(home, "entity", "create", "ada")
            measure_command(home, "import", write_jsonl(self.directory / "subset.jsonl", rows))
            return home
        with Animawake(shutil.copytree(self.template_home, home)) as workspace:
            replicate_rows(workspace.entity().entity_context.entity_store, math.ceil(memory_count / self.memory_count))
        return home

    def _measure_first_dream(self, home):
        result = measure_command(home, "dream", "run")
        step_seconds = sum(step["seconds"] for step in result.output["steps"] if (step["number"] or 0) > 1)
        return {"first_dream_s": result.seconds, "dream_mb": result.peak_mb, "steps_2_to_10_s": step_seconds}

    def _measure_mcp(self, home):
        """No text is searched for or written twice, so no cache helps."""
        texts = [f"Open question: {query}" for query in self.queries[SEARCH_COUNT : SEARCH_COUNT + WRITE_COUNT]]
        with start_mcp_server(build_own_command("mcp"), build_environment(home)) as client:
            client.send_request("tools/list")
            figures = {"ready_s": time.perf_counter() - client.start_time}
            client.call_tool("search", query="warm up")
            figures["first_search_s"] = time.perf_counter() - client.start_time
            queries = self.queries[:SEARCH_COUNT]
            figures["search_ms"] = measure_median_ms(lambda query: client.call_tool("search", query=query), queries)
            figures["store_ms"] = measure_median_ms(lambda text: client.call_tool("remember", text=text), texts)
            figures["resident_mb"] = client.get_resident_mb()
            figures["startup_ms"] = measure_median_ms(lambda _: client.call_tool("get_startup"), range(30))
        return figures

    def _measure_night(self, home):
        turns = read_jsonl(self.paths[-1])[:NEW_MEMORY_COUNT]
        rows = [{"text": f"{turn['text']} Really.", "speaker": turn.get("speaker"), "session": "new"} for turn in turns]
        measure_command(home, "dream", "run")  # so that the timed night has only its own memories to process
        measure_command(home, "import", write_jsonl(self.directory / "day.jsonl", rows))
        return measure_command(home, "dream", "run", program=[sys.executable, "-c", RUN_TOMORROW_SCRIPT]).seconds


def print_table(title, figures_by_column):
    print(f"\n{title:28}", *(f"{heading:>11}" for heading in figures_by_column))
    for name in next(iter(figures_by_column.values())):
        cells = (f"{figures[name]:11.2f}" if name in figures else " " * 11 for figures in figures_by_column.values())
        print(f"{name:28}", *cells, flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", nargs="?", type=Path, default=BUNDLED_DATA_DIRECTORY, metavar="DATA")
    parser.add_argument("--scale", type=int, metavar="COUNT", help="also measure stores of 1,000 and of COUNT memories")
    parser.add_argument("--no-dreams", action="store_true", help="skip the dreams, which are slow in a large store")
    peers.add_peer_arguments(parser)
    arguments = parser.parse_args()
    conversations = load_conversations(arguments.directory)
    with tempfile.TemporaryDirectory() as directory:
        benchmark = SpeedBenchmark(Path(directory), conversations)
        figures = benchmark.measure_store(benchmark.memory_count, with_dreams=not arguments.no_dreams)
        columns = {"animawake": benchmark.import_figures | figures}
        for command in arguments.peer:
            columns[peers.get_peer_name(command)] = peers.measure_peer(command, "speed", conversations)
        print_table(f"Speed, {benchmark.memory_count:,} memories", columns)
        if arguments.scale:
            columns = {f"{benchmark.memory_count:,}": figures}
            for size in (SMALL_STORE_SIZE, arguments.scale):
                columns[f"{size:,}"] = benchmark.measure_store(size, with_dreams=not arguments.no_dreams)
            print_table("Scale", columns)
