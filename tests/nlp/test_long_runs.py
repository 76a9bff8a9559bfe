"""Repetitive texts of the maximum memory length. With a quadratic scan, each test would take minutes."""

from animawake.dream.llm import grounding
from animawake.memory.draft import MAX_TEXT_LENGTH
from animawake.nlp.statements import parser
from animawake.nlp.tokenizer import tokenize_text
from animawake.text.sentences import split_sentences


def test_long_compound_is_tokenized():
    assert {"x", "x/x"} < {token.term for token in tokenize_text("x/" * (MAX_TEXT_LENGTH // 2))}


def test_long_whitespace_run_is_not_a_boundary():
    text = f"Left{' ' * MAX_TEXT_LENGTH}right"
    assert split_sentences(text) == [text]
    assert len(grounding.split_clauses(text)) == 1


def test_words_around_a_long_punctuation_run_are_parsed():
    statement = parser.parse_statement(f"Tea {'-' * MAX_TEXT_LENGTH} cools", lambda word: True)
    assert {"Tea", "cools"} <= {word.text for word in statement.words}
