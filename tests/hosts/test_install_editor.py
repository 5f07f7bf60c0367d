import json

import pytest
from fuzzing import examples
from hypothesis import given
from hypothesis import strategies as st

from memsvc.hosts.install.files import Receipt
from memsvc.hosts.install.json5 import Editor, parse
from memsvc.hosts.install.json_settings import JsonSettings

GAPS = st.sampled_from(["", " ", "\n", "\n  ", " \r\n\t", "\n\n", ' // a "}, \n', "/* ], // */", "\n/*\n * b */ "])
TEXTS = st.text("a\"'\\/*,}]\n 记😀", max_size=4)
SCALARS = st.sampled_from([("0x1F", 31), ("+.5", 0.5), ("null", None), ("true", True), (r"'it\'s'", "it's")])


@st.composite
def documents(draw, depth=0):
    """JSON5 text, and the value that it stands for."""
    kind = draw(st.sampled_from(["{}", "[]", "", ""] if depth < 3 else [""])) if depth else "{}"
    if not kind:
        return draw(SCALARS | TEXTS.map(lambda text: (json.dumps(text), text)))
    values, members = {}, []
    for key in "abc"[: draw(st.integers(0, 3))]:
        text, values[key] = draw(documents(depth + 1))
        label = draw(st.sampled_from([key, f'"{key}"', f"'{key}'"])) + draw(GAPS) + ":" if kind == "{}" else ""
        members.append(draw(GAPS) + label + draw(GAPS) + text + draw(GAPS))
    trailing = "," if members and draw(st.booleans()) else ""
    text = kind[0] + ",".join(members) + trailing + draw(GAPS) + kind[1]
    return text, values if kind == "{}" else list(values.values())


def containers(value, place=()):
    if isinstance(value, dict | list):
        yield place, value
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from containers(value[key], (*place, key))


@examples(200)
@given(documents(), st.data())
def test_an_addition_means_what_it_should_and_keeps_the_comments(document, data):
    text, value = document
    editor = JsonSettings(text, Receipt("settings.json"))
    assert editor.get(()) == value
    place, container = data.draw(st.sampled_from(list(containers(value))))
    added = {"text": data.draw(TEXTS), "list": [1, 2]}
    if isinstance(container, list):
        editor.append(place, added)
        place = (*place, len(container))
        container.append(added)
    else:
        editor.assign(place := (*place, "new", "deeper"), added)
        container["new"] = {"deeper": added}
    assert parse(editor.text).value == value
    editor.remove(place)
    assert [editor.text.count(mark) for mark in ("// a", "/* ]", "* b")] == [
        text.count(mark) for mark in ("// a", "/* ]", "* b")
    ]


@examples(200)
@given(documents(), st.data())
def test_removing_any_member_leaves_the_others(document, data):
    text, value = f"{{top: {document[0]}}}", {"top": document[1]}
    place, container = data.draw(st.sampled_from([pair for pair in containers(value) if pair[1]]))
    key = data.draw(st.sampled_from(list(container) if isinstance(container, dict) else range(len(container))))
    editor = Editor(text)
    editor.remove((*place, key))
    del container[key]
    assert parse(editor.text).value == value


@pytest.mark.parametrize("indent", [2, 4, "\t"])
def test_plain_json_stays_plain_and_keeps_its_indent(indent):
    editor = JsonSettings(json.dumps({"a": {"b": 1}}, indent=indent), Receipt("settings.json"))
    editor.append(("x", "y"), {"z": [1]})
    assert editor.text == json.dumps({"a": {"b": 1}, "x": {"y": [{"z": [1]}]}}, indent=indent)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ('{\n  "a": 1\n  "b": 2\n}', "line 3, column 3"),
        ('{"a": "open\n}', "line 1, column 7"),
        ("{a 1}", "line 1, column 4"),
        ("{} /* open", "line 1, column 4"),
        ("[,]", "line 1, column 2"),
        ("[" * 5000, "line 1, column 202"),
    ],
    ids=["comma", "string", "colon", "comment", "value", "depth"],
)
def test_a_syntax_error_names_its_place(text, place):
    with pytest.raises(ValueError, match=f"{place}$"):
        parse(text)
