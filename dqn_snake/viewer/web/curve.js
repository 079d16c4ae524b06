// A run's learning curve: shares from 0 to 1 over the moves of training.

const [LEFT, RIGHT, TOP, BOTTOM] = [36, 326, 20, 154]; // of the plot, within the viewBox

export class Curve {
  // `evaluations` and `ticks` come from learning.py. `choose` gets the index of an evaluation.
  constructor(svg, legend, { evaluations, ticks }, choose) {
    Object.assign(this, { svg, legend, evaluations });
    this.drawAxes(ticks);
    const readings = evaluations.flatMap(({ trained, readings }) =>
      readings.map((reading) => ({ ...reading, trained })),
    );
    for (const line of new Set(readings.map((reading) => reading.line))) {
      this.drawLine(readings.filter((reading) => reading.line === line));
    }
    this.buttons = evaluations.map((_, index) => this.addButton(index, () => choose(index)));
  }

  // Point at the evaluation with this index and list its figures, or at none.
  mark(index) {
    this.buttons.forEach((button, number) => {
      button.classList.toggle("marked", number === index);
    });
    const evaluation = this.evaluations[index];
    const { readings } = evaluation ?? this.evaluations.at(-1);
    const rows = readings.flatMap(({ line, name, text, where }, number) => {
      const row = element("p", name, line);
      row.append(element("span", evaluation ? text : "–"));
      return where === readings[number - 1]?.where ? [row] : [element("h3", where), row];
    });
    this.legend.replaceChildren(element("h2", evaluation?.heading ?? "The evaluations"), ...rows);
  }

  x(moves) {
    return LEFT + ((RIGHT - LEFT) * moves) / Math.max(1, this.evaluations.at(-1).trained);
  }

  y(share) {
    return BOTTOM - (BOTTOM - TOP) * share;
  }

  drawAxes(ticks) {
    for (const share of [0, 0.25, 0.5, 0.75, 1]) {
      const y = this.y(share);
      this.add("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: y, y2: y });
      this.label(`${100 * share}%`, LEFT - 6, y + 4, "end");
    }
    for (const [moves, text] of ticks) {
      this.label(text, this.x(moves), BOTTOM + 16, "middle");
    }
    this.label("moves of training", (LEFT + RIGHT) / 2, BOTTOM + 32, "middle");
  }

  drawLine(readings) {
    const points = readings.map(({ trained, share }) => [this.x(trained), this.y(share)]);
    this.add("polyline", { class: readings[0].line, points: points.join(" ") });
    for (const [cx, cy] of points) {
      this.add("circle", { class: readings[0].line, cx, cy, r: 2.5 });
    }
  }

  // The strip of the plot that is nearest to one evaluation.
  addButton(index, action) {
    const { trained, heading, best } = this.evaluations[index];
    const [before, after] = [this.evaluations[index - 1], this.evaluations[index + 1]];
    const x = this.x(trained);
    const left = before ? (this.x(before.trained) + x) / 2 : LEFT - 12;
    const right = after ? (x + this.x(after.trained)) / 2 : RIGHT + 12;
    const button = this.add("g", { role: "button", tabindex: 0, "aria-label": heading });
    button.append(
      this.add("rect", { x: left, y: TOP - 4, width: right - left, height: BOTTOM - TOP + 8 }),
      this.add("line", { x1: x, x2: x, y1: TOP, y2: BOTTOM }),
    );
    if (best) {
      const [beside, anchor] = x > (LEFT + RIGHT) / 2 ? [x - 9, "end"] : [x + 9, "start"];
      button.append(this.add("path", { id: "best", d: `M${x} ${TOP - 5}l-5 -9h10z` }));
      button.append(this.label("best model", beside, TOP - 6, anchor));
    }
    button.addEventListener("click", action);
    button.addEventListener("keydown", ({ key }) => key === "Enter" && action());
    return button;
  }

  label(text, x, y, anchor) {
    const label = this.add("text", { x, y, "text-anchor": anchor });
    label.textContent = text;
    return label;
  }

  add(tag, attributes) {
    const added = document.createElementNS(this.svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) {
      added.setAttribute(name, value);
    }
    return this.svg.appendChild(added);
  }
}

function element(tag, textContent, className = "") {
  return Object.assign(document.createElement(tag), { textContent, className });
}
