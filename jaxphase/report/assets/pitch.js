// The page's data, and drawing on a pitch. Times are seconds on one axis, on which periods lie far apart.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PLAYERS = 22, BALL = 22, MISSING = -32768, PERIOD_SPACING = 20000, INK = "#1c2430", GREY = "#56606b";

const unpack = (text, Type) => new Type(Uint8Array.from(atob(text), (c) => c.charCodeAt(0)).buffer);
for (const match of data.matches) {
  match.clock = Float64Array.from(unpack(match.clock, Int32Array), (milliseconds) => milliseconds / 1000);
  match.xy = unpack(match.xy, Int16Array);
  match.who = unpack(match.who, Uint16Array);
  match.attention = unpack(match.attention, Uint8Array);
}

// As the stadium shows it: 63:12, or 45+1:30.
function matchMinute(clock) {
  const period = Math.floor(clock / PERIOD_SPACING), seconds = Math.floor(clock % PERIOD_SPACING + 1e-3);
  const [from, to] = [0, 45, 90, 105, 120].slice(period - 1), minute = from + Math.floor(seconds / 60);
  return `${minute < to ? minute : `${to}+${minute - to}`}:${String(seconds % 60).padStart(2, "0")}`;
}

// Names reach the page only as text nodes and attributes, never as markup.
function add(parent, tag, properties = {}, style = {}) {
  const element = Object.assign(document.createElement(tag), properties);
  Object.assign(element.style, style);
  return parent.appendChild(element);
}

// The last step at or before a time, or -1.
function stepAt(match, clock) {
  let low = 0, high = match.clock.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (match.clock[middle] <= clock + 2e-3) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

function place(match, step, slot) {
  const at = 2 * (step * (PLAYERS + 1) + slot);
  return (match.xy[at] ?? MISSING) === MISSING ? null : [match.xy[at] / 10, match.xy[at + 1] / 10];
}

// A cleared context in CSS pixels, as sharp as the screen.
function contextOf(canvas, width, height) {
  const density = Math.max(2, devicePixelRatio), size = [Math.round(width * density), Math.round(height * density)];
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  context.setTransform(density, 0, 0, density, 0, 0);
  context.clearRect(0, 0, width, height);
  return context;
}

// Draws the lines. `at` turns metres from the centre spot, with y up, into pixels.
function drawPitch(canvas, [length, breadth], width, grass) {
  const scale = width / (length + 8), height = (breadth + 8) * scale, context = contextOf(canvas, width, height);
  const at = ([x, y]) => [width / 2 + x * scale, height / 2 - y * scale];
  Object.assign(context, { fillStyle: grass, strokeStyle: "#9aa5ae", lineWidth: 1, globalAlpha: 1 });
  context.fillRect(0, 0, width, height);
  context.beginPath();
  context.arc(...at([0, 0]), 9.15 * scale, 0, 2 * Math.PI);
  for (const side of [-1, 1])
    for (const [depth, reach] of [[length / 2, breadth / 2], [16.5, 20.16], [5.5, 9.16], [-1.5, 3.66]])
      context.rect(...at([side * length / 2, reach]), -side * depth * scale, 2 * reach * scale);
  context.stroke();
  return { context, at, scale, width };
}

function disc(context, [x, y], radius, fill, stroke, square = false) {
  context.beginPath();
  if (square) context.rect(x - radius, y - radius, 2 * radius, 2 * radius);
  else context.arc(x, y, radius, 0, 2 * Math.PI);
  Object.assign(context, { fillStyle: fill, strokeStyle: stroke, lineWidth: 1 });
  context.fill();
  context.stroke();
}

function write(context, text, [x, y], size, colour, align = "center") {
  Object.assign(context, { font: `600 ${size}px system-ui, sans-serif`, fillStyle: colour, textAlign: align, textBaseline: "middle" });
  context.fillText(text, x, y);
}
