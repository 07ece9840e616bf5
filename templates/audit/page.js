const COLOURS = { S: "#8a6d3b", MTE2: "#2f7ed8", MTE1: "#21a0a0", M: "#d9480f", V: "#2f9e44", FIX: "#ae3ec9", MTE3: "#e8a013" };
const LABELS = 150, AXIS = 20, LANE = 18, MEMORY = 64;
const tip = document.getElementById("tip");
let first = Infinity, last = 1, chosen = new Set();
for (const [, items] of charts.lanes) {
  for (let at = 0; at < items.length; at += 3) {
    first = Math.min(first, items[at]);
    last = Math.max(last, items[at] + items[at + 1]);
  }
}
first = Math.min(first, last - 1);
let from = first, to = last;

// A row holds `step` numbers an item: start, length, statement (negative while it waits), then address and bytes.
function chart(id, rows, step, height) {
  const canvas = document.getElementById(id);
  canvas.style.height = `${rows.length * height + AXIS + 2}px`;
  const tops = rows.map(([, items]) => {
    let top = 1;
    for (let at = 0; step === 5 && at < items.length; at += 5) top = Math.max(top, items[at + 3] + items[at + 4]);
    return top;
  });
  const scale = () => (canvas.clientWidth - LABELS) / (to - from);
  const cycleAt = (event) => from + (event.offsetX - LABELS) / scale();

  function eachBox(row, visit) {
    const items = rows[row][1], perCycle = scale(), perByte = (height - 4) / tops[row];
    for (let at = 0; at < items.length; at += step) {
      if (items[at] > to || items[at] + items[at + 1] < from) continue;
      const x = LABELS + Math.max(items[at] - from, 0) * perCycle;
      const width = Math.max(LABELS + (items[at] + items[at + 1] - from) * perCycle - x, 1);
      const inset = items[at + 2] < 0 ? 7 : 2;
      const [y, tall] = step === 5 ? [2 + items[at + 3] * perByte, Math.max(items[at + 4] * perByte, 1)] : [inset, height - 2 * inset];
      visit(x, AXIS + row * height + y, width, tall, at);
    }
  }

  function draw() {
    const ratio = window.devicePixelRatio, pen = canvas.getContext("2d");
    [canvas.width, canvas.height] = [canvas.clientWidth * ratio, canvas.clientHeight * ratio];
    pen.scale(ratio, ratio);
    pen.font = "11px system-ui, sans-serif";
    const power = 10 ** Math.floor(Math.log10((to - from) / 5));
    const tick = power * [1, 2, 5, 10].find((factor) => (to - from) / (power * factor) <= 10);
    for (let cycle = Math.ceil(from / tick) * tick; cycle < to; cycle += tick) {
      const x = LABELS + (cycle - from) * scale();
      pen.fillStyle = "#eceef2";
      pen.fillRect(x, 0, 1, canvas.clientHeight);
      pen.fillStyle = "#667085";
      pen.fillText(cycle.toLocaleString("en"), x + 3, 13);
    }
    pen.fillText("estimated cycles", 8, 13);
    rows.forEach(([name, items], row) => {
      pen.fillStyle = "#d9dde3";
      pen.fillRect(0, AXIS + row * height, canvas.clientWidth, 1);
      pen.fillStyle = "#1d2430";
      pen.fillText(step === 5 ? `${name}, 0 to ${Math.ceil(tops[row] / 1024)} KiB` : name, 8, AXIS + row * height + 13);
      const drawnTo = new Map();  // boxes under a pixel wide would only be drawn over each other
      eachBox(row, (x, y, width, tall, at) => {
        const index = items[at + 2], [, line, , pipe] = charts.statements[index < 0 ? -1 - index : index];
        if (x + width < drawnTo.get(y) + 1 && !chosen.has(line)) return;
        drawnTo.set(y, x + width);
        pen.fillStyle = chosen.has(line) ? "#1d2430" : index < 0 ? "#c4c9d2" : COLOURS[pipe];
        pen.fillRect(x, y, width > 3 ? width - 1 : width, tall > 3 ? tall - 0.5 : tall);
      });
    });
  }

  function itemAt(event) {
    const row = Math.floor((event.offsetY - AXIS) / height);
    let found = null;
    if (!rows[row]) return null;
    eachBox(row, (x, y, width, tall, at) => {
      const inside = Math.abs(event.offsetX - x - width / 2) <= width / 2 + 1 && Math.abs(event.offsetY - y - tall / 2) <= tall / 2 + 2;
      if (inside) found = rows[row][1].slice(at, at + step);
    });
    return found && { item: found, statement: charts.statements[found[2] < 0 ? -1 - found[2] : found[2]] };
  }

  let dragged = false;
  canvas.onmousedown = () => { dragged = false; };
  canvas.onmousemove = (event) => {
    if (event.buttons && event.movementX) {
      dragged = true;
      return show(from - event.movementX / scale(), to - from);
    }
    const found = itemAt(event);
    tip.hidden = !found;
    if (!found) return;
    const [, length, index, address, bytes] = found.item, [name, line] = found.statement;
    const detail = step === 5 ? `${bytes} bytes at ${address}` : `${index < 0 ? "waits " : ""}${length} cycles`;
    tip.textContent = `${name}, line ${line}: ${detail}`;
    tip.style.left = `${Math.min(event.clientX + 12, window.innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY + 14}px`;
  };
  canvas.onmouseleave = () => { tip.hidden = true; };
  canvas.onclick = (event) => { if (!dragged) choose([itemAt(event)?.statement[1]]); };
  canvas.ondblclick = () => show(first, last - first);
  canvas.onwheel = (event) => {
    event.preventDefault();
    const anchor = cycleAt(event), span = Math.max((to - from) * (event.deltaY > 0 ? 1.3 : 1 / 1.3), 10);
    show(anchor - (anchor - from) * span / (to - from), span);
  };
  return draw;
}

const drawers = [chart("timeline", charts.lanes, 3, LANE), chart("memory", charts.memories, 5, MEMORY)];
const redraw = () => drawers.forEach((draw) => draw());

function show(start, span) {
  span = Math.min(span, last - first);
  from = Math.max(first, Math.min(start, last - span));
  to = from + span;
  redraw();
}

function choose(lines, clicked) {
  chosen = new Set(lines.filter(Boolean));
  for (const list of document.querySelectorAll(".code ol")) {
    for (const item of list.children) item.classList.toggle("chosen", chosen.has(Number(item.dataset.line)));
    const top = list.querySelector(".chosen");
    if (top && list !== clicked) list.scrollTop = top.offsetTop - 60;
  }
  redraw();
}

document.addEventListener("click", ({ target }) => {
  if (target.dataset.lines) choose(target.dataset.lines.split(",").map(Number));
  if (target.dataset.line) choose([Number(target.dataset.line)], target.parentNode);
});
window.addEventListener("resize", redraw);
redraw();
document.querySelector("button.lines")?.click();
document.body.dataset.drawn = "yes";
