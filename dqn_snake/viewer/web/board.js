// A position on a canvas. All lengths here are in cells.

import { step } from "./game.js";

const THICKNESS = 0.74;

export function drawBoard(canvas, game, position, colours, withLanes) {
  const [width, height] = game.board;
  canvas.style.setProperty("--ratio", width / height);
  canvas.classList.toggle("wraps", game.wrap);
  const pitch = Math.max(2, Math.ceil((canvas.clientWidth * devicePixelRatio) / width));
  if (canvas.width !== pitch * width || canvas.height !== pitch * height) {
    [canvas.width, canvas.height] = [pitch * width, pitch * height];
  }
  const pen = penFor(canvas, pitch);
  pen.clearRect(-1, -1, width + 1, height + 1);

  const stretches = shadedStretches(position.snake, colours.shades);
  for (const [cells, shade] of stretches.reverse()) {
    drawLine(pen, [cells], THICKNESS, shade);
  }
  if (withLanes) {
    drawLanes(pen, game, position, pitch, colours);
  }
  pen.fillStyle = colours.wall;
  for (const [x, y] of game.walls) {
    pen.fillRect(x - 0.5, y - 0.5, 1, 1);
  }
  pen.fillStyle = colours.hazard;
  for (const [x, y] of position.hazards) {
    pen.fillRect(x - THICKNESS / 2, y - THICKNESS / 2, THICKNESS, THICKNESS);
  }

  const radius = Math.max(0.44, (3 * devicePixelRatio) / pitch); // or a large board would hide them
  for (const food of position.foods) {
    drawDisc(pen, food, radius, colours.food);
  }
  drawDisc(pen, position.snake[0], radius, position.dead ? colours.crash : colours.head);
  drawEyes(pen, position.snake[0], position.facing);
}

// With this pen, the middle of a cell is at its whole x and y.
function penFor(canvas, pitch) {
  const pen = canvas.getContext("2d");
  pen.setTransform(pitch, 0, 0, pitch, pitch / 2, pitch / 2);
  return Object.assign(pen, { lineCap: "round", lineJoin: "round" });
}

// The body cut into one stretch for each shade, from the neck to the tail.
function shadedStretches(snake, shades) {
  const startOf = (index) => Math.floor((index * (snake.length - 1)) / shades.length);
  return shades.map((shade, index) => [snake.slice(startOf(index), startOf(index + 1) + 1), shade]);
}

function drawLanes(pen, game, { snake, offLane }, pitch, colours) {
  const links = snake.slice(1).map((cell, behind) => [snake[behind], cell]);
  const against = links.filter((_, behind) => offLane[behind]);
  drawLine(pen, against, THICKNESS / 2, colours.offLane);
  const { width, height } = pen.canvas;
  if (game.arrowLayer?.width !== width) {
    game.arrowLayer = new OffscreenCanvas(width, height); // too slow to draw for each move
    const thickness = Math.min(Math.max(0.035, 1 / pitch), 0.12);
    const faint = `${colours.lane}80`;
    drawLine(penFor(game.arrowLayer, pitch), game.arrows.flatMap(arrow), thickness, faint);
  }
  pen.drawImage(game.arrowLayer, -0.5, -0.5, ...game.board);
}

// The shaft and the point of an arrow that leads from a cell to the next one.
function arrow([x, y, heading]) {
  const [dx, dy] = step(heading);
  const at = (along, across) => [x + along * dx - across * dy, y + along * dy + across * dx];
  return [
    [at(0.24, 0), at(0.76, 0)],
    [at(0.58, -0.14), at(0.76, 0), at(0.58, 0.14)],
  ];
}

// Two cells that follow each other at opposite edges are joined through those edges.
function drawLine(pen, lines, thickness, colour) {
  pen.beginPath();
  for (const [first, ...rest] of lines) {
    let [fromX, fromY] = first;
    pen.moveTo(fromX, fromY);
    for (const [x, y] of rest) {
      if (Math.abs(x - fromX) + Math.abs(y - fromY) > 1) {
        const [dx, dy] = [Math.sign(fromX - x), Math.sign(fromY - y)];
        pen.lineTo(fromX + dx, fromY + dy);
        pen.moveTo(x - dx, y - dy);
      }
      pen.lineTo(x, y);
      [fromX, fromY] = [x, y];
    }
  }
  Object.assign(pen, { lineWidth: thickness, strokeStyle: colour }).stroke();
}

function drawEyes(pen, [x, y], [dx, dy]) {
  for (const side of [-0.19, 0.19]) {
    drawDisc(pen, [x + 0.17 * dx - side * dy, y + 0.17 * dy + side * dx], 0.085, "black");
  }
}

function drawDisc(pen, [x, y], radius, colour) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}
