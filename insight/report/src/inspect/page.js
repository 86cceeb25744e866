"use strict";
const element = (id) => document.getElementById(id);
const { files, places, steps, outputs } = JSON.parse(element("data").textContent);
const linesOf = (index) => places[steps[index][0]];
const lastStep = steps.length - 1;
let current = 0;
let shownFile = null;

function fill(id, rows, isChanged = () => false) {
  element(id).replaceChildren();
  for (const cells of rows) {
    const row = element(id).insertRow();
    row.className = isChanged(cells) ? "changed" : "";
    for (const text of cells) row.insertCell().textContent = text;
  }
}

// The next step at a line, or else its first.
function goToLine(file, line) {
  for (let ahead = 1; ahead <= steps.length; ahead++) {
    const index = (current + ahead) % steps.length;
    const [ownFile, ownLine] = linesOf(index)[0];
    if (ownFile === file && ownLine === line) return go(index);
  }
}

function showFile(file) {
  shownFile = file;
  element("file").textContent = file || "The shader";
  element("source").replaceChildren();
  const ran = new Set(places.filter((lines) => lines[0][0] === file).map((lines) => lines[0][1]));
  for (const [number, text] of Object.entries(files[file])) {
    const row = element("source").appendChild(document.createElement("div"));
    row.dataset.line = number;
    row.textContent = text;
    if (ran.has(Number(number))) {
      row.className = "ran";
      row.onclick = () => goToLine(file, Number(number));
    }
  }
}

// What the calls that are running have set so far. A call's variables end with it.
function variablesAt(index) {
  const frames = [];
  for (let earlier = 0; earlier <= index; earlier++) {
    const depth = linesOf(earlier).length;
    frames.length = Math.min(frames.length, depth);
    while (frames.length < depth) frames.push(new Map());
    for (const [kind, name, value] of steps[earlier][1]) {
      if (kind !== "variable" && kind !== "output") continue;
      const frame = frames[kind === "output" ? 0 : depth - 1];
      // A whole variable replaces the parts of it that were set before.
      for (const part of frame.keys()) {
        if (part.startsWith(name) && ".[".includes(part[name.length])) frame.delete(part);
      }
      frame.set(name, value);
    }
  }
  return frames.reverse().flatMap((frame) => [...frame]);
}

function go(index) {
  current = Math.max(0, Math.min(lastStep, index));
  const [[file, line], ...callers] = linesOf(current);
  const values = steps[current][1];
  if (file !== shownFile) showFile(file);
  element("source").querySelector(".current")?.classList.remove("current");
  const row = element("source").querySelector(`[data-line="${line}"]`);
  row.classList.add("current");
  row.scrollIntoView({ block: "nearest" });
  fill("step", values);
  fill("variables", variablesAt(current), ([name, value]) => values.some((it) => it[1] === name && it[2] === value));
  fill("callers", callers.map(([ownFile, ownLine]) => [`${ownFile}:${ownLine}`, files[ownFile]?.[ownLine]?.trim() ?? ""]));
  element("slider").value = current;
  element("position").textContent = `Step ${current + 1} of ${steps.length}`;
  for (const id of ["first", "back"]) element(id).disabled = current === 0;
  for (const id of ["forward", "over", "last"]) element(id).disabled = current === lastStep;
}

function stepOver() {
  let next = current + 1;
  while (next < lastStep && linesOf(next).length > linesOf(current).length) next++;
  go(next);
}

const moves = [
  ["first", "Home", () => go(0)],
  ["back", "ArrowLeft", () => go(current - 1)],
  ["forward", "ArrowRight", () => go(current + 1)],
  ["over", "ArrowDown", stepOver],
  ["last", "End", () => go(lastStep)],
];
fill("outputs", outputs.map(([, name, value]) => [name, value]));
if (steps.length > 0) {
  for (const [id, , move] of moves) element(id).onclick = move;
  document.onkeydown = (event) => {
    const move = moves.find(([, key]) => key === event.key);
    if (move && !event.altKey && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      move[2]();
    }
  };
  element("slider").max = lastStep;
  element("slider").oninput = () => go(Number(element("slider").value));
  go(0);
}
