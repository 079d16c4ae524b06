// A position on a canvas. All lengths here are in cells.

const THICKNESS = 0.74;

export function drawBoard(canvas, [width, height], position, colours) {
  canvas.style.setProperty("--ratio", width / height);
  const pitch = Math.max(2, Math.ceil((canvas.clientWidth * devicePixelRatio) / width));
  if (canvas.width !== pitch * width || canvas.height !== pitch * height) {
    [canvas.width, canvas.height] = [pitch * width, pitch * height];
  }
  const pen = canvas.getContext("2d");
  pen.setTransform(pitch, 0, 0, pitch, pitch / 2, pitch / 2);
  pen.clearRect(-1, -1, width + 1, height + 1);
  drawBody(pen, position.snake, colours.shades);

  const radius = Math.max(0.44, (3 * devicePixelRatio) / pitch); // or a large board would hide them
  if (position.food) {
    drawDisc(pen, position.food, radius, colours.food);
  }
  drawDisc(pen, position.snake[0], radius, position.crashed ? colours.crash : colours.head);
  drawEyes(pen, position.snake[0], position.facing);
}

// One stroke for each shade, from the tail to the neck.
function drawBody(pen, snake, shades) {
  Object.assign(pen, { lineWidth: THICKNESS, lineCap: "round", lineJoin: "round" });
  const startOf = (shade) => Math.floor((shade * (snake.length - 1)) / shades.length);
  for (let shade = shades.length - 1; shade >= 0; shade--) {
    const stretch = snake.slice(startOf(shade), startOf(shade + 1) + 1);
    if (stretch.length > 1) {
      pen.beginPath();
      for (const [x, y] of stretch) {
        pen.lineTo(x, y);
      }
      pen.strokeStyle = shades[shade];
      pen.stroke();
    }
  }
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
