// The preview of a forget, which waits to be confirmed.

import { post } from "./api.js";
import { count, fill, h, sentence } from "./dom.js";
import { action, notices, place, toast, words } from "./parts.js";

const CHANGED = "Nothing was forgotten, because the places have changed. This is the list as it stands now.";

/** Shows in `panel` what `target`, such as {id} or {session}, would remove. `done` gets a note of what remains. */
export async function forgetting(panel, target, cancel, done, told = []) {
  const request = { ...target, agent: "owner" };
  const { removed, similar, remaining, preview } = await post("forget", { ...request, dry_run: true });
  const heading = h("h2", { tabindex: -1 });
  const list = h(".stack", { onchange: recount }, choices(removed, true), similar.length > 0
    && [h("h3", "These only look alike, and stay unless you tick them"), choices(similar, false)]);
  const boxes = [...list.querySelectorAll("input")];
  const ticked = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const all = action("button", "", () => {
    const isEmpty = !ticked().length;
    for (const box of boxes) box.checked = isEmpty && box.name === "removed";
    recount();
  });
  function recount() {
    fill(heading, `This will be removed from ${count(ticked().length, "place")}`);
    fill(all, ticked().length ? "Untick all" : "Tick all");
  }
  const confirm = action("button.danger.primary", "Forget for good", async () => {
    const only = boxes.some((box) => box.checked !== (box.name === "removed")) ? ticked() : undefined;
    if (only?.length === 0) throw new Error("Tick at least one place.");
    let result;
    try {
      // The server wants force above 20 places, which is given only if the preview showed as many.
      result = await post("forget", { ...request, preview, only, force: removed.length + similar.length > 20 });
    } catch (error) {
      if (error.field === "preview") return forgetting(panel, target, cancel, done, [CHANGED]);
      throw error;
    }
    toast(result.remaining.length ? "Forgotten, but not everywhere." : "Forgotten.");
    await done(remnants("The words are still in", result.remaining));
  });
  recount();
  fill(panel, h(".card.warning", heading, notices(told),
    h("p", boxes.length > 1 && "Untick a place to keep it. ",
      target.id && "In a conversation, only the sentences that say it go. ", "This cannot be undone."),
    boxes.length > 1 && h(".actions", all), list, remnants("It will remain in", remaining),
    h(".actions", cancel, confirm)));
  heading.focus({ preventScroll: true });
  panel.scrollIntoView();
}

function choices(found, checked) {
  const places = Map.groupBy(found, (one) => `${one.path}:${one.line}`);
  return h("ul.plain.choices", [...places].map(([key, same]) => h("li",
    h("input", { type: "checkbox", checked, name: checked ? "removed" : "similar", value: key, "aria-label": key }),
    h("div", place(same[0].path, same[0].line), same.map((one) => words(one.text))))));
}

function remnants(heading, remaining) {
  return remaining.length > 0 && h(".related", h("h3", heading), h("ul.plain", remaining
    .map((one) => h("li", h("code", one.line ? `${one.path}:${one.line}` : one.path), ` ${sentence(one.reason)}`))));
}
