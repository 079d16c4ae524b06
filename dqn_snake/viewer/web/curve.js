// A run's learning curve: shares from 0 to 1 over the moves of training.

const [LEFT, RIGHT, TOP, BOTTOM] = [36, 326, 20, 154]; // of the plot, within the viewBox

export class Curve {
  // `evaluations` and `ticks` come from learning.py.
  constructor(svg, heading, legend, { evaluations, ticks }) {
    Object.assign(this, { svg, heading, legend, evaluations });
    this.drawAxes(ticks);
    this.cursor = this.add("line", { class: "cursor", y1: TOP, y2: BOTTOM });
    const readings = evaluations.flatMap(({ trained, readings }) =>
      readings.map((reading) => ({ ...reading, trained })),
    );
    for (const line of new Set(readings.map((reading) => reading.line))) {
      this.drawLine(readings.filter((reading) => reading.line === line));
    }
    const best = evaluations.find((evaluation) => evaluation.best);
    if (best) {
      this.markBest(this.x(best.trained));
    }
  }

  // Point at the evaluation with this index and list its figures, or at none.
  mark(index) {
    const evaluation = this.evaluations[index];
    this.heading.textContent = evaluation?.heading ?? "The run's evaluations";
    this.cursor.setAttribute("visibility", evaluation ? "visible" : "hidden");
    this.cursor.setAttribute("transform", `translate(${this.x(evaluation?.trained ?? 0)})`);
    const { readings } = evaluation ?? this.evaluations.at(-1);
    const rows = readings.flatMap(({ line, name, text, where }, number) => {
      const row = element("p", name, line);
      row.append(element("span", evaluation ? text : "–"));
      return where === readings[number - 1]?.where ? [row] : [element("h3", where), row];
    });
    this.legend.replaceChildren(...rows);
  }

  // The index of the evaluation that is nearest to a pointer.
  nearest({ clientX }) {
    const { x } = new DOMPoint(clientX).matrixTransform(this.svg.getScreenCTM().inverse());
    const distances = this.evaluations.map(({ trained }) => Math.abs(this.x(trained) - x));
    return distances.indexOf(Math.min(...distances));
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

  // A triangle above the plot, with its name on the side that has room.
  markBest(x) {
    this.add("path", { id: "best", class: "best", d: `M${x} ${TOP - 5}l-5 -9h10z` });
    const [beside, anchor] = x > (LEFT + RIGHT) / 2 ? [x - 9, "end"] : [x + 9, "start"];
    this.label("best model", beside, TOP - 6, anchor).classList.add("best");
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
