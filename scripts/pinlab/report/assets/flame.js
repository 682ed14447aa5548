// Flame graphs, drawn from the top down. A frame is [name, count, count in the base, children].

const [NAME, COUNT, BASE, CHILDREN] = [0, 1, 2, 3];
const KERNEL = "_[k]";
const ROW_PIXELS = 20;

function frameColour(frame, differential) {
  if (differential) {
    const change = (frame[COUNT] - frame[BASE]) / Math.max(frame[COUNT], frame[BASE]);
    const strength = Math.sqrt(Math.abs(change));
    return `hsl(${change > 0 ? 28 : 205} ${90 * strength}% ${88 - 24 * strength}%)`;
  }
  const shade = [...frame[NAME]].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 997, 0) % 12;
  return frame[NAME].endsWith(KERNEL) ? `hsl(255 55% ${76 + shade}%)` : `hsl(46 80% ${66 + shade}%)`;
}

function showFlames(container) {
  const sources = [...container.querySelectorAll("script")];
  const sourceMenu = menu(sources.map((source) => source.dataset.title));
  const viewMenu = menu(["normal", "differential", "differential, base's widths"]);
  const search = element("input", { type: "search", placeholder: "Search frames", ariaLabel: "Search frames" });
  const reset = element("button", { type: "button" }, "Zoom out");
  const graph = element("div", { className: "flame" });
  const legend = element("p", { className: "quiet" });
  const status = element("output");
  sourceMenu.ariaLabel = "Profile";
  viewMenu.ariaLabel = "View";
  let flame;
  let zoom; // The frames from the root down to the one that fills the width.

  const differential = () => viewMenu.selectedIndex > 0;
  const width = (frame) => frame[viewMenu.selectedIndex === 2 ? BASE : COUNT];
  const share = (count) => `${((100 * count) / width(flame.tree)).toFixed(2)}%`;
  const matches = (frame) => search.value !== "" && frame[NAME].toLowerCase().includes(search.value.toLowerCase());
  const matched = (frame) => (matches(frame) ? width(frame) : frame[CHILDREN].reduce((sum, each) => sum + matched(each), 0));

  function describe(frame) {
    const name = frame[NAME].replace(KERNEL, " [kernel]");
    const [count, base] = [frame[COUNT], frame[BASE]].map((value) => value.toLocaleString("en"));
    if (!differential()) return `${name}: ${count} ${flame.unit}, ${share(frame[COUNT])}`;
    const change = (frame[COUNT] - frame[BASE]).toLocaleString("en", { signDisplay: "exceptZero" });
    return `${name}: from ${base} to ${count} ${flame.unit} (${change})`;
  }

  function box(path, left, span) {
    const frame = path.at(-1);
    const sign = differential() ? ["− ", "", "+ "][Math.sign(frame[COUNT] - frame[BASE]) + 1] : "";
    const title = describe(frame);
    const made = element("button", { title, className: matches(frame) ? "match" : "" }, sign + frame[NAME].replace(KERNEL, " [k]"));
    made.style.cssText = `left:${100 * left}%;width:${100 * span}%;top:${ROW_PIXELS * (path.length - 1)}px`;
    made.style.background = frameColour(frame, differential());
    made.onpointerenter = made.onfocus = () => (status.value = title);
    made.onclick = () => draw(path);
    return made;
  }

  function draw(path = zoom) {
    zoom = path;
    const boxes = zoom.slice(0, -1).map((_, depth) => box(zoom.slice(0, depth + 1), 0, 1));
    const whole = width(zoom.at(-1));
    const pixels = graph.clientWidth;
    let depth = 0;
    const place = (trail, left) => {
      const span = width(trail.at(-1)) / whole;
      if (span * pixels < 1) return;
      depth = Math.max(depth, trail.length);
      boxes.push(box(trail, left, span));
      for (const child of trail.at(-1)[CHILDREN]) {
        place([...trail, child], left);
        left += width(child) / whole;
      }
    };
    place(zoom, 0);
    graph.replaceChildren(...boxes);
    graph.style.height = `${depth * ROW_PIXELS}px`;
    graph.classList.toggle("searching", search.value !== "");
    status.value = search.value ? `Matched: ${share(matched(flame.tree))}` : describe(zoom.at(-1));
    legend.textContent = differential()
      ? `Against ${flame.base}: orange and + is more, blue and − is less. Colours carry no verdict.`
      : "Click a frame to zoom. Kernel frames are violet and marked [k]. Frames under 0.05% are left out.";
  }

  function load() {
    flame = JSON.parse(sources[sourceMenu.value].textContent);
    viewMenu.disabled = flame.base === null;
    if (viewMenu.disabled) viewMenu.selectedIndex = 0;
    draw([flame.tree]);
  }

  sourceMenu.onchange = load;
  viewMenu.onchange = reset.onclick = () => draw([flame.tree]);
  search.oninput = () => draw();
  container.append(element("div", { className: "controls" }, sourceMenu, viewMenu, search, reset), graph, status, legend);
  load();
}

document.querySelectorAll(".flames").forEach(showFlames);
