// The report's pictures of the whole match. The list of clips offers the same to the keyboard.
const [match] = data.matches;

function drawTimeline() {
  const longest = Math.max(1, ...data.periods.map(({ seconds }) => seconds));
  const across = (seconds) => `${100 * seconds / longest}%`;
  for (const { name, start, minute, seconds } of data.periods) {
    add(byId("timeline"), "h3", { textContent: name });
    const track = add(byId("timeline"), "div", { className: "track" }), here = (clock) => clock >= start && clock <= start + seconds;
    const anchor = (clip, className, at, style) => add(track, "a", {
      className: `${className} ${clip.team ? "away" : "home"}`, href: `#clip=${clip.id}`, tabIndex: -1,
      title: `${clip.minute} ${match.teams[clip.team]}: ${clip.title}`,
    }, { left: across(at - start), ...style });
    for (let at = 0; at < seconds; at += longest > 1500 ? 600 : 60)
      add(track, "span", { className: "tick", textContent: `${minute + at / 60}′` }, { left: across(at) });
    match.segments.forEach((segment, index) => {
      const { colour, height } = data.phases[segment.phase];
      if (here(segment.start))
        anchor(data.clips[index], "segment", segment.start, { width: across(segment.end - segment.start), height: `${34 * height}px`, background: colour });
    });
    for (const clip of data.clips.filter(({ mark }) => here(mark)))
      anchor(clip, clip.tags.result[0] === "goal" ? "shot scored" : "shot", clip.mark, { color: data.teamColours[clip.team] });
  }
}

function drawMap(canvas) {
  const team = Number(canvas.dataset.team), phase = data.phases.findIndex(({ name }) => name === canvas.dataset.phase);
  const COLUMNS = 18, ROWS = 12, counts = new Float32Array(COLUMNS * ROWS), [length, breadth] = match.pitch;
  const cell = (value, size, cells) => Math.max(0, Math.min(cells - 1, Math.floor(((team ? -value : value) / size + 0.5) * cells)));
  for (const segment of match.segments.filter((own) => own.team === team && own.phase === phase))
    for (let step = stepAt(match, segment.start); match.clock[step] < segment.end; step++) {
      const ball = place(match, step, BALL);
      if (ball) counts[cell(ball[1], breadth, ROWS) * COLUMNS + cell(ball[0], length, COLUMNS)]++;
    }
  const { context, at, scale } = drawPitch(canvas, match.pitch, 180, "white"), most = Math.max(1, ...counts);
  context.fillStyle = data.phases[phase].colour;
  counts.forEach((count, index) => {
    const corner = [(index % COLUMNS / COLUMNS - 0.5) * length, (Math.floor(index / COLUMNS) / ROWS - 0.5) * breadth];
    context.globalAlpha = (count / most) ** 0.7;
    context.fillRect(...at(corner), scale * length / COLUMNS, -scale * breadth / ROWS);
  });
}

drawTimeline();
document.querySelectorAll(".maps canvas").forEach(drawMap);
