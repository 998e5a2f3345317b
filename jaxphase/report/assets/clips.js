// The list of clips and its filters. The address holds both, so that a link or a reload brings them back.
const filters = [...byId("filters").elements];
let listed = [];

function address(clip) {
  const chosen = filters.filter((own) => own.value && !own.disabled).map((own) => [own.name, own.value]);
  return `#${new URLSearchParams(clip ? [...chosen, ["clip", clip.id]] : chosen)}`;
}

function choose(index, playing) {
  const clip = listed[index], list = byId("clips"), item = list.children[index];
  list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", false);
  load(clip, playing);
  byId("link").href = address(clip);
  if (!clip) return;
  item.setAttribute("aria-selected", true);
  list.setAttribute("aria-activedescendant", item.id);
  list.scrollTop = Math.max(item.offsetTop + item.offsetHeight - list.clientHeight, Math.min(list.scrollTop, item.offsetTop));
  byId("position").textContent = `${index + 1} of ${listed.length}`;
  byId("previous").ariaDisabled = index === 0;
  byId("next").ariaDisabled = index === listed.length - 1;
}

function go(index, playing = true) {
  if (listed.length && !listed[index]) return;
  choose(index, playing);
  history.replaceState(null, "", address(listed[index]));
}

const step = (by) => go(listed.indexOf(replay.clip) + by);

function relist() {
  for (const own of filters) {
    const kind = own.parentElement.dataset.kind;
    own.disabled = own.parentElement.hidden = Boolean(kind) && kind !== byId("filters").elements.kind.value;
  }
  listed = data.clips.filter((clip) => filters.every((own) => own.disabled || !own.value || clip.tags[own.name]?.includes(own.value)));
  byId("clips").replaceChildren();
  listed.forEach((clip, index) => {
    const item = add(byId("clips"), "li", { id: clip.id, role: "option" }, { borderLeftColor: clip.colour });
    add(item, "b", { textContent: clip.minute });
    add(item, "span", { textContent: ` ${data.matches[clip.match].teams[clip.team]}` }, { color: data.teamColours[clip.team] });
    add(item, "span", { textContent: `: ${clip.title}` });
    add(item, "small", { textContent: clip.detail });
    item.onclick = () => {
      go(index);
      byId("pitch").scrollIntoView({ block: "nearest" });
    };
  });
  byId("count").textContent = listed.length ? `${listed.length} clip${listed.length > 1 ? "s" : ""}` : "No clip fits these choices.";
}

function follow(playing) {
  const wanted = new URLSearchParams(location.hash.slice(1)), clip = data.clips.find(({ id }) => id === wanted.get("clip"));
  for (const own of filters) {
    own.value = wanted.get(own.name) ?? (own.name === "kind" && clip ? clip.tags.kind[0] : "");
    own.selectedIndex = Math.max(0, own.selectedIndex);
  }
  relist();
  if (!location.hash.includes("=")) return choose(0, false);
  go(Math.max(0, listed.indexOf(clip)), playing);
  byId("viewer").scrollIntoView();
  byId("play").focus({ preventScroll: true });
}

byId("filters").onchange = () => {
  relist();
  go(0, false);
};
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("link").onclick = ({ currentTarget }) => navigator.clipboard?.writeText(currentTarget.href).catch(() => {});
byId("clips").onkeydown = (event) => {
  const toggle = () => setPlaying(!replay.playing);
  const actions = { ArrowDown: () => step(1), ArrowUp: () => step(-1), Home: () => go(0), End: () => go(listed.length - 1), " ": toggle, Enter: toggle };
  if (!actions[event.key] || !listed.length) return;
  event.preventDefault();
  actions[event.key]();
};
for (const row of document.querySelectorAll("tr:has(a)"))
  row.onclick = ({ target }) => target.closest("a") || (target.querySelector("a") ?? row.querySelector("a")).click();
window.onhashchange = () => location.hash.includes("=") && follow(true);
follow(false);
