"""Recall@10 with default settings: one entity for each conversation, after one dream."""

import argparse
import statistics
import tempfile
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from animawake import Animawake, clock
from animawake.api.agent_session import AgentSession
from benchmarks import peers
from benchmarks.datasets import BUNDLED_DATA_DIRECTORY, load_conversations, read_jsonl

NIGHT_COUNT = 365


def run_dream(entity):
    if (dream := entity.dream()).status != "completed":
        raise SystemExit(f"A dream ended as {dream.status}: {dream.steps}")


def create_dreamed_entity(workspace, conversation):
    entity = workspace.create(conversation.name)
    entity.transfer.import_files(conversation.path)
    run_dream(entity)
    return entity


def compute_recalls(entity, conversation):
    session = AgentSession(entity)  # the search that MCP serves
    recalls = [
        question.compute_recall([hit.ref for hit in session.search(question.text, 10).results])
        for question in conversation.questions
    ]
    session.flush_uses()
    return recalls


def print_recall_table(workspace, conversations, peer_commands):
    peer_headings = (f"{peers.get_peer_name(command):>11}" for command in peer_commands)
    print(f"{'Recall@10':12}{'questions':>10}{'animawake':>11}", *peer_headings)
    for dataset_name, group in groupby(conversations, key=lambda conversation: conversation.dataset_name):
        dataset = list(group)
        recalls = []
        for conversation in dataset:
            recalls += compute_recalls(create_dreamed_entity(workspace, conversation), conversation)
        peer_recalls = [peers.measure_peer(command, "recall", dataset)["recall_at_10"] for command in peer_commands]
        cells = (f"{recall:11.3f}" for recall in peer_recalls)
        print(f"{dataset_name:12}{len(recalls):10}{statistics.mean(recalls):11.3f}", *cells, flush=True)


def print_recall_after_year(workspace, conversation):
    """The first night follows the conversation's last turn, which has not faded at all by then."""
    end_time = max(datetime.fromisoformat(row["at"]) for row in read_jsonl(conversation.path))
    with clock.override_time(end_time + timedelta(days=1)):
        entity = create_dreamed_entity(workspace, conversation)
        first_recall = statistics.mean(compute_recalls(entity, conversation))
    for night in range(2, NIGHT_COUNT + 1):
        with clock.override_time(end_time + timedelta(days=night)):
            run_dream(entity)
    with clock.override_time(end_time + timedelta(days=NIGHT_COUNT + 1)):
        last_recall = statistics.mean(compute_recalls(entity, conversation))
    print(
        f"Recall@10 on {conversation.name}: {first_recall:.3f} after one night, {last_recall:.3f} after {NIGHT_COUNT}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directories", nargs="*", type=Path, metavar="DATA", help="measured with the bundled set")
    parser.add_argument("--year", action="store_true", help="instead, dream 365 nights over the first conversation")
    peers.add_peer_arguments(parser)
    arguments = parser.parse_args()
    conversations = load_conversations(*arguments.directories, BUNDLED_DATA_DIRECTORY)
    with tempfile.TemporaryDirectory() as home, Animawake(home) as workspace:
        if arguments.year:
            print_recall_after_year(workspace, conversations[0])
        else:
            print_recall_table(workspace, conversations, arguments.peer)
