"use strict";
// A cluster's text only ever goes into textContent or onto the canvas.
const ROW = 24, LANE = 22, POD_LANES = 8;
const KINDS = ["step", "fault", "event", "object", "request", "probe", "log", "journal", "recorder"];
const FILLS = {
  step: "blue", fault: "violet",
  pending: "amber", unready: "amber", running: "green", succeeded: "blue", crashing: "orange", failed: "red",
};
const seconds = (ms) => (ms / 1000).toFixed(2) + "s";

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

class Viewer {
  constructor(details) {
    const trace = JSON.parse(details.querySelector("script").textContent);
    details.append(document.getElementById("viewer").content.cloneNode(true));
    this.id = details.parentElement.id;
    this.rows = trace.rows.map((row, index) => Object.assign(row, {index}));
    this.length = Math.max(1, trace.length);
    [this.from, this.to, this.chosen] = [0, this.length, -1];
    [this.search, this.canvas, this.status, this.list, this.detail] =
      ["input", "canvas", "[role=status]", ".list", ".detail"].map((selector) => details.querySelector(selector));
    this.addKinds(details.querySelector(".kinds"));
    this.listen(details);
    this.filter();
    this.choose(this.rows.find((row) => row.e));
  }

  addKinds(holder) {
    const counts = {};
    for (const row of this.rows) counts[row.k] = (counts[row.k] ?? 0) + 1;
    this.boxes = {};
    for (const kind of KINDS.filter((kind) => counts[kind])) {
      const checked = kind !== "journal" || this.rows.some((row) => row.e && row.k === kind);
      this.boxes[kind] = make("input", {type: "checkbox", name: kind, checked, onchange: () => this.filter()});
      holder.append(make("label", {}, this.boxes[kind], ` ${kind} (${counts[kind]})`));
    }
    const pods = [...new Set(this.rows.filter((row) => row.l).map((row) => row.l))];
    this.podsLeftOut = Math.max(0, pods.length - POD_LANES);
    this.lanes = [...Object.keys(this.boxes), ...pods.slice(0, POD_LANES)];
  }

  listen(details) {
    this.search.oninput = () => {
      this.filter();
      this.detail.scrollIntoView({block: "nearest"});
    };
    this.search.onkeydown = (event) => {
      if (event.key !== "Enter") return;
      this.list.focus({preventScroll: true});
      this.pick(this.shown[0]);
    };
    this.list.onscroll = () => this.drawList();
    this.list.onclick = (event) => this.pick(this.rows[event.target.dataset.index]);
    this.list.onkeydown = (event) => {
      if (!event.ctrlKey && !event.metaKey && !event.altKey && this.press(event.key)) event.preventDefault();
    };
    for (const button of details.querySelectorAll("button")) button.onclick = () => this.press(button.dataset.key);
    this.canvas.onpointerdown = (event) => (this.dragFrom = event.offsetX);
    this.canvas.onpointerup = (event) => this.release(event);
    new ResizeObserver(() => this.drawChart()).observe(details);
    matchMedia("(prefers-color-scheme: dark)").onchange = () => this.drawChart();
  }

  // A drag zooms to its span, and a click chooses the nearest entry of its lane.
  release(event) {
    const [start, end] = [this.dragFrom ?? event.offsetX, event.offsetX].map((x) => this.from + (x - this.left) / this.scale);
    if (Math.abs(end - start) * this.scale > 8) return this.zoom(Math.min(start, end), Math.max(start, end));
    const lane = this.lanes[Math.floor(event.offsetY / LANE)];
    const distance = (row) => Math.max(row.t - end, end - (row.u ?? row.t), 0);
    const inLane = this.shown.filter((row) => row.l === lane || row.k === lane);
    if (!inLane.length) return;
    const nearest = inLane.reduce((best, row) => (distance(row) < distance(best) ? row : best));
    // A fault that waited for a request leads to that request.
    if (nearest.s) this.reveal(this.rows[nearest.s]);
    else this.pick(nearest);
  }

