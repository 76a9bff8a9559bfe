"""Links and front matter, with any line endings and byte-order mark."""

from datetime import UTC, datetime
from urllib.parse import quote

from hypothesis import given
from hypothesis import strategies as st

from animawake.sources import markdown
from animawake.sources.notes import rewrite
from animawake.sources.notes.change import compute_change_set
from animawake.sources.notes.chunks import split_note
from animawake.sources.notes.link_resolver import LinkResolver
from animawake.sources.notes.syntax import ParsedNote


def test_links_are_found_only_in_prose():
    text = (
        '---\nup: "[[A]]"\n---\n[[B#h|label]] ![[C.png]] [d](D%20d.md#x "t") [e](<E e.md>) [f](F_(1).md)\n\n'
        "`[[no]]` \\[[no]] <!-- [[no]] --> %% [[no]] %% [w](https://example.org) [m](mailto:a@example.org)\n\n"
        "    [[no]]\n\n> ~~~\n> [[no]]\n> ~~~\n\n- a\n    - [[G]]\n\n"
        '[h]: H.md\n[^1]: no\n[Note]: no link\n<img src="I.png">'
    )
    for file_text in (text, "\ufeff" + text.replace("\n", "\r\n")):
        expected = ["A", "B", "C.png", "D d.md", "E e.md", "F_(1).md", "G", "H.md", "I.png"]
        assert [link.target for link in ParsedNote(file_text).iter_links()] == expected


MODIFIED_AT = datetime(2026, 1, 1, tzinfo=UTC)
WORDS = st.sampled_from(["Kiln", "Café", "上海", "O'Neill", "(old)", "2"])
NAMES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join)
LINK_TEMPLATES = [
    "[[{name}]]",
    "![[{name}#h|x]]",
    "[a [b]]({url})",
    '[t](<{name}> "t")',
    "[t]({url}#h)",
    '<img src="{url}">',
]
PROSE_TEMPLATES = ["{}", "# {}", "> - {}", "| a |\n|---|\n| {} |", "`a` *{}* `b`"]
LITERAL_TEMPLATES = [
    "`{}`",
    "``a ` {}``",
    "````\n```\n{}\n````",
    "> ~~~\n> {}\n> ~~~",
    "<!--\n{}\n-->",
    "%% {} %%",
    "a\n\n\t{}",
]
BLOCKS = st.lists(
    st.tuples(NAMES, st.sampled_from(LINK_TEMPLATES), st.sampled_from(PROSE_TEMPLATES + LITERAL_TEMPLATES)), max_size=6
)
FRONT_MATTERS = ["", "---\n---\n", "---\nType: old\n---\n", "--- \n# note\ntags:\n  - a\nwhy: 'a: b'\n...\n"]
FILE_FORMATS = st.tuples(
    st.sampled_from(["", "\ufeff"]), st.sampled_from(FRONT_MATTERS), st.sampled_from(["\n", "\r\n", "\r"])
)


def build_page(file_format, blocks, new_target=None):
    """Return a page with one link in each block. `new_target` replaces the target of each link in prose."""
    byte_order_mark, front_matter, newline = file_format
    body = ""
    for name, link_template, block_template in blocks:
        target = new_target if new_target and block_template in PROSE_TEMPLATES else name
        body += block_template.format(link_template.format(name=target, url=quote(target))) + "\n\n"
    return byte_order_mark + (front_matter + body).replace("\n", newline)


@given(FILE_FORMATS, BLOCKS)
def test_exactly_the_links_in_prose_are_found_and_rewritten(file_format, blocks):
    text = build_page(file_format, blocks)
    expected_targets = [name for name, _, block_template in blocks if block_template in PROSE_TEMPLATES]
    assert [link.target for link in ParsedNote(text).iter_links()] == expected_targets
    resolver = LinkResolver(["New.md"], is_obsidian=False)
    destination = rewrite.LinkDestination("New.md", keeps_label=False)
    new_text = rewrite.rewrite_links(text, "From.md", resolver, lambda _: destination)
    assert new_text == build_page(file_format, blocks, new_target="New")


@given(FILE_FORMATS, BLOCKS, NAMES)
def test_setting_a_type_changes_nothing_else(file_format, blocks, page_type):
    text = build_page(file_format, blocks)
    new_text = rewrite.set_page_type(text, page_type)
    assert markdown.parse_markdown(new_text).front_matter == markdown.parse_markdown(text).front_matter | {
        "type": [page_type]
    }
    assert ParsedNote(new_text).body == ParsedNote(text).body
    assert ParsedNote(new_text).newline == ParsedNote(text).newline


MARKDOWN_TOKENS = [*"\n\r\t `[]()#|é\u2028\ufeff", "---\n", "```", "[[", "]]", "a", "    ", "%%", ": "]
MARKDOWN_TEXTS = st.lists(st.sampled_from(MARKDOWN_TOKENS)).map("".join)
FILES = st.dictionaries(st.sampled_from("abc"), MARKDOWN_TEXTS)


@given(FILES, FILES)
def test_any_change_set_reverses_exactly_and_any_text_parses(before, after):
    after = dict.fromkeys(before) | after
    change_set = compute_change_set(before, after)
    assert before | change_set.build_new_texts(before) == after
    original_texts = {file.path: before.get(file.path) for file in change_set.files}
    assert change_set.build_inverse().build_new_texts(after) == original_texts
    for note in map(ParsedNote, before.values()):
        assert len(note.masked_text) == len(note.text)
        assert all(note.text[link.start : link.end] == link.target for link in note.iter_links() if link.wiki)
        assert all(note.text[heading.start : heading.end].strip() for heading in note.iter_headings())
        chunks = split_note("ada", "vault", "A.md", note.text, MODIFIED_AT)
        assert all(chunk.line_number <= len(note.line_offsets) for chunk in chunks)
