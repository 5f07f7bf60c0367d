import { get, put } from "./api.js";
import { fill, h } from "./dom.js";
import { action, meter, title, toast } from "./parts.js";

// An unsaved edit, with the text that it began from. It outlives a change of view.
let draft = null;
addEventListener("beforeunload", (event) => draft && event.preventDefault());

export async function beliefs(_, { reload, setup }) {
  const saved = await get("owner/beliefs");
  let base = draft?.base ?? saved.text;
  const editor = h("textarea.editor", {
    "aria-label": "MEMORY.md", spellcheck: "false", readonly: !setup.may_write,
    placeholder: "# Memory\n\n- One lasting fact or preference on each line",
  }, draft?.text ?? saved.text);
  const [gauge, state, conflict] = [h(".gauge"), h("span.muted", { role: "status" }), h("section")];

  function edited() {
    draft = editor.value === base ? null : { base, text: editor.value };
    const size = [...editor.value].length;
    gauge.classList.toggle("over", size > saved.budget);
    fill(gauge, meter(size, saved.budget, "Size against the budget"),
      h("span", `${size.toLocaleString("en")} of ${saved.budget.toLocaleString("en")} characters`,
        size > saved.budget && ": a host may not load the end"));
    fill(state, draft ? "Not saved" : "");
  }

  async function save() {
    const text = editor.value;
    const result = await put("owner/beliefs", { text, base });
    if (result.merged !== null) return showConflict(result);
    // What was typed while saving is an edit of what was sent, whatever the file has gained since.
    base = editor.value === text ? result.text : text;
    if (editor.value === text && text !== base) editor.value = base;
    fill(conflict);
    edited();
    toast("Saved. The next search uses it.");
  }

  function showConflict(theirs) {
    const side = (heading, text, other) => {
      const known = new Set(other.split("\n"));
      const own = text.split("\n").filter((line) => line.trim() && !known.has(line));
      return h("div", h("h3", heading), own.length ? h("pre", own.join("\n")) : h("p.muted", "No line of its own."));
    };
    const combine = action("button.primary", "Combine both", () => {
      [base, editor.value] = [theirs.text, theirs.merged];
      fill(conflict, h("p.notice", "Both edits are below. A line that both changed is there twice. Check, then save."));
      edited();
      editor.focus();
    });
    fill(conflict, h(".card.warning", { role: "alert" },
      h("h2", "MEMORY.md changed while you were editing"),
      h("p", "Nothing was saved, and neither version is lost."),
      h(".pair", side("Only in yours", editor.value, theirs.text), side("Only in the file", theirs.text, editor.value)),
      h(".actions", combine)));
    combine.focus();
  }

  const saveButton = action("button.primary", "Save", save);
  editor.addEventListener("input", () => (conflict.querySelector("button") && fill(conflict), edited()));
  editor.addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!event.isComposing) saveButton.click();
  });
  edited();
  const discard = action("button", "Discard changes", () => {
    if (!draft || confirm("Discard your unsaved changes?")) (draft = null), reload();
  });
  return [
    title("Beliefs", [
      "An agent starts with as much of MEMORY.md as fits: ", h("a", { href: "#preview" }, "see what is left out"),
      ". A line that you write or edit comes before any log."]),
    gauge, conflict, editor, h(".actions", saveButton, discard, state),
  ];
}
