// The results' two charts, as SVG.

function add(svg, tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return svg.appendChild(element);
}

const joined = (points) => points.map((point) => point.map((value) => value.toFixed(1))).join(" ");

/** Empty the chart, draw its axes, and return the functions that place a value on each. */
function axes(svg, [left, right], [low, high], xTicks, yTicks, yWords) {
  const { width, height } = svg.getBoundingClientRect();
  const x = (value) => 42 + ((width - 56) * (value - left)) / (right - left || 1);
  const y = (value) => height - 22 - ((height - 30) * (value - low)) / (high - low || 1);
  svg.replaceChildren();
  for (const tick of yTicks) {
    add(svg, "line", { class: "grid", x1: x(left), x2: width - 14, y1: y(tick), y2: y(tick) });
    add(svg, "text", { x: 37, y: y(tick) + 4, "text-anchor": "end" }, yWords(tick));
  }
  for (const tick of xTicks) add(svg, "text", { x: x(tick), y: height - 5, "text-anchor": "middle" }, tick);
  return { x, y, valueAt: (pixel) => left + ((pixel - 42) * (right - left)) / (width - 56) };
}

/** Up to six round numbers. */
function ticks(first, last) {
  const power = 10 ** Math.floor(Math.log10(Math.max(1, (last - first) / 5)));
  const gap = power * [1, 2, 5, 10].find((factor) => 5 * factor * power >= last - first);
  return [0, 1, 2, 3, 4, 5].map((place) => gap * (Math.ceil(first / gap) + place)).filter((tick) => tick <= last);
}

export function drawCurve(svg, curve) {
  const tested = curve.filter((point) => point.accuracy !== null);
  const known = curve.filter((point) => point.true_accuracy !== null);
  const lowest = Math.min(0.5, ...tested.map((point) => point.interval[0]), ...known.map((point) => point.true_accuracy));
  const levels = [0, 0.25, 0.5, 0.75, 1].filter((level) => level > lowest - 0.25);
  const last = curve.at(-1).labels;
  const { x, y } = axes(svg, [0, last], [levels[0], 1], ticks(0, last), levels, (level) => `${100 * level}%`);
  const edge = (side) => tested.map((point) => [x(point.labels), y(point.interval[side])]);
  add(svg, "polygon", { class: "band", points: joined([...edge(0), ...edge(1).reverse()]) });
  for (const [points, field, style] of [[known, "true_accuracy", "dashed"], [tested, "accuracy", "good"]]) {
    const places = points.map((point) => [x(point.labels), y(point[field])]);
    add(svg, "polyline", { class: `line ${style}`, points: joined(places) });
    for (const [cx, cy] of places) add(svg, "circle", { class: `area ${style}`, cx, cy, r: 2.5 });
  }
}

/** `scale` is the dataset's highest importance. Returns the function that moves the cursor to a step. */
export function drawImportance(svg, weights, first, scale, onSeek) {
  const last = first + weights.length - 1;
  const words = (value) => String(Number(value.toPrecision(2)));
  const { x, y, valueAt } = axes(svg, [first, last], [0, scale], ticks(first, last), [0, scale], words);
  for (const [style, sign] of [["good", 1], ["bad", -1]]) {
    const points = weights.map((weight, step) => [x(first + step), y(Math.max(0, sign * weight))]);
    add(svg, "polygon", { class: `area ${style}`, points: joined([[x(first), y(0)], ...points, [x(last), y(0)]]) });
  }
  const cursor = add(svg, "line", { class: "cursor", y1: y(0), y2: y(scale) });
  svg.onpointerdown = svg.onpointermove = (event) => {
    if (event.buttons) onSeek(Math.round(valueAt(event.clientX - svg.getBoundingClientRect().left)) - first);
  };
  return (step) => ["x1", "x2"].forEach((end) => cursor.setAttribute(end, x(first + step)));
}
