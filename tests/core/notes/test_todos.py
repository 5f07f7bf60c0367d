def test_open_items_are_listed_once_and_the_latest_first(workspace, memory):
    monday = "- [ ] Call the bank\n- [ ] Order soil\n- [ ] Book the van\n- [x] Pay rent\n\n```\n- [ ] no item\n```\n"
    workspace.write("memory/2026-03-02.md", monday)
    tuesday = "- [x] Order soil\n- [ ] Book the van\n- Shed\n  - [x] Paint it\n  - [ ] Mend the roof\n"
    workspace.write("memory/2026-03-03.md", f"{tuesday}\n## 待办\n- 续签护照\n- ~~买菜~~\n")
    memory.tasks.new("move", steps=["Pack the books"])
    todos = memory.todos()
    assert [(todo.date, todo.line, todo.text) for todo in todos.items] == [
        ("2026-03-03", 2, "Book the van"),
        ("2026-03-03", 5, "Mend the roof"),
        ("2026-03-03", 8, "续签护照"),
        ("2026-03-02", 1, "Call the bank"),
    ]
    assert (len(memory.todos(limit=1).items), memory.todos(limit=1).total) == (1, 4)


def test_the_command_says_how_many_more_there_are(workspace):
    workspace.write("MEMORY.md", "- [ ] Call the bank\n- [ ] Order soil\n")
    assert workspace.run("todos", "--limit", "1").stdout.splitlines() == [
        "MEMORY.md:1  Call the bank",
        "1 more; raise --limit to see them.",
    ]
