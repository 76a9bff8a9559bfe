from animawake.text.formatting import format_counter


def test_counter_of_one_is_singular():
    singular_forms = {
        "traces aged": "trace aged",
        "memories linked to subjects": "memory linked to subjects",
        "new tags": "new tag",
        "notes folders read": "notes folder read",
        "left out": "left out",
        "tokens": "token",
    }
    for counter, singular in singular_forms.items():
        assert format_counter(1, counter) == f"1 {singular}"
    assert format_counter(1200, "traces aged") == "1,200 traces aged"