  press(key) {
    const span = this.to - this.from, chosen = this.rows[this.chosen];
    const middle = chosen && this.shown.includes(chosen) ? chosen.t : this.from + span / 2;
    const move = (by) => this.pick(this.shown[Math.min(this.shown.length - 1, Math.max(0, this.shown.indexOf(chosen) + by))]);
    const action = {
      ArrowDown: () => move(1), ArrowUp: () => move(-1), PageDown: () => move(12), PageUp: () => move(-12),
      Home: () => move(-Infinity), End: () => move(Infinity), "/": () => this.search.focus(), 0: () => this.zoom(0, this.length),
      "+": () => this.zoom(middle - span / 4, middle + span / 4), "-": () => this.zoom(middle - span, middle + span),
      ArrowLeft: () => this.zoom(this.from - span / 2, this.to - span / 2), ArrowRight: () => this.zoom(this.from + span / 2, this.to + span / 2),
    }[key === "=" ? "+" : key];
    action?.();
    return Boolean(action);
  }

  zoom(from, to) {
    const span = Math.min(this.length, Math.max(10, to - from));
    this.from = Math.max(0, Math.min(from, this.length - span));
    this.to = this.from + span;
    this.filter();
  }

  filter() {
    // The page quotes an entry with other punctuation than its row has.
    const words = this.search.value.toLowerCase().split(/\s+/).map((word) => word.replace(/^["(]+|[:;,")]+$/g, "")).filter(Boolean);
    const kinds = new Set(Object.keys(this.boxes).filter((kind) => this.boxes[kind].checked));
    const found = (row) => words.every((word) => (row.lower ??= `${row.x}\n${row.d ?? ""}`.toLowerCase()).includes(word));
    const matching = this.rows.filter((row) => (row.u ?? row.t) >= this.from && row.t <= this.to && found(row));
    this.shown = matching.filter((row) => kinds.has(row.k));
    const hidden = matching.length - this.shown.length;
    this.status.textContent = `${this.shown.length} of ${this.rows.length} entries are shown, from ${seconds(this.from)} to ${seconds(this.to)}.` +
      (hidden ? ` ${hidden} more are of kinds that are switched off.` : "") +
      (this.podsLeftOut ? ` ${this.podsLeftOut} more pods are in the object lane.` : "") + " Drag across the chart to zoom.";
    this.list.firstChild.style.height = this.shown.length * ROW + "px";
    if (!this.shown.length) {
      this.chosen = -1;
      this.detail.textContent = "No entry is shown.";
    } else if (!this.shown.includes(this.rows[this.chosen])) this.choose(this.shown[0]);
    this.drawList();
    this.drawChart();
  }

  // reveal takes away whatever hides a row.
  reveal(row) {
    if (!this.shown.includes(row)) {
      [this.search.value, this.boxes[row.k].checked] = ["", true];
      this.zoom(0, this.length);
    }
    this.list.focus({preventScroll: true});
    this.list.parentElement.scrollIntoView({block: "center"});
    this.pick(row);
  }

  // pick is a reader's choice, which comes into sight and into the address.
  pick(row) {
    if (!row) return;
    this.choose(row);
    this.detail.scrollIntoView({block: "nearest"});
    history.replaceState(null, "", `#${this.id}/${row.index}`);
  }

  choose(row) {
    if (!row) return;
    this.chosen = row.index;
    const top = this.shown.indexOf(row) * ROW, list = this.list;
    if (top < list.scrollTop || top + ROW > list.scrollTop + list.clientHeight) list.scrollTop = top - list.clientHeight / 2;
    const tagOf = (line) => (row.k === "object" && {"+": "ins", "-": "del"}[line[0]]) || "div";
    const lines = row.d ? row.d.split("\n").map((line) => make(tagOf(line), {textContent: line})) : [];
    this.detail.replaceChildren(make("b", {textContent: `${seconds(row.t)}  ${row.x}\n\n`}), ...lines);
    this.detail.scrollTop = 0;
    this.drawList();
    this.drawChart();
  }

  // Only the rows in sight are elements.
  drawList() {
    const first = Math.max(0, Math.floor(this.list.scrollTop / ROW) - 5);
    this.list.firstChild.replaceChildren(...this.shown.slice(first, first + 40).map((row, i) => {
      const option = make("div", {
        id: `${this.id}-${row.index}`, className: `${row.c ?? ""} ${row.e ? "evidence" : ""}`, role: "option",
        ariaSelected: row.index === this.chosen, ariaSetSize: this.shown.length, ariaPosInSet: first + i + 1,
        textContent: `${seconds(row.t).padStart(8)}  ${row.x.slice(0, 400).replace(/\s+/g, " ")}`,
      });
      option.dataset.index = row.index;
      option.style.top = (first + i) * ROW + "px";
      return option;
    }));
    this.list.setAttribute("aria-activedescendant", `${this.id}-${this.chosen}`);
  }

  drawChart() {
    const canvas = this.canvas, width = canvas.clientWidth, height = (this.lanes.length + 1) * LANE;
    if (!width) return;
    [canvas.width, canvas.height, canvas.style.height] = [width * devicePixelRatio, height * devicePixelRatio, height + "px"];
    const pen = canvas.getContext("2d"), style = getComputedStyle(canvas), colours = {};
    const fill = (name) => (pen.fillStyle = colours[name] ??= style.getPropertyValue("--" + name));
    const label = (text, x, y, room) => {
      pen.save();
      pen.beginPath();
      pen.rect(x, y, room, LANE);
      pen.clip();
      pen.fillText(text, x, y + 14);
      pen.restore();
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.font = "11px system-ui, sans-serif";
    this.left = Math.min(170, width / 4);
    this.scale = (width - this.left - 4) / (this.to - this.from);
    const xOf = (time) => this.left + (Math.min(this.to, Math.max(this.from, time)) - this.from) * this.scale;
    const tops = new Map(this.lanes.map((lane, i) => [lane, i * LANE]));
    for (const [lane, y] of tops) {
      fill("panel");
      pen.fillRect(this.left, y, width - this.left, LANE - 2);
      fill("ink");
      label(lane, 0, y, this.left - 6);
    }
    const drawn = new Set(), marks = [];
    for (const row of this.shown) {
      const x = xOf(row.t), y = tops.get(row.l) ?? tops.get(row.k), length = xOf(row.u ?? row.t) - x;
      if (row.e || row.index === this.chosen) marks.push([row, x, y, length]);
      const spot = (y * 10000 + Math.round(x)) * 2 + (row.c === "warning");
      if (length > 3 && (tops.has(row.l) || !row.l)) {
        fill(FILLS[row.c] ?? "grey");
        pen.fillRect(x, y, length - 1, LANE - 2);
        fill("ink");
        if (length > 30) label(row.l ? row.x.slice(row.l.length + 4) : row.x, x + 4, y, length - 8);
      } else if (!drawn.has(spot)) {
        drawn.add(spot);
        fill(row.c === "warning" ? "warn" : "dim");
        pen.fillRect(x, y + 4, 2, LANE - 10);
      }
    }
    for (const [row, x, y, length] of marks) {
      [pen.strokeStyle, pen.lineWidth] = [fill(row.index === this.chosen ? "link" : "glow"), 2];
      pen.strokeRect(x - 2, y + 1, Math.max(6, length + 2), LANE - 4);
    }
    fill("dim");
    const ticks = width < 600 ? 2 : 6;
    for (let i = 0; i <= ticks; i++) {
      const time = this.from + ((this.to - this.from) * i) / ticks;
      pen.textAlign = i === ticks ? "right" : "left";
      pen.fillText(seconds(time), xOf(time), height - 8);
    }
  }
}

const viewers = new Map();
const viewerOf = (details) => viewers.get(details) ?? viewers.set(details, new Viewer(details)).get(details);

// A link of the form #RUN/ROW leads to a moment.
function follow(hash) {
  const [run, index] = hash.slice(1).split("/");
  const details = document.getElementById(run)?.querySelector(".timeline");
  if (!details || index === undefined) return;
  details.open = true;
  const viewer = viewerOf(details);
  if (viewer.rows[index]) viewer.reveal(viewer.rows[index]);
}

for (const details of document.querySelectorAll(".timeline")) {
  details.ontoggle = () => details.open && viewerOf(details);
  details.ontoggle();
}
history.scrollRestoration = location.hash.includes("/") ? "manual" : "auto";
addEventListener("hashchange", () => follow(location.hash));
addEventListener("click", (event) => event.target.hash && event.target.hash === location.hash && follow(location.hash));
follow(location.hash);
