// Playing one clip. Its team always attacks to the right.
const replay = { clip: null, now: 0, playing: false, tick: 0, request: 0 };
const GAP_SECONDS = 1.5, SHOT_SHOWN_SECONDS = 1.5, THUMB_PIXELS = 8;
const percent = (share) => `${Math.round(100 * share)}%`;

// Where the ball and each slot are now, or null. They glide between steps, unless a slot changes hands.
function placesNow(match, step) {
  const { clip, now } = replay, gap = match.clock[step + 1] - match.clock[step], turn = clip.team ? -1 : 1;
  return Array.from({ length: PLAYERS + 1 }, (_, slot) => {
    const from = place(match, step, slot), to = place(match, step + 1, slot);
    if (!from || now - match.clock[step] > GAP_SECONDS) return null;
    const same = slot === BALL || match.who[step * PLAYERS + slot] === match.who[(step + 1) * PLAYERS + slot];
    const share = to && same && gap <= GAP_SECONDS ? Math.max(0, now - match.clock[step]) / gap : 0;
    const [x, y] = from.map((value, axis) => turn * (share ? value + share * (to[axis] - value) : value));
    return [x, clip.mirrored ? -y : y];
  });
}

function drawPlay(match) {
  const canvas = byId("pitch"), { context, at, scale, width } = drawPitch(canvas, match.pitch, canvas.clientWidth, "#edf4ee");
  const step = stepAt(match, replay.now), places = placesNow(match, step), radius = Math.max(6.5, 1.35 * scale), ball = places[BALL];
  const seen = places.slice(0, PLAYERS).flatMap((own, slot) => own ? [{ own, slot, ...match.players[match.who[step * PLAYERS + slot]] }] : []);
  const fromBall = ({ own }) => ball ? Math.hypot(own[0] - ball[0], own[1] - ball[1]) : 99;
  seen.sort((a, b) => fromBall(b) - fromBall(a));
  for (const { own, slot } of byId("attention").checked ? seen : [])
    disc(context, at(own), radius * (1 + 2 * Math.sqrt(match.attention[step * PLAYERS + slot] / 255)), "#f5c40077", "transparent");
  const named = byId("names").checked ? seen : seen.slice(-1).filter((own) => fromBall(own) < 3), written = [];
  for (const { own, name } of named.toReversed()) {  // where names would overlap, the one nearer the ball stays
    const [x, y] = at(own), text = name.split(" ").at(-1), reach = 3.2 * text.length;
    if (written.some((other) => Math.abs(other.x - x) < other.reach + reach && Math.abs(other.y - y) < 11)) continue;
    written.push({ x, y, reach });
    write(context, text, [x, y + radius + 7], 10, INK);
  }
  for (const { own, slot, keeper, number } of seen) {
    disc(context, at(own), radius, data.teamColours[slot < PLAYERS / 2 ? 0 : 1], "white", keeper);
    if (number >= 0) write(context, number, at(own), 1.25 * radius, "white");
  }
  if (ball) disc(context, at(ball), 0.5 * radius, "white", INK);
  const shot = match.shots.findLast((own) => own.at <= replay.now && replay.now < own.at + SHOT_SHOWN_SECONDS);
  const caption = shot ? `${shot.label}: ${match.teams[shot.team]}` : !seen.length ? "The players were not tracked here" : ball ? "" : "The ball was not tracked here";
  write(context, caption, [width / 2, 4 * scale + 12], 14, INK);
}

const within = (start, end) => start < replay.clip.end && end > replay.clip.start;
const chancesOf = (match) => match.chances.filter(([start, end, team]) => team === replay.clip.team && within(start, end));

