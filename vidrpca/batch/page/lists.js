// The lists of events and of clips, their filters, and stepping through them.
const PAGE_ROWS = 100;
const NARROWEST_MARK = 1.5;  // per cent of a timeline
const FILTERS = ["folder", "search", "from", "to", "order"];
const RANKS = {
  activity: clip => clip.events ? clip.active / (clip.duration || 1) : -1,
  events: clip => clip.events?.length ?? -1,
  name: () => 0,  // the clips arrive in the order of their names
  trouble: clip => ({failed: 4, damaged: 3, pending: 1, ok: clip.message ? 2 : 0})[clip.status],
};
const list = byId("list"), rows = byId("rows");
let shownClips = [], shownEvents = [], chosen = {};

const onClips = () => (state.list ?? (events.length ? "events" : "clips")) === "clips";
const shownRows = () => onClips() ? shownClips : shownEvents;

function choose(clip, event) {
  const place = shownRows().indexOf(onClips() ? clip : event);
  const page = place < 0 ? state.page ?? "" : Math.floor(place / PAGE_ROWS) || "";
  keep({clip: clip.name, event: event ? event.number + 1 : "", page}, true);
  showChoice();
  drawRows();
  rows.querySelector(".playing")?.scrollIntoView({block: "nearest"});
}

function step(by) {
  const place = shownEvents.indexOf(chosen.event);
  const event = shownEvents[place < 0 ? 0 : place + by];
  if (event) choose(event.clip, event);
}

function showChoice() {
  const clip = clips.find(({name, events}) => events && name.toWellFormed() === state.clip);
  chosen = {clip, event: clip?.events[state.event - 1]};
  byId("player").hidden = !clip;
  byId("hint").hidden = Boolean(clip);
  if (!clip) { loading.abort(); return video.pause(); }
  byId("siblings").replaceChildren(...(clip.events.length > 1 ? clip.events : []).map(event => button(
    () => choose(clip, event), {textContent: offset(event.start), ariaPressed: event === chosen.event})));
  byId("draw").hidden = !clip.scene;
  play(clip, chosen.event);
}

function drawTimeline(timeline, clip) {
  const svg = timeline.querySelector("svg");
  svg.setAttribute("viewBox", `0 -100 ${clip.timeline.length} 100`);
  // Heights follow the objects' width rather than their area, so that small ones still show.
  const bars = clip.timeline.map(share => `V${-Math.min(100, 220 * Math.sqrt(share))}h1`);
  svg.firstChild.setAttribute("d", `M0 0${bars.join("")}V0z`);
  // Marks are moved apart until each can be clicked.
  const least = Math.min(NARROWEST_MARK, 100 / clip.events.length);
  const share = time => 100 * (time - clip.start) / clip.duration;
  let free = 0;
  clip.events.forEach((event, number) => {
    const last = 100 - least * (clip.events.length - number - 1);
    const left = Math.min(Math.max(share(event.start), free), last - least);
    free = Math.min(Math.max(share(event.end), left + least), last);
    const title = `Play ${offset(event.start)} – ${offset(event.end)}`;
    const mark = button(click => { click.stopPropagation(); choose(clip, event); }, {className: "event", title});
    Object.assign(mark.style, {left: `${left}%`, width: `${free - left}%`});
    timeline.append(mark);
  });
}

function makeRow(clip, event, name, facts) {
  const row = byId("row").content.firstElementChild.cloneNode(true);
  const part = selector => row.querySelector(selector);
  part(".name").textContent = name;
  part(".facts").textContent = facts.filter(Boolean).join(" · ");
  part(".message").textContent = (clip.status === "failed" ? "Failed: " : "") + clip.message;
  part(".thumbnail").disabled = !clip.events;
  if (clip.events) {
    const src = `${clip.folder}/${event?.thumbnail ?? clip.thumbnail}`;
    part(".thumbnail").append(Object.assign(new Image(), {loading: "lazy", src, alt: ""}));
    row.onclick = () => choose(clip, event ?? clip.events[0]);
  }
  row.classList.toggle("playing", event ? event === chosen.event : clip === chosen.clip);
  if (clip.events && !event) drawTimeline(part(".timeline"), clip);
  else part(".timeline").remove();
  return row;
}

function eventRow(event) {
  const extent = event.photos ? count(event.photos.length, "photo") : length(event.end - event.start);
  return makeRow(event.clip, event, when(event), [event.clip.name, extent]);
}

function clipRow(clip) {
  if (!clip.events) return makeRow(clip, null, clip.name, [clip.status === "pending" && "Not done yet"]);
  const percent = 100 * clip.active / clip.duration;
  const activity = clip.active && percent < 1 ? length(clip.active) : `${Math.round(percent) || 0}%`;
  const extent = clip.photos ? count(clip.photos, "photo") : offset(Math.round(clip.duration));
  return makeRow(clip, null, clip.name, [`${activity} active`, count(clip.events.length, "event"), extent]);
}

