import pytest

from animawake.nlp.summary import summarize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana: Hey Ben! So good to see you! I quit my job last week. How are you?", "I quit my job last week."),
        ("Ana: Yeah, Ben, we adopted a puppy! [photo: a dog]", "We adopted a puppy!"),
        ("Ana: Hi!", "Hi!"),
        ("The build broke. I pinned lxml to 5.2.", "The build broke. I pinned lxml to 5.2."),
        ("```\nmake all\n```", "``` make all ```"),
        ("语" * 500, "语" * 199 + "…"),
    ],
)
def test_summary_keeps_the_informative_sentences(text, expected):
    assert summarize_text(text, "Ana" if text.startswith("Ana") else None) == expected
