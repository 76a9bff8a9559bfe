"""Other memory tools, measured by a runner that is not part of this project."""

import json
import shlex
import subprocess


def add_peer_arguments(parser):
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        metavar="COMMAND",
        help="also run `COMMAND recall|speed MEMORIES_FILE...`, whose last line of output is a JSON object with the "
        "figures' names; its last word names the peer. May be repeated.",
    )


def get_peer_name(command):
    return shlex.split(command)[-1]


def measure_peer(command, benchmark_name, conversations):
    arguments = [*shlex.split(command), benchmark_name, *(conversation.path for conversation in conversations)]
    return json.loads(subprocess.run(arguments, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])
