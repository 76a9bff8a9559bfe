"""What the parts of the fault run share: generated memories, real processes, and the integrity check."""

import json
import sqlite3
import subprocess
from contextlib import closing, contextmanager

from animawake.paths import build_own_command
from benchmarks import processes
from benchmarks.datasets import write_jsonl

NO_KEYRING_ENVIRONMENT = {"PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring"}
SERVICES = ["billing", "search", "gateway", "mailer", "scheduler", "payments", "uploads", "reports", "audit", "catalog"]
ACTIONS = ["Fixed a timeout in", "Profiled", "Rolled back", "Wrote tests for", "Reviewed a change to", "Upgraded"]
CAUSES = ["a stale cache", "a missing index", "clock drift", "a full queue", "an expired certificate", "a slow disk"]
LESSONS = [
    "Try a migration on a copy of the data before running it.",
    "Read the logs before guessing at a cause.",
    "Give every network call a timeout.",
    "Ask before deleting anything that can't be rebuilt.",
]


def generate_memory(generator):
    """Return a fictional import row: usually a trace, sometimes a fact that contradicts or repeats an earlier one."""
    service = generator.choice(SERVICES)
    cause = generator.choice(CAUSES)
    ticket = f"OPS-{generator.randrange(10**6)}"
    match generator.randrange(20):
        case 0:
            return {
                "kind": "insight",
                "text": f"{ticket}: {cause} broke {service}.",
                "lesson": generator.choice(LESSONS),
            }
        case 1:
            return {"kind": "fact", "text": f"The {service} service listens on port {generator.randrange(8000, 8003)}."}
        case 2:
            return {"kind": "fact", "text": f"{ticket} tracks {cause} in the {service} service."}
    return {"kind": "trace", "text": f"{generator.choice(ACTIONS)} the {service} service for {ticket}, after {cause}."}


def write_memories(path, generator, count):
    rows = (
        generate_memory(generator) | {"ref": f"{path.stem}:{index}", "session": str(index // 20)}
        for index in range(count)
    )
    return write_jsonl(path, rows)


def build_environment(home, **variables):
    return processes.build_environment(home) | {"QT_QPA_PLATFORM": "offscreen"} | NO_KEYRING_ENVIRONMENT | variables


def run_command(home, *arguments, wrapper=(), **variables):
    """Run `animawake ARGUMENTS`, under the command line `wrapper` if there is one."""
    command = [*wrapper, *build_own_command(*map(str, arguments))]
    return subprocess.run(command, env=build_environment(home, **variables), input="", text=True, capture_output=True)


def run_json_command(home, *arguments, **variables):
    result = run_command(home, *arguments, "--json", **variables)
    assert result.returncode == 0, (arguments, result.stderr)
    return json.loads(result.stdout)


@contextmanager
def run_tray(home, **variables):
    """Its standard error goes to `errors.txt` in `home`."""
    with (home / "errors.txt").open("w") as error_file:
        process = subprocess.Popen(build_own_command(), env=build_environment(home, **variables), stderr=error_file)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


class ServerProcess:
    """A real server on a free loopback port, which can be killed and restarted on the same port."""

    def __init__(self, home):
        self.home = home
        self.url = "http://127.0.0.1:0"
        self.token = run_json_command(home, "server", "token", "create", "--workspace", "trial")["token"]
        self.start_process()

    def start_process(self):
        command = build_own_command("server", "run", "--no-worker", "--port", self.url.rpartition(":")[2])
        self.process = subprocess.Popen(command, env=build_environment(self.home), stderr=subprocess.PIPE, text=True)
        self.url = next(word for line in self.process.stderr for word in line.split() if word.startswith("http://"))
        self.process.stderr.close()

    def close(self):
        self.process.kill()
        self.process.wait()


def check_integrity(store_path):
    with closing(sqlite3.connect(store_path)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert connection.execute("PRAGMA foreign_key_check").fetchall() == []
        gap_query = "SELECT key FROM entity WHERE position != (SELECT count(*) FROM change WHERE entity = key)"
        assert connection.execute(gap_query).fetchall() == [], "a change log has a gap"
        for table in ("memory", "record"):
            creation_query = "SELECT 1 FROM change WHERE entity = t.entity AND subject = t.id AND field = 'created'"
            assert not connection.execute(f"SELECT id FROM {table} t WHERE NOT EXISTS ({creation_query})").fetchall()
