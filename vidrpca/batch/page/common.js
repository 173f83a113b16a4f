"use strict";
// The results, the state that the address keeps, and words.
const byId = id => document.getElementById(id);
const clips = JSON.parse(byId("clips").textContent);
const events = [];
for (const clip of clips) {
  clip.camera = clip.name.slice(0, Math.max(clip.name.lastIndexOf("/"), 0));
  clip.active = 0;
  clip.events?.forEach((event, number) => {
    // A time with no zone is taken as it stands, and one with a zone is shown in the viewer's.
    events.push(Object.assign(event, {clip, number, date: event.time ? new Date(event.time) : null}));
    clip.active += event.end - event.start;
  });
}
events.sort((a, b) => a.date && b.date ? a.date - b.date : !a.date - !b.date);

// All that the viewer has chosen is in the address, so that Back and a reload keep it.
let state = {};
const readState = () => { state = Object.fromEntries(new URLSearchParams(location.hash.slice(1))); };

function keep(changes, isStep = false) {
  const entries = Object.entries({...state, ...changes}).filter(([, value]) => value !== "");
  const address = `#${new URLSearchParams(entries)}`;
  history[isStep ? "pushState" : "replaceState"]({scroll: byId("list").scrollTop}, "", address);
  readState();
}

const two = n => String(n).padStart(2, "0");
const count = (n, thing) => `${n.toLocaleString("en")} ${thing}${n === 1 ? "" : "s"}`;

function offset(seconds) {
  const whole = Math.floor(seconds), hours = Math.floor(whole / 3600);
  const minutes = Math.floor(whole / 60) % 60;
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

const length = seconds => seconds < 60 ? `${Number(seconds.toFixed(seconds < 0.1 ? 2 : 1))} s` : offset(seconds);

function when({date, start}) {
  if (!date) return `At ${offset(start)}`;
  const day = [date.getFullYear(), date.getMonth() + 1, date.getDate()].map(two).join("-");
  return `${day} ${[date.getHours(), date.getMinutes(), date.getSeconds()].map(two).join(":")}`;
}

function button(onclick, properties) {
  return Object.assign(document.createElement("button"), {onclick}, properties);
}
