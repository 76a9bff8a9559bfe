"""No field of a memory puts a control character or Markdown structure into any output."""

import json
import logging
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from animawake import log
from animawake.sources.exporters import markdown
from animawake.startup.token_budget import escape_line
from animawake.text.sanitization import escape_json_controls, sanitize_strings, sanitize_text

CONTROLS = "\x07\x1b]0;\x7f\x85\x9d\r\u202e\u2067"
CONTROL_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FRAGMENTS = [*"#>-+*_=`~[]()<!|:&\\ \t\n\r\u2028\u202ea", "```", "---", "1. ", "2)", "<div>", "[a]: b", "    ", "&amp;"]
MARKUP = st.lists(st.sampled_from(FRAGMENTS), max_size=12).map("".join)


def get_token_types(text):
    environment = {}
    blocks = PARSER.parse(text, environment)
    assert not environment.get("references")
    return [token.type for block in blocks for token in (block, *(block.children or ()))]


@pytest.fixture
def memory(ada):
    fields = {name: f"{name}{CONTROLS}x" for name in ("speaker", "project", "lesson")}
    ada.remember(f"We decided on tin {CONTROLS} roofs.", "trace", **fields)
    return ada.remember(f"Slate {CONTROLS} leaks.", "insight", pinned=True, **fields)


def test_command_output_has_no_control_characters(ada, memory, cli):
    for arguments in (["startup"], ["search", "slate"]):
        output = cli(*arguments)
        assert "Slate" in output
        assert not CONTROL_PATTERN.search(output)
    assert not CONTROL_PATTERN.search(cli("import", f"missing{CONTROLS}.md", fails=True))
    assert not CONTROL_PATTERN.search(cli("startup", f"extra{CONTROLS}", fails=True))


def test_json_output_is_lossless(memory, cli):
    assert cli("search", "slate", "--json")["results"][0]["text"] == memory.text
    assert memory.text in [json.loads(line).get("text") for line in cli("export").rstrip().split("\n")]
    escaped = escape_json_controls(json.dumps(memory.text, ensure_ascii=False))
    assert not CONTROL_PATTERN.search(escaped)
    assert json.loads(escaped) == memory.text


def test_generated_text_has_no_control_characters(ada, memory, home):
    journal = ada.dream(only=["salience", "journal"]).journal
    assert "tin" in journal
    log.configure_logging(ada.entity_context.home)
    logging.getLogger("animawake").warning("%s", CONTROLS)
    pages = [text for _, text in markdown.render_pages(ada.entity_context.entity_store)]
    log_text = (home / log.LOG_FILE_NAME).read_text("utf-8")
    assert not CONTROL_PATTERN.search("".join([journal, ada.startup().text, log_text, *pages]))


def test_ordinary_text_is_unchanged():
    text = "שלום\u200f\tcafé 👩\u200d🔬\nمی\u200cروم"
    assert sanitize_text(text) == text
    assert sanitize_strings({"a": [1, "b\r\nc\x1b"]}) == {"a": [1, "b\nc\N{REPLACEMENT CHARACTER}"]}


@given(MARKUP)
def test_exported_text_is_only_paragraphs(text):
    token_types = get_token_types(f"- {markdown.escape_text(text)} end")
    assert set(token_types[2:-2]) <= {"paragraph_open", "paragraph_close", "inline", "text", "softbreak"}


def test_exported_text_renders_as_written():
    text = "1. a_b *c* <d> [e](f) `g` &amp; \\"
    [_, inline, _] = PARSER.parse(markdown.escape_text(text))
    assert "".join(token.content for token in inline.children) == text


@given(MARKUP)
def test_startup_line_opens_no_block(text):
    for source, block_count in ((f"You are ada.\n{escape_line(text)}", 3), (f"- {escape_line(text)} [id]", 7)):
        assert len(PARSER.parse(source)) == block_count
        assert not {"heading_open", "html_inline", "image"} & {*get_token_types(source)}
