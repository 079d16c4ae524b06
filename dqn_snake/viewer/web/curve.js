// A run's learning curve: shares from 0 to 1 over the moves of training.

const [LEFT, RIGHT, TOP, BOTTOM] = [36, 326, 8, 154]; // of the plot, within the viewBox
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
export const percent = new Intl.NumberFormat("en", { style: "percent", minimumFractionDigits: 1 });

export class Curve {
  constructor(svg, legend, { trained, lines }) {
    Object.assign(this, { svg, trained, lines });
    this.drawAxes();
    this.cursor = this.add("line", { class: "cursor", y1: TOP - 4, y2: BOTTOM });
    this.readings = lines.map((line, number) => {
      this.drawLine(line.shares, `line-${number}`);
      const [item, reading] = [document.createElement("li"), document.createElement("span")];
      item.className = `line-${number}`;
      item.append(line.name, reading);
      legend.append(item);
      return reading;
    });
  }

  // Point at the evaluation with this index.
  mark(index) {
    this.cursor.setAttribute("transform", `translate(${this.x(this.trained[index])})`);
    this.lines.forEach(({ shares }, number) => {
      const share = shares[index];
      this.readings[number].textContent = share === null ? "–" : percent.format(share);
    });
  }

  // The index of the evaluation that is nearest to a pointer.
  nearest({ clientX }) {
    const { x } = new DOMPoint(clientX).matrixTransform(this.svg.getScreenCTM().inverse());
    const distances = this.trained.map((moves) => Math.abs(this.x(moves) - x));
    return distances.indexOf(Math.min(...distances));
  }

  x(moves) {
    return LEFT + ((RIGHT - LEFT) * moves) / Math.max(1, this.trained.at(-1));
  }

  y(share) {
    return BOTTOM - (BOTTOM - TOP) * share;
  }

  drawAxes() {
    for (const share of [0, 0.25, 0.5, 0.75, 1]) {
      const y = this.y(share);
      this.add("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: y, y2: y });
      this.label(`${100 * share}%`, LEFT - 6, y + 4, "end");
    }
    const last = Math.max(1, this.trained.at(-1));
    const unit = 10 ** Math.floor(Math.log10(last / 5));
    const step = unit * [1, 2, 5, 10].find((each) => 5 * each * unit >= last);
    for (let moves = 0; moves <= last; moves += step) {
      this.label(compact.format(moves), this.x(moves), BOTTOM + 16, "middle");
    }
    this.label("moves of training", (LEFT + RIGHT) / 2, BOTTOM + 32, "middle");
  }

  drawLine(shares, style) {
    const points = shares.flatMap((share, index) =>
      share === null ? [] : [[this.x(this.trained[index]), this.y(share)]],
    );
    this.add("polyline", { class: style, points: points.join(" ") });
    for (const [cx, cy] of points) {
      this.add("circle", { class: style, cx, cy, r: 2.5 });
    }
  }

  label(text, x, y, anchor) {
    this.add("text", { x, y, "text-anchor": anchor }).textContent = text;
  }

  add(tag, attributes) {
    const element = document.createElementNS(this.svg.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) {
      element.setAttribute(name, value);
    }
    return this.svg.appendChild(element);
  }
}