// Under the slider, on its scale: the phases as a strip, the chance of a shot as a curve, and the shots.
function drawCurve(match) {
  const { clip, now } = replay, chances = chancesOf(match), width = byId("curve").clientWidth, floor = chances.length ? 74 : 18;
  const context = contextOf(byId("curve"), width, floor + 10), top = Math.ceil(Math.max(0.2, ...chances.map((own) => own[3])) * 10) / 10;
  const x = (clock) => THUMB_PIXELS + (width - 2 * THUMB_PIXELS) * Math.min(1, Math.max(0, (clock - clip.start) / (clip.end - clip.start)));
  const y = (probability) => floor - 56 * probability / top;
  for (const { start, end, phase, team } of match.segments.filter((own) => within(own.start, own.end))) {
    context.fillStyle = team === clip.team ? data.phases[phase].colour : "#e8ebee";
    context.fillRect(x(start), floor + 2, x(end) - x(start), 8);
  }
  if (chances.length) {
    context.fillStyle = "#c5ccd3";
    for (const level of [0, top]) context.fillRect(x(0), y(level), x(Infinity) - x(0), 1);
    write(context, `Chance of a shot, 0 to ${percent(top)}`, [x(0) + 4, y(top) - 8], 11, GREY, "left");
  }
  Object.assign(context, { strokeStyle: data.teamColours[clip.team], lineWidth: 2 });
  context.beginPath();
  chances.forEach(([start, end, , probability], index) => {
    context[chances[index - 1]?.[1] === start ? "lineTo" : "moveTo"](x(start), y(probability));
    context.lineTo(x(end), y(probability));
  });
  context.stroke();
  for (const { at, label } of match.shots.filter((own) => within(own.at, own.at))) {
    write(context, `${label} `, [x(at) - 5, 8], 11, INK, "right");
    disc(context, [x(at), 8], 4, INK, INK);
    context.fillRect(x(at), 8, 1, floor - 8);
  }
  if (clip.mark && !clip.tags.result) write(context, "▼", [x(clip.mark), 8], 12, INK);
  context.fillStyle = "#0072b2";
  context.fillRect(x(now) - 0.5, 14, 1.5, floor - 4);
}

function phaseNow(match) {
  const segment = match.segments.find(({ start, end }) => start <= replay.now + 1e-3 && replay.now + 1e-3 < end);
  if (!segment) return match.segments.length ? "Now: neither team has settled possession." : "";
  const now = `Now: ${match.teams[segment.team]}, ${data.phases[segment.phase].title}.`, other = data.phases[segment.other].title;
  if (segment.user) return `${now} This is your label.`;
  if (segment.mean >= segment.otherMean) return `${now} The model is ${percent(segment.sure)} sure.`;
  return `${now} The model is ${percent(segment.sure)} sure. By this stretch alone it would say ${other}, but it also weighs the phases around.`;
}

function chanceNow(match) {
  if (data.hasEvents === undefined) return "";
  if (!data.hasEvents) return "No chance of a shot is given, because the match came without events.";
  const chances = chancesOf(match), own = chances.find(([start, end]) => start <= replay.now + 1e-3 && replay.now < end);
  if (own) return `Chance that this move ends in a shot: ${percent(own[3])}.`;
  return `The chance of a shot is given from a move's first recorded action until its shot${chances.length ? "" : ", and this clip has none of that"}.`;
}

function draw() {
  if (!replay.clip) return;
  const match = data.matches[replay.clip.match];
  drawPlay(match);
  drawCurve(match);
  byId("now").textContent = phaseNow(match);
  byId("chance").textContent = chanceNow(match);
  byId("clock").textContent = byId("scrub").ariaValueText = matchMinute(replay.now);
  byId("scrub").value = replay.now;
}

const lastMoment = () => replay.clip.end - 0.01;

function seek(clock) {
  replay.now = Math.max(replay.clip.start, Math.min(clock, lastMoment()));
  draw();
}

function advance(tick) {
  seek(replay.now + Math.max(0, tick - replay.tick) / 1000);
  replay.tick = tick;
  if (replay.now >= lastMoment()) setPlaying(false);
  else replay.request = requestAnimationFrame(advance);
}

function setPlaying(playing) {
  cancelAnimationFrame(replay.request);
  if (playing && replay.now >= lastMoment()) seek(replay.clip.start);
  Object.assign(replay, { playing, tick: performance.now() });
  byId("play").textContent = playing ? "Pause" : "Play";
  if (playing) replay.request = requestAnimationFrame(advance);
}

function load(clip, playing) {
  replay.clip = clip;
  byId("replay").hidden = !clip;
  if (!clip) return setPlaying(false);
  const { teams } = data.matches[clip.match];
  byId("heading").textContent = `${clip.minute} ${teams[clip.team]}: ${clip.title}`;
  byId("detail").textContent = clip.detail;
  [["attackers", clip.team, " →"], ["defenders", 1 - clip.team, ""]].forEach(([id, team, arrow]) => {
    Object.assign(byId(id), { textContent: `● ${teams[team]}${arrow}` }).style.color = data.teamColours[team];
  });
  Object.assign(byId("scrub"), { min: clip.start, max: lastMoment() });
  seek(clip.start);
  setPlaying(playing);
}

byId("play").onclick = () => setPlaying(!replay.playing);
byId("scrub").oninput = ({ target }) => {
  setPlaying(false);
  seek(Number(target.value));
};
byId("names").checked = innerWidth > 760;
byId("names").onchange = byId("attention").onchange = window.onresize = draw;
