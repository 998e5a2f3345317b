"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
const time = unpack(data.time, Float32Array), xy = unpack(data.xy, Int16Array);
const attention = unpack(data.attention, Uint8Array), probability = unpack(data.probability, Uint8Array);
const PLAYERS = 22, MISSING = -32768, INK = "#1c2430", [LENGTH, WIDTH] = data.pitch;
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;

// Names reach the page only as text nodes and attributes, never as markup.
function add(parent, tag, properties = {}, style = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.style, style);
  return parent.appendChild(element);
}

function place(step, slot) {
  const at = 2 * (step * (PLAYERS + 1) + slot);
  return xy[at] === MISSING ? null : [xy[at] / 10, xy[at + 1] / 10];
}

// A context in metres from the centre spot, with y up.
function pitchContext(canvas, pixels, grass) {
  const scale = pixels / (LENGTH + 6);
  [canvas.width, canvas.height] = [pixels, Math.round((WIDTH + 6) * scale)];
  const context = canvas.getContext("2d");
  context.fillStyle = grass;
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.setTransform(scale, 0, 0, -scale, canvas.width / 2, canvas.height / 2);
  return context;
}

function disc(context, [x, y], radius, fill, stroke) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: fill, strokeStyle: stroke });
  context.fill();
  context.stroke();
}

function markings(context, lineWidth) {
  context.lineWidth = lineWidth;
  disc(context, [0, 0], 9.15, "transparent", "#9aa5ae");
  for (const side of [-1, 1])
    for (const [depth, reach] of [[LENGTH / 2, WIDTH / 2], [16.5, 20.16], [5.5, 9.16], [-1.5, 3.66]])
      context.strokeRect(side * LENGTH / 2, -reach, -side * depth, 2 * reach);
}

function stepAt(possession, seconds) {
  let step = possession.first;
  while (step + 1 < possession.stop && time[step + 1] <= seconds + 1e-3) step++;
  return step;
}

const replay = { segment: 0, seconds: 0, until: 0, playing: false, tick: 0 };
const buttons = [];
const bars = data.phases.map((name, phase) => {
  const list = byId("probabilities");
  add(list, "span", { textContent: name });
  return [add(add(list, "div"), "i", {}, { background: data.colours[phase] }), add(list, "output")];
});

function draw() {
  const number = data.segments[replay.segment].possession, possession = data.possessions[number], now = replay.seconds;
  const step = stepAt(possession, now), next = Math.min(step + 1, possession.stop - 1);
  const share = next > step ? Math.max(0, (now - time[step]) / (time[next] - time[step])) : 0;
  const context = pitchContext(byId("pitch"), 1400, "#edf4ee");
  markings(context, 0.18);
  for (let slot = 0; slot <= PLAYERS; slot++) {
    const from = place(step, slot), to = place(next, slot);
    if (!from) continue;
    // A slot that jumps has changed hands, and does not glide.
    const glides = to && (slot === PLAYERS || Math.hypot(to[0] - from[0], to[1] - from[1]) < 6);
    const at = glides ? from.map((value, axis) => value + share * (to[axis] - value)) : from;
    const radius = 0.6 + 2.2 * Math.sqrt(attention[step * PLAYERS + slot] / 255);
    if (slot === PLAYERS) disc(context, at, 0.65, "white", INK);
    else disc(context, at, radius, data.teamColours[slot < PLAYERS / 2 ? 0 : 1], "white");
  }
  bars.forEach(([bar, figure], phase) => {
    bar.style.width = figure.textContent = `${Math.round(probability[step * bars.length + phase] / 2.55)}%`;
  });
  const current = data.segments.findLastIndex((s) => s.possession === number && s.start <= now + 1e-3);
  if (current >= 0) replay.segment = current;
  buttons.forEach((button, index) => button.classList.toggle("chosen", index === replay.segment));
  const phase = data.segments[replay.segment].phase;
  const chance = data.chances.findLast(([own, seconds]) => own === number && seconds <= now + 1e-3);
  byId("now").textContent = `${data.teams[possession.team]}: ${data.phases[phase]}`;
  byId("where").textContent = `${data.intentions[data.parent[phase]]} · period ${possession.period} · possession ${number + 1}`;
  byId("chance").textContent = chance ? `Chance that this possession ends in a shot: ${Math.round(100 * chance[2])}%` : "";
  byId("clock").textContent = clock(now);
  byId("scrub").value = now;
}

function advance(now) {
  replay.seconds = Math.min(replay.seconds + Math.max(0, now - replay.tick) / 1000, replay.until);
  replay.tick = now;
  draw();
  if (replay.seconds >= replay.until) setPlaying(false);
  else replay.request = requestAnimationFrame(advance);
}

