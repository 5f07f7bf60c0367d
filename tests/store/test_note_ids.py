from notes import entries_of

NOTE = "## Atlas\n- port 81\n- port 81\n## Birch\n- port 81\n"


def ids(workspace, text, path="memory/2026-03-02.md"):
    return [entry.id for entry in entries_of(workspace, text, path)]


def test_equal_lines_differ_by_occurrence_heading_and_day(workspace):
    assert len({*ids(workspace, NOTE), *ids(workspace, NOTE, "memory/2026-03-03.md")}) == 6


def test_ids_survive_inserted_lines(workspace):
    assert ids(workspace, NOTE) == ids(workspace, NOTE.replace("## Atlas\n", "## Atlas\n\n- new\n"))[1:]


def test_ids_survive_a_move(workspace):
    assert ids(workspace, NOTE) == ids(workspace, NOTE, "memory/archive/2026-03-02-hosts.md")


def test_ids_ignore_formatting_but_not_wording(workspace):
    assert ids(workspace, "- port 81") == ids(workspace, "* **Port**  81 <!-- importance: 9 -->")
    assert ids(workspace, "- port 81") != ids(workspace, "- port 82")


def test_an_annotated_id_is_kept_and_its_copy_gets_another(workspace):
    first, copy = ids(workspace, "- one <!-- m:k3f9 fact user -->\n- two <!-- m:k3f9 fact user -->\n")
    assert first == "k3f9" != copy