// One page of rows at a time is as quick with thousands of them as with ten.
function drawRows() {
  const all = shownRows(), pages = Math.max(Math.ceil(all.length / PAGE_ROWS), 1);
  const page = Math.min(Number(state.page) || 0, pages - 1), scroll = list.scrollTop;
  rows.replaceChildren(...all.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS).map(onClips() ? clipRow : eventRow));
  list.scrollTop = scroll;
  byId("pager").hidden = pages === 1;
  byId("pages").textContent = `${page + 1} of ${pages}`;
  for (const [id, other] of [["earlier", page - 1], ["later", page + 1]]) {
    byId(id).disabled = other < 0 || other >= pages;
    byId(id).onclick = () => { list.scrollTop = 0; keep({page: other || ""}, true); drawRows(); };
  }
  const place = shownEvents.indexOf(chosen.event);
  byId("previous").disabled = place < 1;
  byId("next").disabled = place + 1 >= shownEvents.length;
}

function filter() {
  const wanted = (state.search ?? "").toLowerCase(), rank = RANKS[state.order] ?? RANKS.activity;
  const within = state.folder ? `${state.folder}/` : "";
  shownClips = clips.filter(({name}) => name.toWellFormed().startsWith(within) && name.toLowerCase().includes(wanted));
  shownClips.sort((a, b) => rank(b) - rank(a));
  const kept = new Set(shownClips), inClips = events.filter(event => kept.has(event.clip));
  const isTimed = !onClips() && Boolean(state.from || state.to);
  const from = state.from ? new Date(state.from).getTime() : -Infinity;
  const to = state.to ? new Date(state.to).getTime() + 60_000 : Infinity;  // the whole of its minute
  shownEvents = !isTimed ? inClips : inClips.filter(({date, start, end}) =>
    date && date.getTime() + 1000 * (end - start) >= from && date < to);
  const untimed = isTimed ? inClips.filter(event => !event.date).length : 0;
  byId("totals").textContent = [
    count(shownEvents.length, "event"), count(shownClips.length, "clip"),
    untimed && `${count(untimed, "event")} with no clock time left out`].filter(Boolean).join(" · ");
  const number = status => shownClips.filter(clip => clip.status === status && (status !== "ok" || clip.message)).length;
  const words = {failed: "failed", damaged: "damaged", pending: "not done", ok: "with warnings"};
  const trouble = Object.keys(words).filter(number).map(status => `${count(number(status), "clip")} ${words[status]}`);
  Object.assign(byId("trouble"), {textContent: trouble.join(" · "), hidden: !trouble.length});
  document.body.className = onClips() ? "on-clips" : "on-events";
  byId("show-clips").ariaPressed = onClips();
  byId("show-events").ariaPressed = !onClips();
}

function refilter(changes, isStep) {
  list.scrollTop = 0;
  keep({...changes, page: ""}, isStep);
  byId("order").value = state.order ?? "";
  filter();
  drawRows();
}

function restore() {
  readState();
  for (const id of [...FILTERS, "speed"]) byId(id).value = state[id] ?? "";
  filter();
  showChoice();
  drawRows();
  list.scrollTop = history.state?.scroll ?? 0;
  if (!history.state) rows.querySelector(".playing")?.scrollIntoView({block: "nearest"});
}

const folders = new Set(clips.flatMap(({camera}) =>
  camera ? camera.split("/").map((_, depth, parts) => parts.slice(0, depth + 1).join("/")) : []));
for (const folder of folders) byId("folder").append(new Option(folder, folder.toWellFormed()));
byId("folder").hidden = !folders.size;
byId("filters").open = !matchMedia("(max-width: 800px)").matches;
matchMedia("(max-width: 800px)").onchange = ({matches}) => { byId("filters").open = !matches; };
for (const id of FILTERS) byId(id).oninput = byId(id).onchange = () => {
  if (byId(id).value !== (state[id] ?? "")) refilter({[id]: byId(id).value});
};
byId("show-events").onclick = () => refilter({list: "events"}, true);
byId("show-clips").onclick = () => refilter({list: "clips"}, true);
byId("trouble").onclick = () => refilter({list: "clips", order: "trouble"}, true);
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("draw").onclick = () => editRegions(chosen.clip);
let scrolling;
list.onscroll = () => {  // browsers limit how often the address may change
  clearTimeout(scrolling);
  scrolling = setTimeout(() => keep({}), 150);
};
addEventListener("keydown", press => {
  const by = {ArrowRight: 1, n: 1, ArrowLeft: -1, p: -1}[press.key];
  const isElsewhere = press.target.matches("input, select, textarea") || byId("regions").open;
  if (by && !isElsewhere && !(press.altKey || press.ctrlKey || press.metaKey)) {
    press.preventDefault();
    press.stopPropagation();
    step(by);
  }
}, {capture: true});
onpopstate = restore;
restore();