function setPlaying(playing) {
  cancelAnimationFrame(replay.request);
  Object.assign(replay, { playing, tick: performance.now() });
  byId("play").textContent = playing ? "Pause" : "Play";
  if (playing) replay.request = requestAnimationFrame(advance);
}

function choose(index, playing) {
  replay.segment = Math.max(0, Math.min(index, data.segments.length - 1));
  const segment = data.segments[replay.segment], own = data.segments.filter((s) => s.possession === segment.possession);
  Object.assign(replay, { seconds: segment.start, until: segment.end - 0.01 });
  Object.assign(byId("scrub"), { min: own[0].start, max: own.at(-1).end - 0.01 });
  draw();
  setPlaying(playing);
}

function buildTimeline() {
  const longest = Math.max(1, ...data.periods.map(([, seconds]) => seconds));
  const percent = (seconds) => `${100 * seconds / longest}%`;
  const tracks = new Map(data.periods.map(([period, seconds]) => {
    const row = add(byId("timeline"), "div", { className: "period" }), names = add(row, "div");
    add(names, "b", { textContent: `Period ${period}` });
    for (const textContent of ["Possession", "Intention", "Phase"]) add(names, "span", { textContent });
    const track = add(add(row, "div", { className: "scroll" }), "div", { className: "track" });
    for (let at = 0; at < seconds; at += 300) add(track, "span", { className: "tick", textContent: `${at / 60}′` }, { left: percent(at) });
    return [period, track];
  }));
  data.segments.forEach((segment, index) => {
    const { period, team } = data.possessions[segment.possession], intention = data.parent[segment.phase];
    const lane = (tag, className, background, title) => add(tracks.get(period), tag, { className, title, onclick: () => choose(index, true) },
      { left: percent(segment.start), width: percent(segment.end - segment.start), background });
    lane("div", "possession", data.teamColours[team], data.teams[team]);
    lane("div", "intention", data.intentionColours[intention], data.intentions[intention]);
    buttons.push(lane("button", "segment", data.colours[segment.phase], `${clock(segment.start)} ${data.teams[team]}: ${data.phases[segment.phase]}`));
  });
  for (const [period, seconds, team] of data.shots) {
    const before = data.segments.findLastIndex((s) => data.possessions[s.possession].period === period && s.start < seconds - 2);
    const properties = { className: "shot", textContent: "▼", title: `${clock(seconds)} shot by ${data.teams[team]}` };
    const mark = add(tracks.get(period), "span", properties, { left: percent(seconds), color: data.teamColours[team] });
    if (before >= 0) mark.onclick = () => choose(before, true);
  }
}

function drawMap(canvas) {
  const team = Number(canvas.dataset.team), phase = Number(canvas.dataset.phase), COLUMNS = 18, ROWS = 12;
  const counts = new Float32Array(COLUMNS * ROWS), cell = (value, size, cells) => Math.max(0, Math.min(cells - 1, Math.floor((value / size + 0.5) * cells)));
  for (const segment of data.segments) {
    const possession = data.possessions[segment.possession];
    if (possession.team !== team || segment.phase !== phase) continue;
    for (let step = stepAt(possession, segment.start); step < possession.stop && time[step] < segment.end; step++) {
      const [x, y] = place(step, PLAYERS).map((value) => team ? -value : value);
      counts[cell(y, WIDTH, ROWS) * COLUMNS + cell(x, LENGTH, COLUMNS)]++;
    }
  }
  const context = pitchContext(canvas, 440, "white"), most = Math.max(1, ...counts);
  context.fillStyle = data.colours[phase];
  counts.forEach((count, at) => {
    context.globalAlpha = (count / most) ** 0.7;
    context.fillRect((at % COLUMNS / COLUMNS - 0.5) * LENGTH, (Math.floor(at / COLUMNS) / ROWS - 0.5) * WIDTH, LENGTH / COLUMNS, WIDTH / ROWS);
  });
  context.globalAlpha = 1;
  markings(context, 0.4);
}

buildTimeline();
document.querySelectorAll(".maps canvas").forEach(drawMap);
byId("zoom").oninput = ({ target }) => byId("timeline").style.setProperty("--zoom", target.value);
byId("previous").onclick = () => choose(replay.segment - 1, true);
byId("next").onclick = () => choose(replay.segment + 1, true);
byId("scrub").oninput = ({ target }) => {
  setPlaying(false);
  replay.seconds = Number(target.value);
  draw();
};
byId("play").onclick = () => {
  replay.until = Number(byId("scrub").max);
  if (replay.seconds >= replay.until - 1e-3) replay.seconds = Number(byId("scrub").min);
  setPlaying(!replay.playing);
};
if (data.segments.length) {
  const duration = (segment) => segment.end - segment.start;
  choose(data.segments.indexOf(data.segments.reduce((a, b) => duration(b) > duration(a) ? b : a)), false);
}
